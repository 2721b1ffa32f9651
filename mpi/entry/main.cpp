// gangway-enter: the Entrance of a single job. The keeper starts it as the job's owner and in the job's
// cgroup, with a listening socket as channelDescriptor and a SingleJob as its input, and kills it when the
// job ends. Its argument is the attempt, only for ps.
#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>

#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"
#include "core/wire/archive.hpp"
#include "mpi/entry/entrance.hpp"
#include "mpi/watch/watcher.hpp"

namespace gangway::mpi {
namespace {

SingleJob readSingleJob() {
  FrameReader reader;
  const auto packed = reader.await(STDIN_FILENO);
  if (!packed) throw Error("the job's description is cut short");
  return wire::unpack<SingleJob>(*packed);
}

void serveSingleJob() {
  const SingleJob job = readSingleJob();
  Loop loop;
  Starter starter;
  Entrance entrance(
      loop, Descriptor(channelDescriptor), starter,
      {.started = [] { return true; },
       .planOf = [&job](std::uint32_t rank) { return rank == 0 ? std::optional(job.process) : std::nullopt; },
       .running = [&job] { return std::vector<RankProcess>{{.pid = job.pid}}; }});
  watch::Watcher watcher(loop, Environment(job.process.environment).find("GANGWAY_NODE").value_or(""),
                         job.pid);
  watcher.serve(entrance);
  const Signals signals(loop, {SIGCHLD}, [&entrance](int /*signal*/) {
    while (const auto child = reapChild()) entrance.reaped(child->pid, child->exit);
  });
  loop.run();
}

}  // namespace
}  // namespace gangway::mpi

int main() {
  if (::fcntl(gangway::channelDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr, "gangway-enter is started by a node's keeper; to enter a job, use: gangway exec\n");
    return 2;
  }
  try {
    gangway::mpi::serveSingleJob();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-enter: {}\n", failure.what());
    return 1;
  }
}
