#include "agents/transfer/peer_inputs.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/os/log.hpp"

namespace gangway::transfer {
namespace {

constexpr std::size_t mostPeers = 512;
constexpr Duration silenceOfPeer = std::chrono::minutes(2);
// While there is nothing to send, a Ping this often shows that this node is alive.
constexpr Duration pingPeriod = std::chrono::seconds(1);
// A peer's offer may have overtaken this node's own.
constexpr int pingsUntilOffered = 5;

void passOn(const Link& link, InputCache& cache) {
  const std::string key = link.receiveOnly<FetchFromPeer>().key;
  std::optional<InputCache::Reader> reader;
  for (int pings = 0; !(reader = cache.openForPeer(key, pingPeriod)); link.send(Ping{})) {
    if (++pings == pingsUntilOffered) return link.send(End{"it does not have the input", ENOENT});
  }
  try {
    for (;;) {
      std::optional<Message> message = reader->next(pingPeriod);
      if (message && std::holds_alternative<End>(*message)) return link.send(*message);
      message ? link.queue(*message) : link.send(Ping{});
    }
  } catch (const InputCache::Void& lost) {
    link.send(lost.restarted ? End{"it has begun again", EAGAIN} : End{"it has not kept the input", ENOENT});
  }
}

}  // namespace

PeerInputs::~PeerInputs() {
  for (const Served& peer : served_) ::shutdown(peer.socket.get(), SHUT_RDWR);
  for (Served& peer : served_) peer.thread.join();
}

void PeerInputs::accept(Accepted peer) {
  if (served_.size() >= mostPeers) return;
  const auto served = served_.insert(served_.end(), {std::move(peer.socket)});
  const auto work = [this, served, socket = served->socket.get()](Session session) {
    const std::string name = session.peer().name;
    try {
      passOn(Link(socket, std::move(session), silenceOfPeer), cache_);
    } catch (const std::exception& failure) {
      logInfo("an input was not passed on to {}: {}", name, failure.what());
    }
    loop_.post([this, served] {
      served->thread.join();
      served_.erase(served);
    });
  };
  try {
    served->thread = std::thread(work, std::move(peer.session));
  } catch (const std::system_error&) {
    served_.erase(served);
  }
}

}  // namespace gangway::transfer
