#include "agents/transfer/link.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "core/transport/channel.hpp"
#include "core/wire/archive.hpp"

namespace gangway::transfer {
namespace {

// The largest message is a Fetch that names every input of a node's ranks.
constexpr std::size_t maxMessageBytes = std::size_t{32} << 20;

void receiveExactly(int socket, char* into, std::size_t bytes) {
  while (bytes > 0) {
    const ssize_t got = ::recv(socket, into, bytes, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got == 0) throw LinkLost("the other side hung up");
    if (got < 0) throw LinkLost(systemError("cannot receive").what());
    into += got;
    bytes -= static_cast<std::size_t>(got);
  }
}

}  // namespace

FileError FileError::fromErrno(const std::string& action) {
  const int number = errno;
  return FileError(systemError(action).what(), number);
}

End End::of(const Error& error) {
  const auto* fileError = dynamic_cast<const FileError*>(&error);
  return {error.what(), fileError != nullptr ? fileError->errorNumber : 0};
}

void End::raise() const {
  if (!problem.empty()) throw FileError(problem, errorNumber);
}

void Link::send(const Message& message) const {
  const std::string payload = wire::pack(message);
  if (payload.size() > maxMessageBytes)
    throw FileError("the list of files is over 32 MiB; name their directory instead");
  const std::string framed = frame(payload);
  for (std::string_view left = framed; !left.empty();) {
    const ssize_t sent = ::send(socket_, left.data(), left.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) throw LinkLost(systemError("cannot send").what());
    if (sent > 0) left.remove_prefix(static_cast<std::size_t>(sent));
  }
}

Message Link::receive() const {
  std::array<char, 4> header{};
  receiveExactly(socket_, header.data(), header.size());
  std::size_t size = 0;
  for (std::size_t at = header.size(); at-- > 0;)
    size = size << 8 | static_cast<unsigned char>(header.at(at));
  if (size > maxMessageBytes) throw LinkLost("a message is too long");
  std::string payload(size, '\0');
  receiveExactly(socket_, payload.data(), size);
  try {
    return wire::unpack<Message>(payload);
  } catch (const Error& error) {
    throw LinkLost(error.what());
  }
}

}  // namespace gangway::transfer
