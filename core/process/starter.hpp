// Starts a job's processes. Whatever can block on a disk (entering the directory, opening files, loading the
// program) happens in the child, so the caller never waits. Safe in a program with threads.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/progress.hpp"
#include "core/os/descriptor.hpp"
#include "core/process/container.hpp"
#include "core/process/private_tmp.hpp"
#include "core/process/resource_limits.hpp"
#include "core/process/unix_user.hpp"

namespace gangway {

struct ProcessPlan {
  std::string executable;
  // Without argv[0].
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory = "/";
  // Output files are emptied, then appended to.
  std::string input = "/dev/null";
  std::string output = "/dev/null";
  std::string error = "/dev/null";
  // The hardware threads to bind to; none for no binding.
  std::vector<std::uint32_t> threads;
  // Whom the process becomes before it touches any of the above.
  Rights user;
  // The caller's, if absent.
  std::optional<std::uint32_t> umask;
  // Whether standard output, and standard error, are only appended to.
  bool keepOutput = false;
  bool keepError = false;
  // The caller's, for any that is not here.
  std::vector<ResourceLimit> limits;
  // With it, `executable` is a path or a name within the container, and may not exist on the node.
  std::optional<ContainerPlan> container;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & executable & arguments & environment & directory & input & output & error & threads & user &
        umask & keepOutput & keepError & limits & container;
  }
};

// Where a child finds Handover::channel: clear of the numbers that shell scripts pick for themselves.
inline constexpr int channelDescriptor = 137;

struct Handover {
  // Open descriptors to use instead of the plan's files.
  int input = -1;
  int output = -1;
  int error = -1;
  int channel = -1;
  // Makes the child a subreaper, so that no descendant leaves its tree while it lives.
  bool adoptsOrphans = false;
  // The cgroups that it is in before it does anything else: the directory of a v2 one, and the `tasks` files
  // of v1 ones. Neither way waits for the kernel's lock on all processes, as moving a process does.
  int cgroup = -1;
  std::vector<int> cgroupTasks;
  // The process's oom_score_adj; 0 keeps the caller's.
  int killPriority = 0;
  // Makes `input` the child's controlling terminal.
  bool terminal = false;
  // It enters that namespace. The job's first process also mounts its /tmp there.
  const MountNamespace* mountNamespace = nullptr;
  const PrivateTmp* privateTmp = nullptr;
};

class Starter {
 public:
  Starter();

  // The child leads a new session, and is killed if the calling thread ends. Throws Error if there is no
  // child.
  pid_t start(const ProcessPlan& plan, const Handover& handover = {});

  // Call once for each child that was reaped: why it never became its program, if so.
  std::optional<Fault> faultOf(pid_t child);

 private:
  Descriptor failuresIn_;
  Descriptor failuresOut_;
  std::map<pid_t, Fault> faults_;
};

// Opens a job's standard stream. A FIFO is not waited for. -1, with errno set, on failure.
int openInput(const char* path);
int openOutput(const char* path, bool keep = false);

}  // namespace gangway
