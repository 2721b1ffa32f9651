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

AgentListener::AgentListener(const Home& home, const HostConfig& host, PoolConfig& config, Api& api,
                             ClockVerdict verdict, std::function<void(bool confirmed)> startOver)
    : home_(home),
      host_(host),
      config_(config),
      api_(api),
      engine_(api.engine()),
      firstAuthority_(host.joined() ? Authority::load(home.authority())
                                    : Authority::loadOrCreate(home.authority())),
      credentials_(Credentials::issuedBy(firstAuthority_,
                                         {host.joined() ? host.name : home.negotiator, Role::negotiator})),
      clock_(engine_, verdict, firstAuthority_.certificate().issued(), std::move(startOver)),
      hosts_(engine_, config, host, clock_, firstAuthority_, credentials_),
      links_(api, hosts_, clock_),
      closeLinks_(engine_.loop()),
      hangUp_(engine_.loop(), {SIGHUP},
              [this](int /*signal*/) { reload(Reply([](const HttpResponse&) {})); }) {
  addHostRoutes();
  for (const HostRecord& record : hosts_.all()) {
    if (record.revoked) engine_.change().retire(record.identity.name);
  }
  if (!engine_.queue().nodeTable().nodes().empty()) {
    for (const std::string& warning : nodeWarnings()) logWarning("{}", warning);
  }
  credentials_.setEarliestTime(clock_.earliest());
  clock_.observe([this] {
    credentials_.setEarliestTime(clock_.earliest());
    links_.sendClock();
  });
  const auto onCaller = [this](Accepted caller) { meet(std::move(caller)); };
  listeners_.emplace_back(engine_.loop(), listenOn(home.negotiatorSocket()), credentials_, onCaller);
  if (!host.joined()) return;
  try {
    listeners_.emplace_back(engine_.loop(), listenOn(HostPort{host.network.listen, host.network.port}.text()),
                            credentials_, onCaller, Admission{firstAuthority_});
  } catch (const Error& failure) {
    throw Error(
        fmt::format("{}; see listen and port under [network] in {}", failure.what(), home.hostConfig()));
  }
}

void AgentListener::meet(Accepted caller) {
  if (caller.session.token()) {
    addJoiner(std::move(caller), [this](std::uint64_t id, std::string_view frame) {
      enrol(id, wire::unpack<wire::JoinRequest>(frame));
    });
  } else if (const Certificate shown = caller.session.peerCertificate().value();
             hosts_.isOfFormerAuthority(shown)) {
    exchangeCertificate(std::move(caller), shown);
  } else {
    links_.accept(std::move(caller));
  }
}

void AgentListener::exchangeCertificate(Accepted caller, const Certificate& former) {
  const Identity peer = caller.session.peer();
  wire::ToAgent answer;
  if (!engine_.leads()) {
    answer = wire::Refusal{"it is not the leader: " + engine_.whyNotLeading(), true};
  } else if (peer.enrolment == 0) {
    // This manager's own agents read the new authority from its file, and call again.
    answer = wire::Refusal{
        "the pool's authority has been replaced; any other manager needs \"gangway pool join --manager\" "
        "again",
        true};
  } else {
    try {
      answer = wire::Certificate{hosts_.exchange(former)};
    } catch (const Error& refusal) {
      answer = wire::Refusal{refusal.what()};
    }
  }
  const std::uint64_t id = addJoiner(std::move(caller), [](std::uint64_t, std::string_view) {});
  joiners_.at(id).channel->send(wire::encode(answer));
}

std::uint64_t AgentListener::addJoiner(
    Accepted caller, std::function<void(std::uint64_t id, std::string_view frame)> onFrame) {
  if (joiners_.size() >= maxJoiners) joiners_.erase(joiners_.begin());
  const std::uint64_t id = ++lastJoiner_;
  Joiner& joiner = joiners_.try_emplace(id, engine_.loop()).first->second;
  joiner.token = caller.session.token().value_or(TokenTerms{});
  joiner.from = otherEnd(caller.socket.get()).host;
  joiner.ownAddress = ownEnd(caller.socket.get()).text();
  joiner.timeout.after(joinerTimeout, [this, id] { joiners_.erase(id); });
  joiner.channel.emplace(
      engine_.loop(), std::move(caller),
      TlsChannel::Handlers{[id, onFrame = std::move(onFrame)](std::string_view frame) { onFrame(id, frame); },
                           [this, id](const std::string& /*reason*/) { joiners_.erase(id); }},
      ChannelLimits{.frame = wire::maxJoinRequestBytes});
  return id;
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
