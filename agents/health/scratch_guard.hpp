// Watches the scratch disk while the node has attempts, off the event loop, and has the one that fills it
// stopped (docs/nodes.md). It measures running attempts only while the disk is below its reserve.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "agents/health/disk_shortage.hpp"
#include "agents/keeper/messages.hpp"
#include "agents/sandbox/site.hpp"
#include "core/transport/worker.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

class ScratchGuard {
 public:
  // Called on the loop.
  struct Handlers {
    std::function<void(AttemptId, const Fault&)> onCulprit;
    // Again and again, while the disk has too little room to start a job.
    std::function<void()> onFull;
  };

  ScratchGuard(Loop& loop, const Site& site, Handlers handlers);

  void watch(const wire::Start& order);
  void forget(AttemptId attempt) { attempts_.erase(attempt); }

  // A job can fill a small disk and fail between two looks. So the keeper's last record of each attempt goes
  // through here, and gets the fault if so, and the size of what the attempt has left. Other records are
  // passed on at once.
  void review(keeper::Record record, std::function<void(const keeper::Record&)> then);
  // Runs `task` on the loop, behind the reviews that are under way.
  void afterReviews(std::function<void()> task);

 private:
  using Requests = std::vector<std::pair<AttemptId, MiB>>;

  struct Finding {
    std::vector<std::pair<AttemptId, Fault>> culprits;
    bool nearlyFull = false;
    // Writes fail.
    bool exhausted = false;
    Duration pause = std::chrono::seconds(1);
  };

  struct Watched {
    MiB requested;
    std::optional<Fault> fault;
  };

  void periodicThread();
  void look(std::function<void(const Finding&)> then);
  // On the worker's thread, which alone uses the two shortages.
  Finding examine(const Requests& requests);

  const Site& site_;
  Handlers handlers_;
  std::map<AttemptId, Watched> attempts_;
  bool patrolling_ = false;
  DiskShortage bytes_;
  DiskShortage files_;
  Timer timer_;
  Worker worker_;
};

}  // namespace gangway::agent
