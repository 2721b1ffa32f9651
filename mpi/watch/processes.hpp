// What /proc says of a job's processes and threads. Nothing here stops or disturbs one. All of it may block,
// and gives nothing for a process that has gone.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/descriptor.hpp"
#include "core/text/quantities.hpp"

namespace gangway::watch {

// /proc/PID/NAME, and where a link there leads.
std::string procText(pid_t process, std::string_view name);
std::string procLink(pid_t process, std::string_view name);

struct ProcessCounters {
  // Its own, and that of the children that it has reaped.
  Duration cpuTime{};
  Duration reapedCpuTime{};
  std::int64_t residentBytes = 0;
  std::int64_t bytesRead = 0;
  std::int64_t bytesWritten = 0;
};
ProcessCounters countersOf(pid_t process);

struct ThreadTimes {
  pid_t process = 0;
  pid_t thread = 0;
  // On a core, and ready to run but kept from one.
  std::chrono::nanoseconds ran{};
  std::chrono::nanoseconds queued{};
};
std::vector<ThreadTimes> threadsOf(pid_t process);

struct ThreadState {
  // As ps shows it: R, S, D, T and so on; 0 if it has gone.
  char state = 0;
  // If it is not running: the system call that it is in, or -1, and where its stack and its code stand.
  long call = -1;
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stackPointer = 0;
  std::uint64_t programCounter = 0;
};
ThreadState stateOf(pid_t process, pid_t thread);

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool sharedAndWritable = false;
  std::string path;
};
std::vector<Mapping> mappingsOf(pid_t process);

// Up to `count` bytes, as far as they are mapped.
std::string readMemory(pid_t process, std::uint64_t address, std::size_t count);

struct OpenFile {
  int descriptor = 0;
  // A path, or such as "socket:[4711]".
  std::string target;
};
std::vector<OpenFile> openFilesOf(pid_t process);
// As by dup(2).
Descriptor copyOfDescriptor(pid_t process, int descriptor);

struct TcpConnection {
  std::string localAddress;
  std::string peerAddress;
  std::int64_t bytesReceived = 0;
  std::int64_t bytesSent = 0;
};
std::vector<TcpConnection> connectionsOf(pid_t process, const std::vector<OpenFile>& files);

// The hardware threads that it may run on.
std::vector<std::uint32_t> affinityOf(pid_t process);

}  // namespace gangway::watch
