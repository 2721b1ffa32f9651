// A negotiator's life with failover, as a series of terms in each of which it has one role. While it does not
// lead, it follows etcd into its own copy of the store, and stands for election when there is no leader.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "negotiator/etcd/etcd_store.hpp"

namespace gangway::etcd {

class Election {
 public:
  // `copy` outlives it, and is not to be used during a term except as the term's store.
  // With `authorityFile`, it stands only while that has the pool's present authority.
  Election(EtcdConfig config, std::string name, SqliteStore& copy, std::string authorityFile);

  // Ends the last term, of which nothing may be left, and waits for a moment to learn the next one's role.
  // Throws Conflict, but only the first time.
  Term next();

  // For as long as the result lives, a thread does this term's part, and calls `over` when another role is
  // due. `retention` is for the copy of one that does not lead.
  [[nodiscard]] PeriodicThread watch(std::function<void()> over, std::function<Retention()> retention);

 private:
  // One look at etcd, which may win the election. Throws Error.
  void look();
  // By the copy as it is now. Without the authority, a leader would lock every agent out.
  bool hasAuthority();
  // What the looks so far call for.
  ElectionRole due() const;

  EtcdConfig config_;
  std::string name_;
  SqliteStore& copy_;
  std::string authorityFile_;
  bool lackedAuthority_ = false;
  Journal lookout_;
  Journal journal_;
  Housekeeper housekeeper_;
  std::unique_ptr<EtcdStore> leading_;
  std::optional<ElectionRole> electionRole_;
  Origin warmed_;
  // Why looks fail, and since when.
  std::string problem_;
  Duration problemSince_{};
};

}  // namespace gangway::etcd
