#include "agents/transfer/caller.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "core/os/log.hpp"
#include "core/transport/socket.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

constexpr Duration firstPause = 20ms;
constexpr Duration longestPause = 2s;

}  // namespace

void Caller::call(const std::function<void(const Link&)>& session) {
  for (Duration delay = firstPause;; delay = std::min(delay * 2, longestPause)) {
    std::string problem;
    if (const Descriptor socket = connectTo(address_)) {
      struct Exposure {
        Caller& caller;
        ~Exposure() { caller.expose(-1); }
      } const exposure{*this};
      expose(socket.get());
      try {
        return session(Link(socket.get()));
      } catch (const LinkLost& loss) {
        problem = loss.what();
      }
    } else {
      problem = systemError("cannot reach " + address_).what();
    }
    pause(delay);
    if (delay == firstPause) logWarning("a file transfer waits for the submit host: {}", problem);
  }
}

void Caller::pause(Duration duration) {
  std::unique_lock lock(mutex_);
  if (wake_.wait_for(lock, duration, [this] { return cancelled_; })) throw Cancelled{};
}

void Caller::expose(int socket) {
  const std::lock_guard lock(mutex_);
  socket_ = socket;
  if (cancelled_ && socket_ >= 0) ::shutdown(socket_, SHUT_RDWR);
}

void Caller::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (socket_ >= 0) ::shutdown(socket_, SHUT_RDWR);
  wake_.notify_all();
}

}  // namespace gangway::transfer
