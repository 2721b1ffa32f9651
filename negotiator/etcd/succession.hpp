// A negotiator's life with failover, as a series of terms in each of which it has one duty. While it does not
// lead, it follows etcd into its own copy of the store, and stands for election when there is no leader.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "negotiator/etcd/etcd_store.hpp"

namespace gangway::etcd {

class Succession {
 public:
  // `copy` outlives it, and is not to be used during a term except as the term's store.
  Succession(EtcdConfig config, std::string name, SqliteStore& copy);

  // Ends the last term, of which nothing may be left, and waits for a moment to learn the next one's duty.
  // Throws Conflict, but only the first time.
  Term next();

  // For as long as the result lives, a thread does this term's part, and calls `over` when another duty is
  // due. `retention` is for the copy of one that does not lead.
  [[nodiscard]] Patrol watch(std::function<void()> over, std::function<Retention()> retention);

 private:
  // One look at etcd, which may win the election. Throws Error.
  void look();
  // What the looks so far call for.
  Duty due() const;

  EtcdConfig config_;
  std::string name_;
  SqliteStore& copy_;
  Journal lookout_;
  Journal journal_;
  std::unique_ptr<EtcdStore> leading_;
  std::optional<Duty> duty_;
  Origin warmed_;
  // Why looks fail, and since when.
  std::string trouble_;
  Duration troubleSince_{};
};

}  // namespace gangway::etcd
