#include "agents/transfer/transfer_client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/process/unix_user.hpp"
#include "core/transport/network.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

constexpr Duration firstPause = 20ms;
constexpr Duration longestPause = 2s;
constexpr Duration dialTimeout = 3s;
constexpr Duration handshakeTimeout = 30s;
// A host that has lost its power or its network closes nothing, and a session would wait for it for many
// minutes. So a connection that has been idle for longer than this is tried with a Ping first.
constexpr Duration trustedIdleTime = 50ms;
constexpr Duration pingTimeout = 1s;
// A peer that is silent for this long is passed by.
constexpr Duration peerTimeout = 10s;

}  // namespace

// While it lives, cancel() shuts the socket down.
class TransferClient::Exposure {
 public:
  Exposure(TransferClient& client, const Descriptor& socket) : client_(client) {
    client.expose(socket.get());
  }
  Exposure(const Exposure&) = delete;
  ~Exposure() { client_.expose(-1); }

 private:
  TransferClient& client_;
};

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
  const Agent host{callee_.name, callee_.address()};
  if (host.address.empty()) throw LinkLost("it has not joined the negotiator");
  std::optional<Connection> connection = kept_ != nullptr ? kept_->take(host) : std::nullopt;
  if (!connection || !isAlive(*connection))
    connection = connect(host.address, {Role::submit, host.name}, handshakeTimeout);
  {
    const Exposure exposure(*this, connection->socket);
    // Its turn may be long in coming.
    connection->link.setTimeout(std::nullopt);
    session(connection->link);
  }
  // A cancellation may have shut it down.
  if (kept_ != nullptr && !isCancelled()) kept_->keep(host, *std::move(connection));
}

void TransferClient::callPeer(const Agent& node, const std::function<void(const Link&)>& session) {
  const Connection connection = connect(node.address, {Role::node, node.name, inputService}, peerTimeout);
  const Exposure exposure(*this, connection.socket);
  session(connection.link);
}

Connection TransferClient::connect(const std::string& address, Expected expected, Duration timeout) {
  Descriptor socket;
  try {
    const ActingAs agent(std::nullopt);
    socket = dial(address, dialTimeout);
  } catch (const Error& error) {
    throw LinkLost(error.what());
  }
  const Exposure exposure(*this, socket);
  Link link(socket.get(), Session::calling(credentials_, std::move(expected)), timeout);
  return {std::move(socket), std::move(link)};
}

bool TransferClient::isAlive(const Connection& connection) {
  if (awaitReady(connection.socket.get(), POLLIN, {})) return false;
  if (timeSinceBoot() - connection.idleSince < trustedIdleTime) return true;
  const Exposure exposure(*this, connection.socket);
  try {
    connection.link.setTimeout(pingTimeout);
    connection.link.send(Ping{});
    return std::holds_alternative<Ping>(connection.link.receive());
  } catch (const LinkLost&) {
    return false;
  }
}

bool TransferClient::isCancelled() {
  const std::lock_guard lock(mutex_);
  return cancelled_;
}

void TransferClient::checkCancelled() {
  if (isCancelled()) throw Cancelled{};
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
