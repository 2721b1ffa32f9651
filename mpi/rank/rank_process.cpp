#include "mpi/rank/rank_process.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/socket.hpp"
#include "mpi/link/rank_request.hpp"

namespace gangway::mpi {
namespace {

// Room for 8,192 hardware threads, the most that Linux takes.
using Binding = std::array<cpu_set_t, 8>;

bool bindingDiffersFrom(pid_t other) {
  Binding own{};
  Binding others{};
  return ::sched_getaffinity(0, sizeof own, own.data()) == 0 &&
         ::sched_getaffinity(other, sizeof others, others.data()) == 0 &&
         !CPU_EQUAL_S(sizeof own, own.data(), others.data());
}

RankRequest requestUnder(pid_t launcher) {
  RankRequest request{.bound = bindingDiffersFrom(launcher), .parent = launcher};
  for (char** entry = environ; *entry != nullptr; ++entry) request.environment.emplace_back(*entry);
  const std::string folder = fmt::format("/proc/{}/", launcher);
  std::error_code failure;
  request.hydra =
      std::filesystem::read_symlink(folder + "exe", failure).filename().string().starts_with("hydra");
  request.parentEnvironment =
      failure ? request.environment : split(readFile(folder + "environ"), std::string_view("\0", 1));
  return request;
}

[[noreturn]] void execute(char** command) {
  ::execvp(command[0], command);
  // mpirun also finds a program in the working directory.
  if (errno == ENOENT && std::strchr(command[0], '/') == nullptr)
    ::execvp(fmt::format("./{}", command[0]).c_str(), command);
  const int cause = errno;
  fmt::print(stderr, "gangway-rank: cannot run {}: {}\n", command[0], std::strerror(cause));
  ::_exit(cause == ENOENT ? 127 : 126);
}

RankGrant askForGrant(int socket, const RankRequest& request) {
  FrameReader received;
  if (writeAll(socket, frame(request.encode()))) {
    if (const auto payload = received.await(socket, maxRankFrameBytes)) return RankGrant::decode(*payload);
  }
  throw Error("the job is being stopped, so no rank starts");
}

[[noreturn]] void becomeRank(char** command, RankGrant grant) {
  Binding binding{};
  for (const std::uint32_t thread : grant.threads) CPU_SET_S(thread, sizeof binding, binding.data());
  if (!grant.threads.empty() && ::sched_setaffinity(0, sizeof binding, binding.data()) != 0)
    throw systemError("cannot bind the rank to the gang's cores");
  std::vector<char*> entries = argvOf(grant.environment);
  environ = entries.data();
  execute(command);
}

// Leaves no core file to replace the rank's.
void dieOf(int signal) {
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t one;
  ::sigemptyset(&one);
  ::sigaddset(&one, signal);
  ::raise(signal);
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
}

}  // namespace

int runRank(char** command) {
  RankRequest request = requestUnder(::getppid());
  // The rank's own may have been copied from another node.
  const auto gang = Environment(request.parentEnvironment).find("GANGWAY_GANG_SOCKET");
  const Descriptor socket =
      gang ? connectTo(gang->substr(0, gang->rfind('/') + 1) + rankSocketName) : Descriptor();
  if (!socket) execute(command);

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t self = ::getpid();
  const pid_t rank = ::fork();
  if (rank < 0) throw systemError(fmt::format("cannot make a process for {}", command[0]));
  if (rank == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != self) ::_exit(1);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    request.process = ::getpid();
    // The child asks, so that a rank which the spawn layer knows of is there to be signalled.
    becomeRank(command, askForGrant(socket.get(), request));
  }
  siginfo_t ended{};
  const auto child =
      ::waitid(P_PID, static_cast<id_t>(rank), &ended, WEXITED | WNOWAIT) == 0 ? reapChild() : std::nullopt;
  if (!child) throw systemError("cannot wait for the rank");
  std::array<char, 4096> ignored;
  for (bool open = writeAll(socket.get(), frame(RankEnd{child->usage}.encode())); open;)
    open = ::read(socket.get(), ignored.data(), ignored.size()) > 0;
  if (child->exit.kind != Exit::Kind::signalled) return child->exit.code;
  dieOf(child->exit.code);
  return 1;
}

}  // namespace gangway::mpi
