#include "negotiator/server/agent_links.hpp"

#include <algorithm>

#include "core/text/overloaded.hpp"
#include "core/transport/network.hpp"
#include "negotiator/server/kernel_limits.hpp"

#include "negotiator/server/job_calls.hpp"

namespace gangway {
namespace {

// A node's largest message is its Hello. It may be owed a start, with an environment, for each of its cores.
constexpr ChannelLimits nodeLimits{std::size_t{16} << 20, std::size_t{512} << 20};
constexpr ChannelLimits submitHostLimits{maxFrameBytes, std::size_t{1} << 30};

// The address of an agent on the negotiator's own host has only a port: the host depends on who calls.
bool lacksHost(const std::string& address) {
  return address.starts_with(':');
}

std::string beforePort(const std::string& host) {
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

void addHost(std::string& address, const std::string& host) {
  if (lacksHost(address)) address.insert(0, beforePort(host));
}

std::string encodeFor(const std::string& ownHost, const wire::ToAgent& message) {
  const std::string host = ownHost.empty() ? "127.0.0.1" : ownHost;
  if (const auto* known = std::get_if<wire::SubmitHosts>(&message)) {
    wire::SubmitHosts hosts = *known;
    for (auto& [name, address] : hosts.addresses) addHost(address, host);
    return wire::encode(wire::ToAgent(std::move(hosts)));
  }
  const auto* order = std::get_if<wire::Start>(&message);
  if (order == nullptr || !order->gang || !order->gang->managerHost) return wire::encode(message);
  wire::Start start = *order;
  start.gang->managerHost = beforePort(host);
  if (start.gang->parent) addHost(start.gang->parent->address, host);
  return wire::encode(wire::ToAgent(std::move(start)));
}

}  // namespace

AgentLinks::AgentLinks(Api& api, HostRegister& hosts, PoolClock& clock)
    : loop_(api.engine().loop()), engine_(api.engine()), api_(api), hosts_(hosts), clock_(clock) {
  engine_.connect({[this](const AgentOrder& order) { send(order.link, order.message); },
                   [this](LinkId id) { close(id, "it has fallen silent"); }});
}

void AgentLinks::accept(Accepted caller) {
  const Identity peer = caller.session.peer();
  const Certificate shown = caller.session.peerCertificate().value();
  if (const auto earlier = newcomers_.find(peer.name); earlier != newcomers_.end())
    close(earlier->second, "it has connected again");
  const LinkId id = newcomers_[peer.name] = LinkId{++lastId_};
  Link& link = links_[id];
  link.ownHost = ownEnd(caller.socket.get()).host;
  link.host = otherEnd(caller.socket.get()).host;
  link.channel = std::make_unique<TlsChannel>(
      loop_, std::move(caller),
      TlsChannel::Handlers{
          [this, id](std::string_view payload) { receive(id, wire::decodeToNegotiator(payload)); },
          [this, id](const std::string& reason) { close(id, reason); }},
      peer.role == Role::submit ? submitHostLimits : nodeLimits);
  if (!serves(peer)) return send(id, wire::Refusal{"it is not the leader: " + engine_.whyNotLeading(), true});
  if (engine_.leads()) hosts_.notice(shown, link.host);
  if (link.host.empty() && clock_.wasAhead()) send(id, wire::Clock{clock_.earliest()});
  send(id, settingsFor(peer));
  constexpr std::size_t checkEvery = 128;
  if (links_.size() % checkEvery == 0 && links_.size() > mostLinks_) {
    mostLinks_ = links_.size();
    engine_.offload(
        [agents = mostLinks_] {
          for (const std::string& advice : kernelLimitsTooLow(agents)) logWarning("{}", advice);
        },
        {});
  }
}

bool AgentLinks::serves(const Identity& agent) const {
  return engine_.leads() || (engine_.electionRole() == ElectionRole::stale && agent.role == Role::submit);
}

wire::Settings AgentLinks::settingsFor(const Identity& agent) const {
  const PoolConfig& config = api_.config();
  NodeConfig node = agent.role == Role::node ? config.node(agent.name) : NodeConfig{};
  return {config.killGrace,
          config.tuneMpi,
          config.concurrentTransfers,
          node.countThreads,
          std::move(node.resources),
          std::move(node.attributes),
          hosts_.managerAddresses(hostOfAgent(agent.name)),
          hosts_.revoked()};
}

void AgentLinks::sendSettings() {
  for (const auto& [id, link] : links_) {
    if (engine_.leads()) send(id, settingsFor(link.channel->peer()));
  }
}

void AgentLinks::sendClock() {
  if (!clock_.wasAhead()) return;
  for (const auto& [id, link] : links_) {
    if (link.host.empty()) send(id, wire::Clock{clock_.earliest()});
  }
}

void AgentLinks::cutOffAll(const std::string& reason) {
  while (!links_.empty()) close(links_.begin()->first, reason);
}

void AgentLinks::cutOff(const std::string& agent, const std::string& reason) {
  for (const auto* byName : {&newcomers_, &linkOfAgent_}) {
    if (const auto found = byName->find(agent); found != byName->end()) close(found->second, reason);
  }
}

std::vector<std::pair<Identity, std::string>> AgentLinks::present() const {
  std::vector<std::pair<Identity, std::string>> agents;
  for (const auto& [id, link] : links_) {
    if (!link.agent.empty()) agents.emplace_back(link.channel->peer(), link.host);
  }
  return agents;
}

void AgentLinks::receive(LinkId id, wire::ToNegotiator message) {
  Link& link = links_.at(id);
  if (link.agent.empty() != std::holds_alternative<wire::Hello>(message) &&
      !std::holds_alternative<wire::Clock>(message)) {
    throw Error("an agent must say Hello first, and only once");
  }
  const auto node = [&]() -> const std::string& {
    if (!link.isNode) throw Error("an agent without slots spoke as a node");
    return link.agent;
  };
  const auto submitHost = [&]() -> const std::string& {
    if (link.isNode) throw Error("a node spoke as a submit host");
    return link.agent;
  };
  std::visit(
      Overloaded{
          [&](wire::Hello& hello) { greet(id, std::move(hello)); },
          [&](const wire::Recertify& request) {
            send(id, wire::Certificate{hosts_.recertify(link.channel->peer(), request.publicKey)});
          },
          [&](const wire::Renewal& renewal) {
            // This also sends a submit host that has stale answers here to look for a leader again.
            if (!engine_.leads()) throw Error("this negotiator may no longer be the leader");
            if (link.isNode) engine_.renew(link.agent);
            send(id, renewal);
          },
          [&](const wire::Leaving&) {
            if (link.isNode) engine_.change().leaving(link.agent, engine_.now());
          },
          [&](const Progress& progress) { engine_.change().report(link.agent, progress, engine_.now()); },
          [&](const wire::AuditAnswer& counted) { engine_.change().audit().hear(node(), counted); },
          [&](wire::Call& request) {
            submitHost();
            call(id, std::move(request));
          },
          [&](const wire::Cancel& cancel) {
            if (const auto cancelled = link.calls.extract(cancel.id)) cancelled.mapped().cancel();
          },
          [&](const wire::Logged& logged) { engine_.change().logged(submitHost(), logged.number); },
          [&](const wire::PlacementQuery& query) { engine_.change().answer(submitHost(), query); },
          [&](const wire::QueueQuery& query) { engine_.change().answer(submitHost(), query); },
          [&](wire::Answer& answer) { api_.answered(link.agent, std::move(answer)); },
          [&](wire::Seen& seen) { engine_.change().hear(link.agent, std::move(seen), engine_.now()); },
          [&](const wire::Clock& theirs) {
            // An agent on this host has the same clock.
            if (link.host != link.ownHost) clock_.hear(theirs.now);
          },
          [&](const wire::OwnerAnswer& whose) { engine_.change().hear(link.agent, whose, engine_.now()); },
          [&](const wire::LogAnswer& found) { engine_.change().hear(submitHost(), found, engine_.now()); },
          [&](const wire::Health& health) {
            engine_.change().health(node(), health.unhealthyReason, engine_.now());
          },
          [&](const wire::Delivering& waiting) {
            engine_.change().delivering(node(), waiting.attempt, engine_.now());
          },
          [&](const wire::JobRequest& request) {
            if (request.verb == wire::JobRequest::Verb::call)
              return callAsOwner(api_, engine_.queue(), node(), request, replyTo(id, request.id));
            engine_.whenStored([this, id, answer = engine_.change().answer(node(), request, engine_.now())] {
              send(id, answer);
            });
          },
      },
      message);
}

void AgentLinks::greet(LinkId id, wire::Hello hello) {
  Link& link = links_.at(id);
  const Identity& peer = link.channel->peer();
  try {
    if (!serves(peer)) throw Error("it is not the leader");
    if (hello.name != peer.name || peer.role != (hello.offer ? Role::node : Role::submit)) {
      throw Error(
          fmt::format("the agent's certificate is for {} in the role \"{}\"; keep to those, or join again",
                      peer.name, roleName(peer.role)));
    }
    if (!isLoopback(link.host)) addHost(hello.address, link.host);
    if (const auto earlier = linkOfAgent_.find(hello.name); earlier != linkOfAgent_.end())
      close(earlier->second, "it has connected again");
    engine_.change().join(hello, id, engine_.now());
  } catch (const Error& refusal) {
    send(id, wire::Refusal{refusal.what(), !engine_.leads()});
    throw;
  }
  newcomers_.erase(hello.name);
  link.agent = hello.name;
  link.isNode = hello.offer.has_value();
  linkOfAgent_[hello.name] = id;
  if (engine_.electionRole() == ElectionRole::leader) logInfo("agent {} has joined", hello.name);
}

Reply AgentLinks::replyTo(LinkId id, std::uint64_t number) {
  Reply reply([this, id, number](HttpResponse response) {
    links_.at(id).calls.erase(number);
    if (response.body.size() > maxRequestBodyBytes) {
      response = HttpResponse::error(ErrorCode::tooLarge,
                                     "the answer would be too large; ask for fewer jobs or nodes");
    }
    const auto type = response.headers.find("content-type");
    send(id, wire::Answer{number, static_cast<std::uint16_t>(response.status), std::move(response.body),
                          type == response.headers.end() ? "" : type->second});
  });
  if (!links_.at(id).calls.emplace(number, reply).second) throw Error("an agent used a call's number twice");
  return reply;
}

void AgentLinks::call(LinkId id, wire::Call call) {
  const Reply reply = replyTo(id, call.id);
  api_.noteUnixGroups(call.user, links_.at(id).agent, std::move(call.unixGroups));
  api_.call(call.user, links_.at(id).agent,
            {std::move(call.method), std::move(call.target), std::move(call.body)}, reply);
}

void AgentLinks::send(LinkId id, const wire::ToAgent& message) {
  if (const auto link = links_.find(id); link != links_.end())
    link->second.channel->send(encodeFor(link->second.ownHost, message));
}

void AgentLinks::close(LinkId id, const std::string& reason) {
  const auto closed = links_.extract(id);
  if (!closed) return;
  const Link& link = closed.mapped();
  for (const auto& [number, reply] : link.calls) reply.cancel();
  if (link.agent.empty()) {
    newcomers_.erase(link.channel->peer().name);
    if (engine_.leads()) logWarning("agent {} left before it joined: {}", link.channel->peer().name, reason);
    return;
  }
  if (engine_.electionRole() == ElectionRole::leader) logInfo("agent {} has left: {}", link.agent, reason);
  linkOfAgent_.erase(link.agent);
  engine_.change().disconnect(link.agent, engine_.now());
}

}  // namespace gangway
