#include "mpi/watch/processes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <climits>
#include <cstdlib>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::watch {
namespace {

// The fields of a stat file that follow the program's name, which may hold anything.
std::vector<std::string> statFields(const std::string& stat) {
  return split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
}

std::int64_t numberAfter(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
}

std::string addressAtEnd(int socket, decltype(&::getsockname) end) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  std::array<char, NI_MAXHOST> host{};
  if (end(socket, generic, &length) != 0 ||
      ::getnameinfo(generic, length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0)
    return "";
  return replaceAll(host.data(), "::ffff:", "");
}

}  // namespace

std::string procText(pid_t process, std::string_view name) {
  return readIfThere(fmt::format("/proc/{}/{}", process, name));
}

std::string procLink(pid_t process, std::string_view name) {
  std::array<char, PATH_MAX> target;
  const ssize_t length =
      ::readlink(fmt::format("/proc/{}/{}", process, name).c_str(), target.data(), target.size());
  return length > 0 ? std::string(target.data(), static_cast<std::size_t>(length)) : "";
}

ProcessCounters countersOf(pid_t process) {
  enum Field : std::size_t { user = 11, system, childrensUser, childrensSystem, residentPages = 21 };
  const std::vector<std::string> fields = statFields(procText(process, "stat"));
  if (fields.size() <= residentPages) return {};
  const auto number = [&fields](Field field) { return parseInteger(fields[field]).value_or(0); };
  const auto time = [&](Field a, Field b) {
    return Duration((number(a) + number(b)) * 1000 / ::sysconf(_SC_CLK_TCK));
  };
  const std::string io = procText(process, "io");
  return {time(user, system), time(childrensUser, childrensSystem), number(residentPages) * ::getpagesize(),
          numberAfter(io, "rchar:"), numberAfter(io, "wchar:")};
}

std::vector<ThreadTimes> threadsOf(pid_t process) {
  std::vector<ThreadTimes> threads;
  for (const std::string& name : namesIn(fmt::format("/proc/{}/task", process))) {
    const std::vector<std::string> times = split(procText(process, "task/" + name + "/schedstat"), " ");
    const auto time = [&](std::size_t at) {
      return std::chrono::nanoseconds(at < times.size() ? parseInteger(times[at]).value_or(0) : 0);
    };
    threads.push_back({process, static_cast<pid_t>(parseInteger(name).value_or(0)), time(0), time(1)});
  }
  return threads;
}

ThreadState stateOf(pid_t process, pid_t thread) {
  const std::vector<std::string> fields = statFields(procText(process, fmt::format("task/{}/stat", thread)));
  if (fields.empty()) return {};
  ThreadState state{.state = fields.front().front()};
  if (state.state == 'R') return state;
  // "running", "-1 SP PC", or the call's number, its six arguments, SP and PC.
  const std::vector<std::string> words =
      split(procText(process, fmt::format("task/{}/syscall", thread)), " \n");
  if (words.size() == 1) state.state = 'R';
  if (words.size() < 3) return state;
  const auto hex = [&](std::size_t at) { return std::strtoull(words[at].c_str(), nullptr, 16); };
  state.call = parseInteger(words.front()).value_or(-1);
  for (std::size_t at = 0; at < state.arguments.size() && at + 3 < words.size(); ++at)
    state.arguments.at(at) = hex(at + 1);
  state.stackPointer = hex(words.size() - 2);
  state.programCounter = hex(words.size() - 1);
  return state;
}

std::vector<Mapping> mappingsOf(pid_t process) {
  std::vector<Mapping> mappings;
  for (const std::string& line : split(procText(process, "maps"), "\n")) {
    char* rest = nullptr;
    Mapping mapping{.begin = std::strtoull(line.c_str(), &rest, 16)};
    if (*rest != '-') continue;
    mapping.end = std::strtoull(rest + 1, &rest, 16);
    mapping.sharedAndWritable = std::string_view(rest).starts_with(" rw-s");
    if (const std::size_t slash = line.find('/'); slash != std::string::npos)
      mapping.path = line.substr(slash);
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::string readMemory(pid_t process, std::uint64_t address, std::size_t count) {
  std::string bytes(count, '\0');
  const iovec local{bytes.data(), count};
  const iovec remote{reinterpret_cast<void*>(address), count};  // NOLINT(performance-no-int-to-ptr)
  const ssize_t copied = ::process_vm_readv(process, &local, 1, &remote, 1, 0);
  bytes.resize(copied > 0 ? static_cast<std::size_t>(copied) : 0);
  return bytes;
}

std::vector<OpenFile> openFilesOf(pid_t process) {
  std::vector<OpenFile> files;
  for (const std::string& name : namesIn(fmt::format("/proc/{}/fd", process)))
    files.push_back({static_cast<int>(parseInteger(name).value_or(0)), procLink(process, "fd/" + name)});
  return files;
}

Descriptor copyOfDescriptor(pid_t process, int descriptor) {
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  return Descriptor(static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), descriptor, 0)));
}

std::vector<TcpConnection> connectionsOf(pid_t process, const std::vector<OpenFile>& files) {
  std::vector<TcpConnection> connections;
  for (const OpenFile& file : files) {
    if (!file.target.starts_with("socket:")) continue;
    const Descriptor copy = copyOfDescriptor(process, file.descriptor);
    tcp_info facts{};
    socklen_t length = sizeof facts;
    if (::getsockopt(copy.get(), IPPROTO_TCP, TCP_INFO, &facts, &length) != 0) continue;
    TcpConnection connection{addressAtEnd(copy.get(), ::getsockname), addressAtEnd(copy.get(), ::getpeername),
                             static_cast<std::int64_t>(facts.tcpi_bytes_received),
                             static_cast<std::int64_t>(facts.tcpi_bytes_acked)};
    if (!connection.peerAddress.empty()) connections.push_back(std::move(connection));
  }
  return connections;
}

std::vector<std::uint32_t> affinityOf(pid_t process) {
  std::array<cpu_set_t, 8> sets{};
  std::vector<std::uint32_t> threads;
  if (::sched_getaffinity(process, sizeof sets, sets.data()) != 0) return threads;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets.data()));
  for (std::uint32_t thread = 0; threads.size() < count; ++thread) {
    if (CPU_ISSET_S(thread, sizeof sets, sets.data())) threads.push_back(thread);
  }
  return threads;
}

}  // namespace gangway::watch
