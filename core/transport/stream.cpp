#include "core/transport/stream.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <optional>
#include <vector>

namespace gangway {
namespace {

constexpr std::size_t readBytes = std::size_t{64} << 10;
constexpr std::size_t idleBytes = 1024;

// An idle connection keeps no large buffer.
void dropFront(std::string& buffer, std::size_t count) {
  buffer.erase(0, count);
  if (buffer.empty() && buffer.capacity() > idleBytes) buffer.shrink_to_fit();
}

}  // namespace

struct Stream::State : std::enable_shared_from_this<State> {
  State(Loop& itsLoop, Descriptor itsSocket, Handlers itsHandlers)
      : loop(itsLoop), socket(std::move(itsSocket)), handlers(std::move(itsHandlers)) {
    watch.emplace(loop, socket.get());
  }

  // A callback that keeps this alive while it runs, and does nothing once closed.
  std::function<void()> guarded(void (State::*step)()) {
    return [weak = weak_from_this(), step] {
      if (const auto self = weak.lock(); self && self->socket) (*self.*step)();
    };
  }

  void awaitBytes() {
    if (socket && !paused && !std::exchange(awaitingBytes, true)) watch->whenReadable(guarded(&State::read));
  }

  void read() {
    awaitingBytes = false;
    if (paused || !offer()) return;
    std::array<char, readBytes> chunk;
    const ssize_t count = ::recv(socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count == 0) return fail("the peer closed the connection");
    if (count < 0 && errno != EAGAIN && errno != EINTR) return fail(std::strerror(errno));
    if (count > 0) incoming.append(chunk.data(), static_cast<std::size_t>(count));
    offerAndGoOn();
  }

  void offerAndGoOn() {
    if (offer()) awaitBytes();
  }

  // False if reading is not to go on.
  bool offer() {
    std::size_t taken = 0;
    try {
      while (socket && !paused && taken < incoming.size()) {
        const std::size_t unit = handlers.onBytes(std::string_view(incoming).substr(taken));
        if (unit == 0) break;
        taken += unit;
      }
    } catch (const std::exception& failure) {
      fail(failure.what());
    }
    dropFront(incoming, taken);
    return socket && !paused;
  }

  // How much of `bytes` is done with. After a failure that is all of it: reading reports the close.
  std::size_t send(std::string_view bytes) const {
    const ssize_t count = ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno == EAGAIN || errno == EINTR) return 0;
    // A socket outlives ENOBUFS or ENOMEM, and the peer must not get what follows the gap.
    if (errno != EPIPE) ::shutdown(socket.get(), SHUT_RDWR);
    return bytes.size();
  }

  void flush() {
    sent += send(std::string_view(outgoing).substr(sent));
    if (sent > outgoing.size() / 2) dropFront(outgoing, std::exchange(sent, 0));
    if (!outgoing.empty()) return watch->whenWritable(guarded(&State::flush));
    announceSent();
  }

  void announceSent() {
    if (!outgoing.empty()) return;
    for (const auto& task : std::exchange(onSent, {})) {
      if (socket) task();
    }
  }

  void close() {
    watch.reset();
    socket.close();
  }

  void fail(const std::string& reason) {
    if (!socket) return;
    close();
    if (handlers.onClose) handlers.onClose(reason);
  }

  Loop& loop;
  Descriptor socket;
  Handlers handlers;
  std::optional<Watch> watch;
  std::string incoming;
  std::string outgoing;
  // How much of `outgoing` has been sent.
  std::size_t sent = 0;
  std::vector<std::function<void()>> onSent;
  bool awaitingBytes = false;
  bool paused = false;
};

Stream::Stream(Loop& loop, Descriptor socket, Handlers handlers)
    : state_(std::make_shared<State>(loop, std::move(socket), std::move(handlers))) {
  state_->awaitBytes();
}

Stream::~Stream() {
  state_->close();
}

void Stream::write(std::string_view bytes) {
  State& state = *state_;
  if (!state.socket) return;
  if (state.outgoing.empty()) {
    bytes.remove_prefix(state.send(bytes));
    if (!bytes.empty()) state.watch->whenWritable(state.guarded(&State::flush));
  }
  state.outgoing.append(bytes);
}

std::size_t Stream::unsent() const {
  return state_->outgoing.size() - state_->sent;
}

void Stream::whenSent(std::function<void()> task) {
  state_->onSent.push_back(std::move(task));
  if (state_->outgoing.empty()) state_->loop.post(state_->guarded(&State::announceSent));
}

void Stream::pause() {
  state_->paused = true;
}

void Stream::resume() {
  if (std::exchange(state_->paused, false)) state_->loop.post(state_->guarded(&State::offerAndGoOn));
}

}  // namespace gangway
