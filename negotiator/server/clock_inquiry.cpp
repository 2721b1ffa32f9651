#include "negotiator/server/clock_inquiry.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/os/system.hpp"
#include "core/tls/tls_channel.hpp"
#include "core/transport/network.hpp"
#include "negotiator/server/host_record.hpp"

namespace gangway {
namespace {

// An agent that has lost its negotiator calls several times a second.
constexpr Duration inquiryTime = std::chrono::seconds(3);
constexpr std::size_t maxClockFrameBytes = 64;

bool hasOtherHosts(const Facts& facts) {
  return std::ranges::any_of(facts, [](const auto& fact) {
    if (!fact.first.starts_with(hostFacts)) return false;
    const HostRecord host = HostRecord::parse(fact.second);
    return host.identity.enrolment != 0 && !host.revoked;
  });
}

}  // namespace

ClockVerdict judgeClock(const Home& home, const HostConfig& host, const Facts& facts) {
  const std::optional<Time> note = noteFarBehind(facts);
  if (!note || !host.joined() || !hasOtherHosts(facts)) return {.doubtedSince = note};

  Loop loop;
  const Authority authority = Authority::load(home.authority());
  const Credentials credentials = Credentials::issuedBy(authority, {host.name, Role::negotiator});
  credentials.setEarliestTime(*note);
  bool confirmed = false;
  std::vector<Duration> errors;
  // A host is heard once. It then waits on its connection until the inquiry is over.
  std::map<std::string, std::unique_ptr<TlsChannel>> witnesses;
  const auto hear = [&](std::string_view frame) {
    const Time theirs = std::get<wire::Clock>(wire::decodeToNegotiator(frame)).now;
    const Testimony testimony = testimonyOf(theirs, *note);
    if (testimony == Testimony::contradicts) errors.push_back(currentTime() - theirs);
    confirmed = confirmed || testimony == Testimony::confirms;
    if (confirmed) loop.stop();
  };
  const auto onCaller = [&](Accepted caller) {
    const Identity peer = caller.session.peer();
    const int socket = caller.socket.get();
    if (otherEnd(socket).host == ownEnd(socket).host || witnesses.contains(peer.name) ||
        facts.contains(revocationFacts + peer.text()) ||
        !caller.session.peerCertificate()->isSignedBy(authority.certificate().key())) {
      return;
    }
    witnesses[peer.name] = std::make_unique<TlsChannel>(
        loop, std::move(caller), TlsChannel::Handlers{hear, [](const std::string& /*reason*/) {}},
        ChannelLimits{.frame = maxClockFrameBytes});
  };
  const TlsListener listener(loop, listenOn(HostPort{host.network.listen, host.network.port}.text()),
                             credentials, onCaller);
  Timer end(loop);
  end.after(inquiryTime, [&] { loop.stop(); });
  loop.run();

  if (confirmed) return {};
  if (errors.empty()) return {.doubtedSince = note};
  std::ranges::sort(errors);
  return {.error = errors[errors.size() / 2]};
}

}  // namespace gangway
