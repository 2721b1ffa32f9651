// Removes a foreground job whose client has gone. The client attends its job by waiting for it, and a job
// with a ClientTimeout that nobody has attended for so long is removed, whether it runs or waits.
//
// Nothing here is stored, and the time is counted in ticks of this process. So a negotiator that restarts or
// stands still gives each client the whole time to come back. One that hears no node is likely cut off
// itself, and removes no job that has started.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "negotiator/server/api.hpp"

namespace gangway {

class Attendance {
 public:
  explicit Attendance(Engine& engine);

  // For as long as `wait` is unanswered. Only the owner's counts.
  void attend(ClusterId cluster, const Caller& caller, const Reply& wait);

 private:
  struct Watched {
    std::vector<Reply> waits;
    std::int64_t secondsAlone = 0;
  };

  void watch(const Cluster& cluster);
  void tick();
  // Whether the cluster need be watched no more.
  bool review(ClusterId id, Watched& watched, bool hearsNodes);

  Engine& engine_;
  std::map<ClusterId, Watched> watched_;
  Timer timer_;
};

}  // namespace gangway
