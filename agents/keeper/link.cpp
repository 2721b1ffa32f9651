#include "agents/keeper/link.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "core/text/error.hpp"

namespace gangway::keeper {

pollfd Link::interest() const {
  return {.fd = socket_.get(), .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

bool Link::congested() const {
  return unsent_.size() > (std::size_t{16} << 20);
}

void Link::send(std::string_view payload) {
  if (open()) unsent_ += frame(payload);
}

void Link::flush() {
  if (unsent_.empty()) return;
  const auto count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
  // What the peer sent before it went is still to be read, so the link stays open.
  if (count < 0 && errno != EAGAIN && errno != EINTR) unsent_.clear();
}

bool Link::receive(const std::function<void(std::string_view)>& onFrame) {
  if (!open()) return false;
  std::array<char, 65536> buffer;
  const auto count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) {
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) *this = Link();
    return false;
  }
  received_.add({buffer.data(), static_cast<std::size_t>(count)});
  try {
    while (const auto payload = received_.next(frameLimit_)) onFrame(*payload);
  } catch (const Error&) {
    *this = Link();
  }
  return true;
}

}  // namespace gangway::keeper
