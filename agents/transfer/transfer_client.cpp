#include "agents/transfer/transfer_client.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "core/os/log.hpp"
#include "core/process/unix_user.hpp"
#include "core/transport/network.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

constexpr Duration firstPause = 20ms;
constexpr Duration longestPause = 2s;
constexpr Duration dialTimeout = 3s;
constexpr Duration handshakeTimeout = 30s;

}  // namespace

void TransferClient::call(const std::function<void(const Link&)>& session) {
  {
    const std::lock_guard lock(mutex_);
    if (cancelled_) throw Cancelled{};
    used_ = true;
  }
  for (Duration delay = firstPause;; delay = std::min(delay * 2, longestPause)) {
    std::string problem;
    try {
      return callOnce(session);
    } catch (const LinkLost& loss) {
      problem = loss.what();
    }
    pause(delay);
    if (delay == firstPause) logWarning("a file transfer waits for {}: {}", callee_.name, problem);
    if (delay >= longestPause / 4 && callee_.onAway) callee_.onAway();
  }
}

void TransferClient::callOnce(const std::function<void(const Link&)>& session) {
  const std::string address = callee_.address();
  if (address.empty()) throw LinkLost("it has not joined the negotiator");
  Descriptor socket;
  try {
    const ActingAs agent(std::nullopt);
    socket = dial(address, dialTimeout);
  } catch (const Error& error) {
    throw LinkLost(error.what());
  }
  struct Exposure {
    TransferClient& client;
    ~Exposure() { client.expose(-1); }
  } const exposure{*this};
  expose(socket.get());
  const Link link(socket.get(), Session::calling(credentials_, {Role::submit, callee_.name}),
                  handshakeTimeout);
  // Its turn may be long in coming.
  link.waitForEver();
  session(link);
}

void TransferClient::pause(Duration duration) {
  std::unique_lock lock(mutex_);
  if (wake_.wait_for(lock, duration, [this] { return cancelled_; })) throw Cancelled{};
}

void TransferClient::expose(int socket) {
  const std::lock_guard lock(mutex_);
  socket_ = socket;
  if (cancelled_ && socket_ >= 0) ::shutdown(socket_, SHUT_RDWR);
}

bool TransferClient::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (socket_ >= 0) ::shutdown(socket_, SHUT_RDWR);
  wake_.notify_all();
  return used_;
}

}  // namespace gangway::transfer
