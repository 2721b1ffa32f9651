// gangway-agent: one on each node, and a slotless one on each submit host.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "agents/daemon/local_jobs.hpp"
#include "agents/daemon/node.hpp"
#include "agents/relay/client_relay.hpp"
#include "agents/relay/output_files.hpp"
#include "agents/sharing/path_prober.hpp"
#include "agents/submit_host/submit_host.hpp"
#include "agents/transfer/node_transfers.hpp"
#include "agents/transfer/server.hpp"
#include "core/os/log.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"

namespace gangway::agent {
namespace {

void serveUsers(Loop& loop, const Options& options, Membership& membership, Readiness& readiness) {
  std::optional<NegotiatorLink> negotiator;
  const auto send = [&](const wire::ToNegotiator& message) {
    if (negotiator->welcomed()) negotiator->send(message);
  };
  SubmitHost host(loop, options.home, options.name, send, ownerRulesOf(options));
  const relay::NegotiatorCalls calls{std::bind_front(&SubmitHost::get, &host),
                                     std::bind_front(&SubmitHost::cancel, &host)};
  relay::ClientRelay clients(loop, membership.credentials(),
                             {calls, [&] { return negotiator->host(); }, options.host.joined()});
  host.serveStreams(std::bind_front(&relay::ClientRelay::accept, &clients));
  relay::OutputFiles outputFiles(loop, options.name, ownerRulesOf(options), calls);
  transfer::Server transfers(loop, membership.listen(), membership.credentials(),
                             {membership.directory(), ownerRulesOf(options), send,
                              std::bind_front(&relay::OutputFiles::accept, &outputFiles)});
  sharing::PathProber pathProber(loop, membership.directory(), ownerRulesOf(options), send);
  LocalJobs localJobs(loop, options, [&](const Progress& progress) { negotiator->send(progress); });
  host.serveLocally("/v1/transfers", [&] { return transfers.report(); });
  negotiator.emplace(
      loop, membership, readiness,
      NegotiatorLink::Handlers{
          .onSettings = [&] { transfers.setConcurrency(membership.settings().concurrentTransfers); },
          .hello =
              [&] {
                return wire::Hello{
                    .name = options.name, .address = membership.address(), .attempts = localJobs.all()};
              },
          .onLease = [](Duration /*until*/) {},
          .onWelcome = [&] { host.connected(); },
          .onMessage =
              [&](wire::ToAgent message) {
                if (auto* answer = std::get_if<wire::PlacementAnswer>(&message))
                  return transfers.receive(std::move(*answer));
                if (auto* answer = std::get_if<wire::QueueAnswer>(&message))
                  return transfers.receive(std::move(*answer));
                if (auto* look = std::get_if<wire::Look>(&message))
                  return pathProber.answer(std::move(*look));
                if (const auto* query = std::get_if<wire::OwnerQuery>(&message))
                  return send(localJobs.answer(*query));
                if (!localJobs.receive(message)) host.receive(std::move(message));
              },
          .onLoss =
              [&] {
                host.disconnected();
                pathProber.negotiatorLost();
              },
          .onHeartbeat = [&] { localJobs.heartbeat(negotiator->leaseLength()); }});
  const Signals signals(loop, {SIGTERM, SIGINT, SIGUSR1}, [&](int /*signal*/) { loop.stop(); });
  localJobs.open([&] { negotiator->open(); });
  loop.run();
}

void serveJobs(Loop& loop, const Options& options, Membership& membership, Readiness& readiness) {
  transfer::NodeTransfers transfers(
      loop, membership.credentials(),
      {ownerRulesOf(options), membership.directory(), membership.address(), options.host.scratch.reserve});
  Node node(loop, options, membership, discoverNode(options, membership.settings()), transfers.staging(),
            std::bind_front(&transfer::NodeTransfers::passOn, &transfers), readiness);
  const Signals signals(loop, {SIGTERM, SIGINT, SIGUSR1}, [&](int signal) {
    signal == SIGUSR1 ? node.shutDown(membership.settings().killGrace) : loop.stop();
  });
  loop.run();
}

void serve(const Options& options, Readiness& readiness) {
  makeDirectories(options.home.agentDirectory(options.name));
  const Descriptor lock = takePidLock(options.home.agentLock(options.name));
  openLog(options.home.agentLog(options.name));
  raiseDescriptorLimit();
  Loop loop;
  Membership membership(loop, options);
  (options.submitOnly ? serveUsers : serveJobs)(loop, options, membership, readiness);
}

}  // namespace
}  // namespace gangway::agent

int main(int argc, char** argv) {
  using namespace gangway::agent;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    fmt::print("{}", usage);
    return 0;
  }
  gangway::Readiness readiness;
  try {
    const Options options = Options::parse(words);
    readiness.useDescriptor(options.readyFd);
    serve(options, readiness);
  } catch (const std::exception& failure) {
    readiness.fail(failure.what());
  }
  if (readiness.failure().empty()) return 0;
  fmt::print(stderr, "gangway-agent: {}\n", readiness.failure());
  return 1;
}
