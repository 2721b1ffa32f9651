#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "core/transport/http.hpp"
#include "core/transport/http_reader.hpp"
#include "core/transport/socket.hpp"

namespace gangway {
namespace {

// Gives up quietly: a server that refuses a request early has still left its answer to be read.
void sendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace

HttpResponse httpCall(const std::string& socketPath, const HttpRequest& request) {
  const Descriptor socket = connectTo(socketPath);
  if (!socket) throw ConnectionError(systemError("cannot connect to " + socketPath).what(), false);
  sendAll(socket.get(), fmt::format("{} {} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{}",
                                    request.method, request.target, request.body.size(), request.body));

  HttpReader<HttpResponse> reader;
  std::string unread;
  std::array<char, 65536> chunk;
  while (!reader.done()) {
    if (const std::size_t taken = unread.empty() ? 0 : reader.read(unread); taken > 0) {
      unread.erase(0, taken);
      continue;
    }
    const ssize_t count = ::read(socket.get(), chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0)
      throw ConnectionError("the agent at " + socketPath + " went away before it answered", true);
    unread.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return reader.take();
}

}  // namespace gangway
