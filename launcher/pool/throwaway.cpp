#include "launcher/pool/throwaway.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

std::string variableOr(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

class ThrowawayHome {
 public:
  ThrowawayHome() {
    const std::string parent = variableOr("TMPDIR", "/tmp");
    std::string path = parent + "/gangway-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr)
      throw systemError("cannot make a pool's home in " + parent + " (TMPDIR)");
    ::setenv("GANGWAY_HOME", path.c_str(), 1);
    home_ = Home::fromEnvironment();
    ::setenv("GANGWAY_HOME", home_.root.c_str(), 1);
  }
  ThrowawayHome(const ThrowawayHome&) = delete;

  ~ThrowawayHome() {
    try {
      stopPool(home_);
      while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
      removeTree(home_.root);
    } catch (const Error& error) {
      printWarning(error.what());
    }
  }

  const Home& get() const { return home_; }

 private:
  Home home_;
};

// Passes on the signals that were aimed at this process alone; a terminal's reach the command by themselves.
int awaitCommand(pid_t command, const sigset_t& blocked) {
  for (;;) {
    siginfo_t signal{};
    if (::sigwaitinfo(&blocked, &signal) < 0) continue;
    if (signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL) ::kill(command, signal.si_signo);
    // The daemons are children too, and the command may kill them.
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == command) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

}  // namespace

int runWithThrowawayPool(const PoolOptions& options, std::vector<std::string> command) {
  sigset_t blocked;
  sigset_t before;
  ::sigemptyset(&blocked);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) ::sigaddset(&blocked, signal);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &blocked, &before);

  const ThrowawayHome home;
  startPool(home.get(), options, Lifetime::tied);
  sigset_t pending;
  ::sigpending(&pending);
  if (::sigismember(&pending, SIGINT) == 1) return 128 + SIGINT;

  std::string programs = siblingProgram("");
  if (programs.ends_with('/')) programs.pop_back();
  ::setenv("PATH", (programs + ":" + variableOr("PATH", "/usr/bin:/bin")).c_str(), 1);
  const std::vector<char*> argv = argvOf(command);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &before);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, argv.front(), nullptr, &attributes, argv.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  if (failure == 0) return awaitCommand(child, blocked);
  printNote(fmt::format("cannot run {}: {}", command.front(), std::strerror(failure)));
  return failure == ENOENT ? 127 : 126;
}

}  // namespace gangway
