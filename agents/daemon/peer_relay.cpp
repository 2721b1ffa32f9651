#include "agents/daemon/peer_relay.hpp"

#include "agents/transfer/link.hpp"
#include "core/os/log.hpp"
#include "core/wire/archive.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::agent {
namespace {

constexpr ChannelLimits peerMessageLimits{mpi::maxReportBytes + 1024, 3 * mpi::maxReportBytes};
constexpr Duration peerTimeout = std::chrono::seconds(10);
constexpr Duration idleRouteLife = std::chrono::minutes(10);

}  // namespace

PeerRelay::PeerRelay(Loop& loop, Descriptor listening, const Credentials& credentials, Handlers handlers)
    : loop_(loop),
      credentials_(credentials),
      handlers_(std::move(handlers)),
      sweep_(loop),
      listener_(loop, std::move(listening), credentials,
                [this](Accepted caller) { accept(std::move(caller)); }) {
  closeIdleRoutes();
}

bool PeerRelay::vouchFor(AttemptId attempt, mpi::NodeIndex index, const std::string& speaker) const {
  const wire::Gang* gang = handlers_.gangOf(attempt);
  if (gang == nullptr) return false;
  if (index < gang->nodes.size() && gang->nodes[index].name == speaker) return true;
  const std::string lie =
      fmt::format("{} spoke as node {} of {}, which it is not", speaker, index, attempt.text());
  logWarning("{}", lie);
  throw Error(lie);
}

void PeerRelay::send(const wire::Peer& to, const RoutedMessage& message) {
  const std::pair key(to.name, to.address);
  Route& route = outgoing_[key];
  route.used = true;
  if (!route.channel) {
    const auto onReturn = [this, name = to.name](std::string_view frame) {
      const auto returned = wire::unpack<RoutedMessage>(frame);
      if (vouchFor(returned.attempt, returned.to, name))
        handlers_.deliver(returned.attempt, mpi::Gone{returned.to});
    };
    const auto onClose = [this, key](const std::string& reason) {
      if (std::exchange(lastProblem_, reason) != reason)
        logInfo("messages to {} wait: {}", key.first, reason);
      outgoing_.erase(key);
    };
    route.channel.emplace(loop_, to.address, credentials_, Expected{Role::node, to.name}, peerTimeout,
                          TlsChannel::Handlers{onReturn, onClose}, peerMessageLimits);
  }
  if (route.channel->unsent() > mpi::maxReportBytes) return;
  route.channel->send(wire::pack(message));
}

void PeerRelay::accept(Accepted caller) {
  const Identity peer = caller.session.peer();
  if (peer.role == Role::submit && handlers_.onSubmitHost) return handlers_.onSubmitHost(std::move(caller));
  if (peer.role != Role::node) return logWarning("refused messages from {}, which is not a node", peer.name);
  if (caller.session.service() == transfer::inputService) return handlers_.onInputs(std::move(caller));
  const auto onPeerMessage = [this, name = peer.name](std::string_view frame) {
    auto envelope = wire::unpack<RoutedMessage>(frame);
    if (envelope.kind != RoutedMessage::Kind::forSpawnLayer)
      return handlers_.onRoster(name, std::move(envelope));
    if (vouchFor(envelope.attempt, envelope.from, name))
      return handlers_.deliver(envelope.attempt, mpi::PeerMessage{envelope.from, std::move(envelope.bytes)});
    incoming_.at(name).send(wire::pack(RoutedMessage{envelope.attempt, envelope.from, envelope.to, {}}));
  };
  const auto onClose = [this, name = peer.name](const std::string& /*reason*/) { incoming_.erase(name); };
  incoming_.erase(peer.name);
  incoming_.try_emplace(peer.name, loop_, std::move(caller), TlsChannel::Handlers{onPeerMessage, onClose},
                        peerMessageLimits);
}

void PeerRelay::closeIdleRoutes() {
  std::erase_if(outgoing_, [](const auto& entry) { return !entry.second.used; });
  for (auto& [key, route] : outgoing_) route.used = false;
  sweep_.after(idleRouteLife, [this] { closeIdleRoutes(); });
}

}  // namespace gangway::agent
