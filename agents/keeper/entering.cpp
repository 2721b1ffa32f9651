// The part of Jobs that lets its owner into a single job. Such a job is a plain child of the keeper, with no
// spawn layer, so the first visitor gets it a second process, gangway-enter, which stays until the job ends.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <utility>

#include "agents/keeper/jobs.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/transport/socket.hpp"
#include "core/wire/archive.hpp"
#include "mpi/entry/job_processes.hpp"

namespace gangway::keeper {
namespace {

// The job's environment is not given to gangway-enter as its own, since an LD_PRELOAD there could break it.
Descriptor descriptionOf(ProcessPlan process, pid_t pid) {
  process.user.reset();
  Descriptor file(::memfd_create("job", MFD_CLOEXEC));
  if (!file || !writeAll(file.get(), frame(wire::pack(mpi::SingleJob{std::move(process), pid}))))
    throw systemError("cannot describe the job");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

// Only the agent may connect.
Descriptor listenPrivately(const std::string& path) {
  const struct Mask {
    mode_t before = ::umask(077);
    ~Mask() { ::umask(before); }
  } mask;
  return listenAt(path);
}

}  // namespace

void Jobs::enter(const Enter& order) {
  const auto found = jobs_.find(order.attempt);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  const auto leader = leaders_.find(job.pid);
  const bool runs = leader != leaders_.end() && leader->second == &job && !job.watch.frozen();
  if (!runs || job.gang || job.entrance != 0) return;
  try {
    const Descriptor description = descriptionOf(job.process, job.pid);
    const Descriptor listening = listenPrivately(order.socket);
    job.entranceSocket = order.socket;
    Handover handover{.input = description.get(),
                      .error = STDERR_FILENO,
                      .channel = listening.get(),
                      .adoptsOrphans = true};
    if (job.mounts.space) handover.mountNamespace = &job.mounts.space;
    if (job.cgroup) handover.killPriority = isolation::killPriorityOf(job.cgroup->limits());
    const auto wayIn = job.cgroup ? job.cgroup->open(handover) : std::vector<Descriptor>();
    ProcessPlan plan{.executable = siblingProgram("gangway-enter"),
                     .arguments = {order.attempt.text()},
                     .user = job.process.user};
    // Only the keeper can lift the hard limit, which the commands inherit.
    plan.limits = {{RLIMIT_MEMLOCK, noLimit}};
    job.entrance = starter_.start(plan, handover);
    entrances_[job.entrance] = &job;
  } catch (const Error& failure) {
    fmt::print(stderr, "gangway-keeper: cannot enter {}: {}\n", order.attempt.text(), failure.what());
    closeEntrance(job);
  }
}

// What is left of it becomes a stray, for which the job's end waits.
void Jobs::closeEntrance(Job& job) {
  if (!job.entranceSocket.empty()) ::unlink(std::exchange(job.entranceSocket, {}).c_str());
  if (entrances_.erase(job.entrance) > 0) stoppedTrees_.kill(job.entrance);
  job.entrance = 0;
}

void Jobs::entranceEnded(pid_t process) {
  const auto fault = starter_.faultOf(process);
  const auto entrance = entrances_.extract(process);
  if (!entrance) return;
  if (fault) fmt::print(stderr, "gangway-keeper: gangway-enter does not start: {}\n", fault->reason);
  closeEntrance(*entrance.mapped());
}

}  // namespace gangway::keeper
