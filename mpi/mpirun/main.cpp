// gangway-mpirun: makes a batch script's mpirun or mpiexec a step. It gets cores that no other step has, and
// runs the real launcher with host files that list only those. Under a launcher's name, it runs the next
// program of that name on the PATH. Under its own, as exec_hook.c calls it, the arguments are the launcher's
// path and then all its words.
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/slurm_job.hpp"
#include "core/steps/call.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/mpirun/launcher_line.hpp"

namespace gangway::mpi {
namespace {

// A launcher must not find this program's folder on the PATH: Hydra would look for its own parts there.
void leavePath() {
  std::vector<std::string> folders = split(ownVariable("PATH"), ":");
  std::erase_if(folders, [](const std::string& folder) {
    return ::access((folder + "/gangway-mpirun").c_str(), F_OK) == 0;
  });
  ::setenv("PATH", join(folders, ":").c_str(), 1);
}

std::string realLauncher(const std::string& name) {
  for (const std::string& folder : split(ownVariable("PATH"), ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    std::error_code failure;
    if (::access(path.c_str(), X_OK) == 0 &&
        std::filesystem::canonical(path, failure).filename() != "gangway-mpirun")
      return path;
  }
  return "";
}

[[noreturn]] void becomeLauncher(const std::string& path, std::vector<std::string> words,
                                 std::vector<std::string> environment) {
  ::execve(path.c_str(), argvOf(words).data(), argvOf(environment).data());
  fmt::print(stderr, "gangway: {}\n", systemError("cannot run " + path).what());
  ::_exit(126);
}

// Passes on the signals that are meant for the launcher. A terminal's reach it by themselves.
int runLauncher(const std::string& path, const std::vector<std::string>& words, const steps::Started& step) {
  sigset_t signals;
  sigset_t before;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
    ::sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t child = ::fork();
  if (child < 0) throw systemError("cannot make a process for " + path);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    becomeLauncher(path, words, step.environment);
  }
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t cause{};
    const int signal = ::sigwaitinfo(&signals, &cause);
    if (signal > 0 && signal != SIGCHLD && cause.si_code != SI_KERNEL) ::kill(child, signal);
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int launchAsStep(std::vector<std::string> words) {
  leavePath();
  // Open MPI takes a launcher's whole path for the prefix of its installation.
  words.front() = std::filesystem::path(words.front()).filename();
  const bool hooked = words.front() == "gangway-mpirun" && words.size() > 2;
  const std::string path = hooked ? words[1] : realLauncher(words.front());
  if (hooked) words.erase(words.begin(), words.begin() + 2);
  const std::string name = std::filesystem::path(words.front()).filename();
  if (path.empty()) {
    fmt::print(stderr, "gangway: no {} is on the PATH; load an MPI library, or use \"gangway run\"\n", name);
    return 127;
  }
  const LauncherLine line = LauncherLine::parse({words.begin() + 1, words.end()});
  // Inside a step, its own cores are all that a launcher can have.
  const bool inScript = !ownVariable(steps::batchVariable).empty() &&
                        ownVariable(steps::numberVariable).empty() &&
                        ownVariable(steps::launcherVariable).empty();
  if (!inScript || (line.program.empty() && !line.placesItself))
    becomeLauncher(path, words, steps::ownEnvironment());

  const auto ranks = line.ranks ? line.ranks : parseInteger(ownVariable(slurmJobVariable));
  steps::Call call(ownVariable(steps::socketVariable));
  call.send(
      steps::StepRequest{.kind = steps::Kind::launcher,
                         .command = {path},
                         .directory = std::filesystem::current_path(),
                         .environment = steps::ownEnvironment(),
                         .name = fmt::format("{} {}", name, line.program.substr(line.program.rfind('/') + 1)),
                         .ranks = line.placesItself ? std::nullopt : ranks,
                         .overlap = line.placesItself});
  const auto onWaiting = [&](const std::string& reason) {
    fmt::print(stderr, "gangway: {} waits, as {}\n", name, reason);
  };
  const auto onStarted = [&](const steps::Started& step) {
    call.send(steps::LauncherExit{runLauncher(path, words, step)});
  };
  const steps::Ended end = call.follow({.onWaiting = onWaiting, .onStarted = onStarted});
  if (!end.reason.empty()) fmt::print(stderr, "gangway: {}\n", end.reason);
  return end.status;
}

}  // namespace
}  // namespace gangway::mpi

int main(int argc, char** argv) {
  try {
    return argc < 1 ? 2 : gangway::mpi::launchAsStep({argv, argv + argc});
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway: {}\n", failure.what());
    return 1;
  }
}
