#include "agents/keeper/sweeper.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>

#include "agents/isolation/cgroups.hpp"
#include "agents/keeper/messages.hpp"
#include "agents/keeper/watchdog.hpp"
#include "core/os/files.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::keeper {
namespace {

// A process that SIGKILL has not ended by then runs none of its own code again.
constexpr Duration sweepTimeout = std::chrono::seconds(5);

// By their environment. A node in another container may have the same path for another directory.
std::vector<pid_t> processesWithScratchIn(const std::string& scratch) {
  std::vector<pid_t> pids = processesWithVariable("_CONDOR_SCRATCH_DIR=" + scratch + "/");
  struct stat ours{};
  if (::stat(scratch.c_str(), &ours) != 0) return pids;
  std::erase_if(pids, [&](pid_t pid) {
    struct stat theirs{};
    return ::stat(("/proc/" + std::to_string(pid) + "/root" + scratch).c_str(), &theirs) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
  });
  return pids;
}

// For when the sweeper was killed along with its keeper: jobs' processes are known by their cgroups, or by
// their environment. Returns those that will not die.
std::vector<pid_t> killSurvivors(const std::string& agentDirectory) {
  std::vector<pid_t> survivors = isolation::removeLeftovers(cgroupRecord(agentDirectory), sweepTimeout);
  const std::string scratch = scratchRoot(agentDirectory);
  if (!survivors.empty() || namesIn(scratch).empty()) return survivors;
  for (bool dying = true; dying && !(survivors = processesWithScratchIn(scratch)).empty();) {
    for (const pid_t pid : survivors) signalTree(pid, SIGKILL);
    dying = awaitEnd(survivors.front(), sweepTimeout);
  }
  return survivors;
}

}  // namespace

std::vector<pid_t> forkUnderSweeper(const std::string& agentDirectory, Descriptor& keepersOwn) {
  const Descriptor turn = openFile(agentDirectory + "/sweeper.lock", O_RDWR | O_CREAT, 0600);
  if (::flock(turn.get(), LOCK_EX) != 0) throw systemError("cannot lock sweeper.lock in " + agentDirectory);
  std::vector<pid_t> survivors = killSurvivors(agentDirectory);

  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  shareLeaseEnd();
  const pid_t keeper = ::fork();
  if (keeper < 0) throw systemError("cannot start the keeper");
  if (keeper == 0) return survivors;

  keepersOwn.close();
  ::prctl(PR_SET_NAME, "gangway-sweeper");
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGUSR1, SIG_IGN);
  watchKeeper(keeper);
  // This comes first, since a job in v1's freezer does not die of SIGKILL alone.
  isolation::removeLeftovers(cgroupRecord(agentDirectory), Duration{});
  killDescendants(sweepTimeout);
  isolation::removeLeftovers(cgroupRecord(agentDirectory), Duration(200));
  ::_exit(0);
}

}  // namespace gangway::keeper
