#include "launcher/pool/daemon.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/systemd.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr int readyDescriptor = 3;
// A negotiator reads its whole queue before it is ready.
constexpr Duration startLimit = 5min;
constexpr Duration killLimit = 30s;

bool readableBefore(const Descriptor& descriptor, Duration deadline) {
  for (;;) {
    pollfd entry{descriptor.get(), POLLIN};
    const int ready = ::poll(&entry, 1, static_cast<int>(std::max(deadline - timeSinceBoot(), 0ms).count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

// Where what it prints goes, such as the last words of a crash.
std::string consolePath(const Daemon& daemon) {
  return daemon.directory + "/console.log";
}

// Gives the pipe on which the daemon says that it is ready.
Descriptor spawn(const Daemon& daemon, Lifetime lifetime) {
  makeDirectories(daemon.directory);
  std::vector<std::string> words = daemon.command;
  words.front() = siblingProgram(words.front());
  words.insert(words.end(), {"--ready-fd", std::to_string(readyDescriptor)});
  const std::vector<char*> argv = argvOf(words);

  const Descriptor nothing = openFile("/dev/null", O_RDONLY);
  // The negotiator's directory may belong to a user who is not root.
  const Descriptor console = openFile(consolePath(daemon), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
  Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw systemError("cannot start " + words.front());
  if (child > 0) return reader;

  ::setsid();
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  // What the caller's shell ignores would otherwise be ignored by every job.
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  if (lifetime == Lifetime::tied) ::prctl(PR_SET_PDEATHSIG, daemon.shutdownSignal);
  ::dup2(nothing.get(), STDIN_FILENO);
  ::dup2(console.get(), STDOUT_FILENO);
  ::dup2(console.get(), STDERR_FILENO);
  ::dup2(writer.get(), readyDescriptor);
  ::closefrom(readyDescriptor + 1);
  if (::chdir("/") == 0) ::execv(argv.front(), argv.data());
  const std::string why =
      fmt::format("cannot run {}: {}; build or install all of Gangway's programs together", words.front(),
                  std::strerror(errno));
  ::_exit(writeAll(readyDescriptor, why) ? 1 : 2);
}

// Empty if the daemon is ready.
std::string complaintOf(const Daemon& daemon, const Descriptor& pipe, Duration deadline) {
  constexpr std::string_view reservation = "ready, but ";
  std::string said;
  std::array<char, 4096> buffer;
  while (said != "ready\n") {
    if (!readableBefore(pipe, deadline))
      return fmt::format("it is not ready after {}; see {}", formatDuration(startLimit), daemon.log);
    const ssize_t bytes = ::read(pipe.get(), buffer.data(), buffer.size());
    if (bytes > 0) {
      said.append(buffer.data(), static_cast<std::size_t>(bytes));
    } else if (trim(said).empty()) {
      return fmt::format("it exited without a word; see {} and {}", daemon.log, consolePath(daemon));
    } else if (said.starts_with(reservation)) {
      printWarning(fmt::format("the {} runs, but {}", daemon.role, trim(said.substr(reservation.size()))));
      break;
    } else {
      return std::string(trim(said));
    }
  }
  return {};
}

}  // namespace

std::optional<pid_t> Daemon::pid() const {
  return pidLockHolder(lock);
}

void startDaemons(const std::vector<Daemon>& daemons, Lifetime lifetime) {
  if (!daemons.empty() && belongsToSystemd(daemons.front())) {
    for (const Daemon& daemon : daemons) askSystemd("start", daemon);
    return;
  }
  std::vector<Descriptor> pipes;
  pipes.reserve(daemons.size());
  for (const Daemon& daemon : daemons) pipes.push_back(spawn(daemon, lifetime));
  const Duration deadline = timeSinceBoot() + startLimit;
  // All are awaited even after a failure, so that none is still coming up when the caller tidies.
  std::string failure;
  for (std::size_t index = 0; index < daemons.size(); ++index) {
    const Daemon& daemon = daemons[index];
    const std::string complaint = complaintOf(daemon, pipes[index], deadline);
    if (complaint.empty() || !failure.empty()) continue;
    failure = fmt::format("{} did not start: {}",
                          daemon.role == daemon.name ? "the " + daemon.role : daemon.role + " " + daemon.name,
                          complaint);
  }
  if (!failure.empty()) throw Error(failure);
}

void endProcesses(const std::vector<pid_t>& pids, int signal, Duration grace) {
  // Through a pidfd no signal can reach a later process of the same number.
  const auto send = [](const Descriptor& process, int number) {
    ::syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0);
  };
  std::vector<std::pair<pid_t, Descriptor>> processes;
  for (const pid_t pid : pids) {
    if (pid <= 0)
      throw Error("a daemon of this pool runs on another host or in another container; stop it there");
    Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
    if (!process && errno == ESRCH) continue;
    if (!process) throw systemError(fmt::format("cannot stop process {}", pid));
    send(process, signal);
    send(process, SIGCONT);
    processes.emplace_back(pid, std::move(process));
  }
  const Duration deadline = timeSinceBoot() + grace;
  for (const auto& [pid, process] : processes) {
    if (readableBefore(process, deadline)) continue;
    send(process, SIGKILL);
    if (!readableBefore(process, timeSinceBoot() + killLimit)) {
      throw Error(fmt::format("process {} outlives SIGKILL; it may be stuck on a file system", pid));
    }
  }
}

}  // namespace gangway
