#include "negotiator/daemon/service.hpp"

#include <fmt/core.h>

#include <csignal>
#include <optional>
#include <tuple>
#include <utility>

#include "core/os/pid_lock.hpp"
#include "negotiator/etcd/election.hpp"
#include "negotiator/server/agent_listener.hpp"
#include "negotiator/server/clock_inquiry.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/store/snapshot.hpp"

namespace gangway {
namespace {

// It is only for `gangway pool status`, so a disk that is full must not keep a negotiator from leading.
Descriptor showLeadership(const Home& home, std::uint64_t epoch) {
  try {
    Descriptor lock = takePidLock(home.leaderLock());
    std::ignore = writeAll(lock.get(), fmt::format("{:20}\n", epoch));
    return lock;
  } catch (const Error& failure) {
    logWarning("{}", failure.what());
    return {};
  }
}

// Whether the negotiator was told to stop.
bool serveTerm(Service& service, Term term, etcd::Election* election) {
  ClockVerdict verdict;
  if (term.electionRole == ElectionRole::leader && !std::exchange(service.clockConfirmed, false))
    verdict = judgeClock(service.home, service.host, term.stored.facts);
  term.clockError = verdict.error;
  Loop loop;
  Engine engine(loop, service.home, service.config, term);
  term.stored = {};
  Api api(engine, service.config);
  addRoutes(api);
  addPortalRoutes(api, service.host.name);

  // It outlives the connections, so that agents can turn elsewhere while a stalled disk holds its thread up.
  std::optional<etcd::PeriodicThread> watch;
  AgentListener agentListener(service.home, service.host, service.config, api, verdict, [&](bool confirmed) {
    service.clockConfirmed = confirmed;
    loop.post([&loop] { loop.stop(); });
  });
  if (election != nullptr) {
    watch.emplace(
        election->watch([&loop] { loop.post([&loop] { loop.stop(); }); },
                        [&engine, config = service.config] { return retentionOf(config, engine.now()); }));
  }

  bool stopping = false;
  Timer giveUp(loop);
  const Signals signals(loop, {SIGTERM, SIGINT}, [&](int /*signal*/) {
    stopping = true;
    engine.change().changePolicy();
    engine.whenStored([&] { loop.stop(); });
    giveUp.after(std::chrono::seconds(5), [&] { loop.stop(); });
  });
  Descriptor shown;
  if (term.electionRole == ElectionRole::leader) {
    logInfo("started in epoch {}", engine.queue().counters().epoch);
    shown = showLeadership(service.home, engine.queue().counters().epoch);
  } else {
    logInfo("{}: {}",
            term.electionRole == ElectionRole::standby ? "standing by" : "answering queries as stale",
            term.reason);
  }
  service.readiness.ready();
  loop.run();
  return stopping;
}

}  // namespace

void serveAlone(Service& service, SqliteStore& store) {
  if (!originOf(store.database()).identity.empty()) {
    throw Error(
        fmt::format("{} is a copy of a queue in etcd, and {} names no etcd; to leave etcd, run "
                    "\"gangway admin backup FILE\" and then \"gangway admin restore FILE\"",
                    store.file(), service.home.hostConfig()));
  }
  while (!serveTerm(service, {.store = store, .stored = store.load(), .alone = true}, nullptr))
    std::signal(SIGHUP, SIG_IGN);
}

void serveWithEtcd(Service& service, SqliteStore& copy) {
  etcd::Election election(service.host.etcd,
                          service.host.joined() ? service.host.name : service.home.negotiator, copy,
                          service.host.joined() ? service.home.authority() : "");
  for (bool first = true;; first = false) {
    // Between terms nothing handles it, and the file is read again anyway.
    std::signal(SIGHUP, SIG_IGN);
    Term term = election.next();
    try {
      // Another negotiator may have been told of a change.
      if (!first) service.config = loadPoolConfig(service.home.config());
    } catch (const Error& failure) {
      logWarning("keeping the earlier settings: {}", failure.what());
    }
    if (serveTerm(service, std::move(term), &election)) return;
  }
}

}  // namespace gangway
