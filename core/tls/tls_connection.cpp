#include "core/tls/tls_connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "core/os/system.hpp"

namespace gangway {

TlsConnection::TlsConnection(int socket, Session session, Duration timeout)
    : socket_(socket), session_(std::move(session)), timeout_(timeout) {
  const Duration deadline = timeSinceBoot() + timeout;
  flush();
  while (!session_.isOpen()) {
    const Duration left = deadline - timeSinceBoot();
    if (left < Duration{}) throw Error("the handshake took more than " + formatDuration(timeout));
    if (!fill(left)) throw Error("the peer closed the connection during the handshake");
  }
}

void TlsConnection::await(short event, std::optional<Duration> timeout) const {
  const Duration limit = timeout.value_or(Duration::max());
  if (!awaitReady(socket_, event, limit)) throw Error("the peer was silent for " + formatDuration(limit));
}

void TlsConnection::flush() {
  const std::string output = session_.takeOutput();
  for (std::string_view left = output; !left.empty();) {
    const ssize_t count = ::send(socket_, left.data(), left.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw systemError("cannot send");
    if (count < 0) await(POLLOUT, timeout_);
    if (count > 0) left.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool TlsConnection::fill(std::optional<Duration> timeout) {
  if (session_.hasEnded()) return false;
  std::array<char, 65536> chunk;
  ssize_t count = 0;
  while ((count = ::recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT)) < 0) {
    if (errno != EAGAIN && errno != EINTR) throw systemError("cannot receive");
    await(POLLIN, timeout);
  }
  if (count == 0) return false;
  try {
    session_.receive({chunk.data(), static_cast<std::size_t>(count)});
  } catch (const Error&) {
    const std::string alert = session_.takeOutput();
    ::send(socket_, alert.data(), alert.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    throw;
  }
  flush();
  return true;
}

void TlsConnection::send(std::string_view bytes) {
  session_.send(bytes);
  flush();
}

std::string TlsConnection::receive() {
  while (session_.received().empty() && fill(timeout_)) {
  }
  return std::exchange(session_.received(), {});
}

void TlsConnection::sendFrame(std::string_view payload) {
  send(frame(payload));
}

std::string TlsConnection::receiveFrame(std::size_t limit) {
  for (;;) {
    frames_.add(std::exchange(session_.received(), {}));
    if (const auto payload = frames_.next(limit)) return std::string(*payload);
    if (!fill(timeout_)) throw Error("the peer closed the connection");
  }
}

}  // namespace gangway
