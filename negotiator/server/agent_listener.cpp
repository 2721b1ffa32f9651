#include "negotiator/server/agent_listener.hpp"

#include <unistd.h>

#include <csignal>
#include <memory>
#include <utility>

#include "core/os/files.hpp"
#include "core/transport/network.hpp"
#include "core/wire/archive.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxJoiners = 1024;
constexpr Duration joinerTimeout = std::chrono::seconds(60);

}  // namespace

void checkManager(const Home& home, const HostConfig& host) {
  if (!host.joined()) return;
  if (!host.is(Role::negotiator))
    throw Error(home.hostConfig() + ": this host is not a manager; run only gangway-agent here");
  if (!host.negotiators.empty() && host.etcd.endpoints.empty()) {
    throw Error(
        home.hostConfig() +
        ": the pool has another manager, so the queue must be in etcd; add the [etcd] table that it has");
  }
}

AgentListener::AgentListener(const Home& home, const HostConfig& host, PoolConfig& config, Api& api)
    : home_(home),
      host_(host),
      config_(config),
      api_(api),
      engine_(api.engine()),
      authority_(host.joined() ? Authority::load(home.authority())
                               : Authority::loadOrCreate(home.authority())),
      credentials_(
          Credentials::issuedBy(authority_, {host.joined() ? host.name : home.negotiator, Role::negotiator})),
      hosts_(engine_, config, host, authority_, credentials_),
      links_(api, hosts_),
      hangUp_(engine_.loop(), {SIGHUP},
              [this](int /*signal*/) { reload(Reply([](const HttpResponse&) {})); }) {
  addHostRoutes();
  for (const HostRecord& record : hosts_.all()) {
    if (record.revoked) engine_.change().retire(record.identity.name);
  }
  const auto onCaller = [this](Accepted caller) {
    caller.session.token() ? meetJoiner(std::move(caller)) : links_.accept(std::move(caller));
  };
  listeners_.emplace_back(engine_.loop(), listenOn(home.negotiatorSocket()), credentials_, onCaller);
  if (!host.joined()) return;
  try {
    listeners_.emplace_back(engine_.loop(), listenOn(HostPort{host.network.listen, host.network.port}.text()),
                            credentials_, onCaller, Admission{authority_});
  } catch (const Error& failure) {
    throw Error(
        fmt::format("{}; see listen and port under [network] in {}", failure.what(), home.hostConfig()));
  }
}

void AgentListener::meetJoiner(Accepted caller) {
  if (joiners_.size() >= maxJoiners) joiners_.erase(joiners_.begin());
  const std::uint64_t id = ++lastJoiner_;
  Joiner& joiner = joiners_.try_emplace(id, engine_.loop()).first->second;
  joiner.token = *caller.session.token();
  joiner.from = otherEnd(caller.socket.get()).host;
  joiner.ownAddress = ownEnd(caller.socket.get()).text();
  joiner.timeout.after(joinerTimeout, [this, id] { joiners_.erase(id); });
  joiner.channel.emplace(
      engine_.loop(), std::move(caller),
      TlsChannel::Handlers{
          [this, id](std::string_view frame) { enrol(id, wire::unpack<wire::JoinRequest>(frame)); },
          [this, id](const std::string& /*reason*/) { joiners_.erase(id); }},
      ChannelLimits{.frame = wire::maxJoinRequestBytes});
}

void AgentListener::enrol(std::uint64_t id, const wire::JoinRequest& request) {
  Joiner& joiner = joiners_.at(id);
  if (std::exchange(joiner.asked, true)) throw Error("a host asked to join twice");
  const auto grant = std::make_shared<wire::JoinGrant>();
  try {
    if (!engine_.leads()) throw Error("this manager is not the leader; give the address of the other");
    if (const auto& failure = engine_.storeFailure()) throw Error("the manager's store fails: " + *failure);
    *grant = hosts_.enrol(request, joiner.token, joiner.from, joiner.ownAddress);
  } catch (const Error& refusal) {
    logWarning("a host at {} may not join: {}", joiner.from, refusal.what());
    return answerJoiner(id, wire::Refusal{refusal.what(), !engine_.leads()});
  }
  logInfo("enrolled {} at {} in the role \"{}\"", request.name, joiner.from, roleName(request.role));
  const auto answerOnceStored = [this, id, grant] {
    engine_.whenStored([this, id, grant] { answerJoiner(id, *grant); });
  };
  if (request.role != Role::negotiator) return answerOnceStored();
  links_.sendSettings();
  engine_.offload(
      [grant, path = home_.config()] {
        if (::access(path.c_str(), F_OK) == 0) grant->poolConfig = readFile(path, maxConfigBytes);
      },
      answerOnceStored);
}

void AgentListener::answerJoiner(std::uint64_t id, const wire::JoinAnswer& answer) {
  if (const auto joiner = joiners_.find(id); joiner != joiners_.end())
    joiner->second.channel->send(wire::pack(answer));
}

}  // namespace gangway
