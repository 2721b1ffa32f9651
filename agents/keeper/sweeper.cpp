#include "agents/keeper/sweeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "agents/keeper/messages.hpp"
#include "core/os/files.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::keeper {
namespace {

// For when the sweeper was killed along with its keeper: jobs' processes are known by their environment.
void killSurvivors(const std::string& scratch) {
  if (namesIn(scratch).empty()) return;
  const std::string mark = "_CONDOR_SCRATCH_DIR=" + scratch + "/";
  for (auto found = processesWithVariable(mark); !found.empty(); found = processesWithVariable(mark)) {
    const Descriptor first(static_cast<int>(::syscall(SYS_pidfd_open, found.front(), 0)));
    for (const pid_t pid : found) signalTree(pid, SIGKILL);
    pollfd ended{.fd = first.get(), .events = POLLIN};
    ::poll(&ended, 1, 100);
  }
}

}  // namespace

void forkUnderSweeper(const std::string& agentDirectory, Descriptor& keepersOwn) {
  const Descriptor turn = openFile(agentDirectory + "/sweeper.lock", O_RDWR | O_CREAT, 0600);
  if (::flock(turn.get(), LOCK_EX) != 0) throw systemError("cannot lock sweeper.lock in " + agentDirectory);
  killSurvivors(scratchRoot(agentDirectory));

  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t keeper = ::fork();
  if (keeper < 0) throw systemError("cannot start the keeper");
  if (keeper == 0) return;

  keepersOwn.close();
  ::prctl(PR_SET_NAME, "gangway-sweeper");
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGUSR1, SIG_IGN);
  while (::waitpid(keeper, nullptr, 0) < 0 && errno == EINTR) continue;
  killDescendants();
  ::_exit(0);
}

}  // namespace gangway::keeper
