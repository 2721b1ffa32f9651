// Runs an admin's programs, as the agent's user and within a time limit. Each run is answered in time, even
// if its process cannot be killed. They die with the agent.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/process/starter.hpp"
#include "core/transport/loop.hpp"

namespace gangway::agent {

class Scripts {
 public:
  struct Outcome {
    // Empty after status 0. Else such as "exited with status 3: " and the last line that it printed.
    std::string failure;
    // -1 unless it exited.
    int status = -1;
    std::string lastLine;
  };
  using Done = std::function<void(const Outcome&)>;

  Scripts(Loop& loop, Duration timeLimit) : loop_(loop), timeLimit_(timeLimit) {}

  // `done` is called once, on the loop; at once if no process can be made.
  void run(const std::string& program, std::vector<std::string> environment, const Done& done);
  void run(const ProcessPlan& plan, const Done& done);
  // Whether any process is still there.
  bool busy() const { return !runs_.empty(); }

 private:
  struct Run {
    Run(Loop& loop, Descriptor processHandle, Descriptor outputFile, Done whenDone);

    Descriptor handle;
    Descriptor output;
    // Empty once it has been called.
    Done done;
    Watch ended;
    Timer limit;
  };

  void reap(pid_t pid);
  void cutShort(pid_t pid);

  Loop& loop_;
  Duration timeLimit_;
  Starter starter_;
  std::map<pid_t, Run> runs_;
};

}  // namespace gangway::agent
