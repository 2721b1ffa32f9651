// gangway-agent: one on each node, and a slotless one on each submit host.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "agents/daemon/node.hpp"
#include "agents/submit_host/submit_host.hpp"
#include "agents/transfer/node_transfers.hpp"
#include "agents/transfer/server.hpp"
#include "core/os/log.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"

namespace gangway::agent {
namespace {

void serveUsers(Loop& loop, const Options& options, Readiness& readiness) {
  raiseDescriptorLimit();
  const transfer::Server transfers(options.home, loadPoolConfig(options.home.config()).concurrentTransfers);
  std::optional<NegotiatorLink> negotiator;
  SubmitHost host(loop, options.home, options.name,
                  [&](const wire::ToNegotiator& message) { negotiator->send(message); });
  host.serveLocally("/v1/transfers", [&] { return transfers.report(); });
  negotiator.emplace(
      loop, options.home.negotiatorSocket(), options.home.agentDirectory(options.name) + "/epoch",
      NegotiatorLink::Handlers{.hello = [&] { return wire::Hello{.name = options.name}; },
                               .onLease = [](Duration /*until*/) {},
                               .onWelcome =
                                   [&] {
                                     host.connected();
                                     readiness.ready();
                                   },
                               .onRefusal =
                                   [&](const std::string& reason) {
                                     logWarning("the negotiator refused this host: {}", reason);
                                     if (!readiness.pending()) return;
                                     readiness.fail("the negotiator refused this host: " + reason);
                                     loop.stop();
                                   },
                               .onMessage =
                                   [&](wire::ToAgent message) {
                                     if (auto* answer = std::get_if<wire::Answer>(&message))
                                       host.receive(std::move(*answer));
                                     if (auto* event = std::get_if<wire::LogEvent>(&message))
                                       host.receive(std::move(*event));
                                   },
                               .onLoss = [&] { host.disconnected(); }});
  const Signals signals(loop, {SIGTERM, SIGINT, SIGUSR1}, [&](int /*signal*/) { loop.stop(); });
  negotiator->open();
  loop.run();
}

void serveJobs(Loop& loop, const Options& options, Readiness& readiness) {
  const PoolConfig config = loadPoolConfig(options.home.config());
  transfer::NodeTransfers transfers(loop, transfer::serverAddress(options.home));
  Node node(loop, options.home, surveyNode(options, config), transfers.staging(), readiness);
  const Signals signals(loop, {SIGTERM, SIGINT, SIGUSR1}, [&](int signal) {
    signal == SIGUSR1 ? node.shutDown(config.killGrace) : loop.stop();
  });
  loop.run();
}

void serve(const Options& options, Readiness& readiness) {
  makeDirectories(options.home.agentDirectory(options.name));
  const Descriptor lock = takePidLock(options.home.agentLock(options.name));
  openLog(options.home.agentLog(options.name));
  Loop loop;
  options.submitOnly ? serveUsers(loop, options, readiness) : serveJobs(loop, options, readiness);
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
