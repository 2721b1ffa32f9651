#include "mpi/watch/short_calls.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/aio_abi.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <termios.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/text/key_lines.hpp"
#include "mpi/watch/processes.hpp"

namespace gangway::watch {
namespace {

// The kernel's MAX_RW_COUNT: no call moves more.
constexpr std::uint64_t mostBytesInCall = 0x7ffff000;
constexpr unsigned repeatableFlags = MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_WAITALL | MSG_CMSG_CLOEXEC;

// Laid out as an iovec is.
struct Buffer {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

// A call of the families of read(2) and write(2).
struct Transfer {
  bool writes = false;
  std::vector<Buffer> buffers;
  // As for send(2).
  unsigned flags = 0;
};

enum class FileKind : std::uint8_t { other, pipe, socket, terminal, memoryDevice };

template <class Item>
std::vector<Item> arrayAt(pid_t process, std::uint64_t address, std::uint64_t count) {
  const std::string bytes =
      readMemory(process, address, std::min<std::uint64_t>(count, IOV_MAX) * sizeof(Item));
  std::vector<Item> items(bytes.size() / sizeof(Item));
  if (!items.empty())
    std::memcpy(static_cast<void*>(items.data()), bytes.data(), items.size() * sizeof(Item));
  return items;
}

std::optional<Transfer> transferOf(pid_t process, const SystemCall& call) {
  const auto& [number, given] = call;
  if (number == SYS_read || number == SYS_write) return Transfer{number == SYS_write, {{given[1], given[2]}}};
  if (number == SYS_recvfrom || number == SYS_sendto)
    return Transfer{number == SYS_sendto, {{given[1], given[2]}}, static_cast<unsigned>(given[3])};
  const bool plainV2 = (number == SYS_preadv2 || number == SYS_pwritev2) && given[5] == 0;
  if (number == SYS_readv || number == SYS_writev || plainV2)
    return Transfer{number == SYS_writev || number == SYS_pwritev2,
                    arrayAt<Buffer>(process, given[1], given[2])};
  if (number != SYS_recvmsg && number != SYS_sendmsg) return std::nullopt;
  const auto message = arrayAt<msghdr>(process, given[1], 1);
  // Ancillary data ends a read by itself.
  if (message.empty() || (number == SYS_recvmsg && message[0].msg_control != nullptr)) return std::nullopt;
  return Transfer{
      number == SYS_sendmsg,
      arrayAt<Buffer>(process, reinterpret_cast<std::uint64_t>(message[0].msg_iov), message[0].msg_iovlen),
      static_cast<unsigned>(given[2])};
}

FileKind kindOfFile(pid_t process, int descriptor) {
  // Such as /dev/zero and /dev/urandom.
  constexpr unsigned memoryMajor = 1;
  const std::string link = fmt::format("fd/{}", descriptor);
  struct statx file{};
  // It must not wait for a file server.
  if (::statx(AT_FDCWD, fmt::format("/proc/{}/{}", process, link).c_str(), AT_STATX_DONT_SYNC, STATX_TYPE,
              &file) != 0)
    return FileKind::other;
  if (S_ISFIFO(file.stx_mode)) return FileKind::pipe;
  if (S_ISSOCK(file.stx_mode)) return FileKind::socket;
  if (!S_ISCHR(file.stx_mode)) return FileKind::other;
  if (file.stx_rdev_major == memoryMajor) return FileKind::memoryDevice;
  const std::string path = procLink(process, link);
  return path.starts_with("/dev/pt") || path.starts_with("/dev/tty") ? FileKind::terminal : FileKind::other;
}

bool blocksOn(pid_t process, int descriptor) {
  const std::string flags = valueIn(procText(process, fmt::format("fdinfo/{}", descriptor)), "flags", ':');
  return !flags.empty() && (std::strtol(flags.c_str(), nullptr, 8) & O_NONBLOCK) == 0;
}

// 0 if it is no socket.
int optionOf(const Descriptor& socket, int name) {
  int value = 0;
  socklen_t length = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, name, &value, &length) == 0 ? value : 0;
}

// How many bytes a read waits for, if its buffers hold as many.
std::uint64_t leastRead(pid_t process, int descriptor, FileKind kind, unsigned flags) {
  if (kind == FileKind::memoryDevice) return mostBytesInCall;
  if (kind == FileKind::pipe) return 0;
  const Descriptor copy = copyOfDescriptor(process, descriptor);
  if (kind == FileKind::terminal) {
    termios modes{};
    const bool counts =
        ::tcgetattr(copy.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0 && modes.c_cc[VTIME] == 0;
    // The master's side shows the other's modes, and does not keep to them.
    return counts && !procLink(process, fmt::format("fd/{}", descriptor)).ends_with("ptmx") ? modes.c_cc[VMIN]
                                                                                            : 0;
  }
  if (optionOf(copy, SO_TYPE) != SOCK_STREAM) return 0;
  return (flags & MSG_WAITALL) != 0 ? mostBytesInCall
                                    : static_cast<std::uint64_t>(optionOf(copy, SO_RCVLOWAT));
}

std::optional<SystemCall> restOfTransfer(pid_t process, int descriptor, const Transfer& transfer,
                                         std::uint64_t done) {
  auto buffer = transfer.buffers.begin();
  std::uint64_t offset = done;
  for (; buffer != transfer.buffers.end() && offset >= buffer->bytes; ++buffer) offset -= buffer->bytes;
  if (buffer == transfer.buffers.end() || (transfer.flags & ~repeatableFlags) != 0) return std::nullopt;
  const FileKind kind = kindOfFile(process, descriptor);
  if (kind == FileKind::other || !blocksOn(process, descriptor)) return std::nullopt;
  const std::uint64_t least =
      transfer.writes ? mostBytesInCall : leastRead(process, descriptor, kind, transfer.flags);
  if (done >= least) return std::nullopt;

  SystemCall rest{transfer.writes ? SYS_write : SYS_read,
                  {static_cast<std::uint64_t>(descriptor), buffer->address + offset,
                   std::min(buffer->bytes - offset, least - done)}};
  if (kind == FileKind::socket) {
    rest.number = transfer.writes ? SYS_sendto : SYS_recvfrom;
    rest.arguments[3] = transfer.flags | (transfer.writes ? MSG_NOSIGNAL : MSG_WAITALL);
  }
  return rest;
}

// For a call that takes its count in one argument, and moves on in its files by itself.
std::optional<SystemCall> withCountLess(SystemCall call, std::size_t argument, std::uint64_t done) {
  const std::uint64_t count = std::min(call.arguments.at(argument), mostBytesInCall);
  call.arguments.at(argument) = count - done;
  return done < count ? std::optional(call) : std::nullopt;
}

// Of sendmmsg(2) and recvmmsg(2), which count datagrams.
std::optional<SystemCall> restOfDatagrams(pid_t process, int descriptor, SystemCall call,
                                          std::uint64_t done) {
  auto& [socket, messages, count, flags, timeout, unused] = call.arguments;
  count = std::min<std::uint64_t>(static_cast<unsigned>(count), IOV_MAX);
  if (done >= count || (static_cast<unsigned>(flags) & ~repeatableFlags) != 0 ||
      (call.number == SYS_recvmmsg && timeout != 0) || !blocksOn(process, descriptor))
    return std::nullopt;
  const int type = optionOf(copyOfDescriptor(process, descriptor), SO_TYPE);
  if (type != SOCK_DGRAM && type != SOCK_SEQPACKET) return std::nullopt;
  messages += done * sizeof(mmsghdr);
  count -= done;
  return call;
}

}  // namespace

std::optional<SystemCall> restOf(pid_t process, const SystemCall& call, std::uint64_t done) {
  const auto descriptor = static_cast<int>(call.arguments[0]);
  SystemCall rest = call;
  switch (call.number) {
    case SYS_getrandom:
      rest.arguments[0] += done;
      return withCountLess(rest, 1, done);
    case SYS_copy_file_range:
      return withCountLess(rest, 4, done);
    case SYS_sendfile:
      if (kindOfFile(process, descriptor) == FileKind::pipe || !blocksOn(process, descriptor) ||
          kindOfFile(process, static_cast<int>(call.arguments[1])) == FileKind::socket)
        return std::nullopt;
      return withCountLess(rest, 3, done);
    case SYS_sendmmsg:
    case SYS_recvmmsg:
      return restOfDatagrams(process, descriptor, call, done);
    case SYS_io_getevents:
      rest.arguments[2] -= done;
      rest.arguments[3] += done * sizeof(io_event);
      return withCountLess(rest, 1, done);
    default:
      const auto transfer = transferOf(process, call);
      return transfer ? restOfTransfer(process, descriptor, *transfer, done) : std::nullopt;
  }
}

}  // namespace gangway::watch
