// What a node may exchange with this submit host: the files that a job names, for an attempt that is placed
// on it. The negotiator is asked, and the node is believed in nothing.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "agents/transfer/transfer_plan.hpp"
#include "core/process/owner_rules.hpp"
#include "core/wire/pending_requests.hpp"

namespace gangway::transfer {

// What one node may read and write on the submit host for one attempt. The checks throw FileError.
struct TransferGrant {
  // The node's own, but for the paths on the node.
  TransferPlan plan;
  Rights rights;
  // Whether its cluster has other jobs.
  bool inSweep = false;

  const SlotPlan& slotOf(std::uint32_t rank) const;
  void checkInputs(const std::vector<Source>& sources) const;
  const Console& consoleAt(const std::string& path) const;
  // Where an entry of a delivery goes: an absolute path, or /dev/null.
  std::string destinationOf(const Entry& entry) const;
  // That `name` is a rank's, or below it, among the files that are kept for the next attempt.
  void checkKept(const std::string& name) const;
  // The absolute path of a file that the job names to condor_chirp.
  std::string remoteIoPath(const std::string& path) const;
};

class TransferGrants {
 public:
  // `ask` is called on the threads that call of(). A question may get no answer.
  TransferGrants(OwnerRules owners, std::function<void(const wire::PlacementQuery&)> ask)
      : owners_(std::move(owners)), ask_(std::move(ask)) {}

  // Blocks. While the negotiator does not answer, its last word stands. Throws Error if there is no grant,
  // and LinkLost if that cannot be known now.
  std::shared_ptr<const TransferGrant> of(const Origin& claimed, const std::string& node);
  // For a session that holds a grant: throws Error if the negotiator says that it has ended. It is asked if
  // its last word is old, or `inDoubt`. Blocks.
  void confirm(AttemptId attempt, const std::string& node, bool inDoubt);

  // From any thread.
  void receive(wire::PlacementAnswer answer);
  // No call waits from now on.
  void close();

 private:
  using Key = std::pair<AttemptId, std::string>;
  struct Known {
    std::shared_ptr<const TransferGrant> grant;
    Duration asked{};
  };

  std::optional<wire::PlacementAnswer> ask(const Key& key);
  Known lastWord(const Key& key);
  [[noreturn]] void refuse(const Key& key);
  void remember(const Key& key, std::shared_ptr<const TransferGrant> grant);

  OwnerRules owners_;
  std::function<void(const wire::PlacementQuery&)> ask_;
  std::mutex mutex_;
  std::condition_variable answered_;
  bool closed_ = false;
  PendingRequests<std::optional<wire::PlacementAnswer>> questions_;
  std::map<Key, Known> known_;
  Duration nextSweep_{};
};

}  // namespace gangway::transfer
