// Processes that have outlasted SIGKILL, as one does that waits for a dead disk or file server. Their jobs
// are given up; they are only watched, so that the node can come back when they have gone.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway::keeper {

class Unkillables {
 public:
  // `whose` is such as "job 12.3".
  void add(pid_t process, const std::string& whose);
  bool contains(pid_t process) const { return descriptions_.contains(process); }
  bool empty() const { return descriptions_.empty(); }

  // On timeSinceBoot(). Those of an earlier keeper are no children of this one, so all are polled.
  std::optional<Duration> nextPoll() const;
  // True if any has gone.
  bool poll();

  // Empty if there are none.
  std::string reason() const;

 private:
  std::map<pid_t, std::string> descriptions_;
  Duration polled_{};
};

}  // namespace gangway::keeper
