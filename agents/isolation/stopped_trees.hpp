// Freezes jobs that have no cgroup, with SIGSTOP. The root of each tree must be a subreaper, so that nothing
// leaves it.
//
// A tree is stopped from its root down. A process that has stopped cannot fork, so its list of children is
// whole; and a shell with job control, which would take a stopped child for an ended one, never sees it. For
// the same reason a tree is continued from its leaves up. It is also killed that way, since the kernel sends
// SIGCONT to a stopped process group that loses its parent.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <vector>

namespace gangway::isolation {

class StoppedTrees {
 public:
  // Blocks for up to a fifth of a second, however many trees there are. For a tree that is stopped already,
  // it stops again whatever someone has continued.
  void stop(const std::vector<pid_t>& roots);
  // Continues all but the processes that the job itself had stopped.
  void resume(pid_t root);
  void kill(pid_t root);

 private:
  // By root: the processes that were sent SIGSTOP.
  std::map<pid_t, std::set<pid_t>> stopped_;
};

}  // namespace gangway::isolation
