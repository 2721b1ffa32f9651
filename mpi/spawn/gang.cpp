#include "mpi/spawn/gang.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "core/os/system.hpp"
#include "core/text/overloaded.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/link/reports.hpp"
#include "mpi/spawn/rank_start.hpp"
#include "mpi/spawn/rank_variables.hpp"

namespace gangway::mpi {
namespace {

using Phase = Progress::Phase;

// Messages are lost only while an agent or the network is away.
constexpr Duration repeatInterval{500};
// Beyond the grace. It is less than the keeper allows, which would kill this process without a word.
constexpr Duration outputTimeout{2'000};
// For how many repeats a node at its end waits for a silent one over output, before and after the grace has
// run out.
constexpr int routeTimeout = 10;
constexpr int lastRouteTimeout = 2;
// What all nodes together may have under way to one writer, and the bounds of each node's part.
constexpr std::size_t writersBacklogBytes = std::size_t{16} << 20;
constexpr std::size_t minOutputWindow = std::size_t{16} << 10;
constexpr std::size_t maxOutputWindow = std::size_t{2} << 20;

}  // namespace

Gang::Gang(Loop& loop, Descriptor agent, GangPlan plan)
    : loop_(loop),
      plan_(std::move(plan)),
      agent_(loop, std::move(agent),
             {[this](std::string_view frame) { obey(decodeOrder(frame)); },
              [this](const std::string& reason) {
                fmt::print(stderr, "gangway-spawn {}: {}\n", plan_.name, reason);
                loop_.stop();
              }}),
      signals_(loop, {SIGCHLD}, [this](int /*signal*/) { reap(); }),
      peers_([this](NodeIndex to,
                    std::string_view peerMessage) { agent_.send(encodePeerMessage(to, peerMessage)); },
             [this](NodeIndex from, std::string_view message) { deliver(from, message); }),
      fences_(plan_.self, sender(Topic::fence)),
      namespaces_(loop, plan_, fences_, sender(Topic::namespaces)),
      names_(sender(Topic::names)),
      routes_(routeHandlers()),
      output_(outputHandlers()),
      ranks_(plan_, starter_, output_),
      nested_(
          loop, [this](std::uint32_t rank) { return ranks_.processOf(rank); },
          [this](std::uint32_t rank) { blame(rank, Exit::Kind::nested, 1); }),
      spawns_(loop, plan_,
              [this](std::uint32_t rank, int status) {
                if (status != 0) blame(rank, Exit::Kind::aborted, status);
                meetIfDone();
                endIfOver();
              }),
      watcher_(loop, plan_,
               {sender(Topic::watch), std::bind_front(&Gang::processes, this),
                std::bind_front(&Gang::report, this)}),
      repeatTimer_(loop),
      graceTimer_(loop),
      routeTimer_(loop) {
  prepare();
}

RankEvents Gang::rankEvents() {
  const auto connected = [this](std::uint32_t rank) {
    const pid_t leader = rank == 0 && !reported_.mpi ? ranks_.processOf(0) : 0;
    rankStatus_.connected(rank, leader != 0 ? mpiProgramOfScript(leader) : "");
    watcher_.connected();
    // A lone rank has no others to wait for.
    if (plan_.nodeOfRank.size() > 1) nested_.connected(rank);
    report();
  };
  return {.connected = connected,
          .finalized =
              [this](std::uint32_t rank) {
                rankStatus_.finalized(rank);
                nested_.left(rank);
              },
          .vanished = [this](std::uint32_t rank) { nested_.left(rank); },
          .aborted = [this](std::uint32_t rank, int status) { blame(rank, Exit::Kind::aborted, status); },
          .spawn =
              [this](std::uint32_t rank, const SpawnCall& call, const NameService::Done& done) {
                spawns_.start(rank, ranks_.processOf(rank), call, done);
              },
          .names = &names_};
}

Output::Handlers Gang::outputHandlers() {
  return {.onFault = [this](const Fault& fault) { loop_.post([this, fault] { fail(fault); }); },
          .onLines =
              [this](std::string path, std::string lines) {
                loop_.post(
                    [this, path = std::move(path), lines = std::move(lines)] { routes_.take(path, lines); });
              },
          .onDrained =
              [this] {
                loop_.post([this] {
                  routes_.finish();
                  watchRoutes();
                });
              },
          .onClosed = [this] { loop_.post([this] { leaveOnceDelivered(); }); }};
}

OutputRoutes::Handlers Gang::routeHandlers() {
  return {.send = sender(Topic::output),
          .append =
              [this](std::string batch, std::function<void()> done) {
                output_.append(std::move(batch), [this, done = std::move(done)] { loop_.post(done); });
              },
          .release = [this](std::size_t bytes) { output_.release(bytes); },
          .close = [this] { output_.close(); }};
}

Send Gang::sender(Topic topic) {
  return [this, topic](NodeIndex to, std::string_view message) { post(to, topic, message); };
}

void Gang::prepare() {
  try {
    openEntrance();
    if (auto fault = ranks_.prepare()) return fail(std::move(*fault));
    if (!plan_.batch && plan_.mapping.bind != Mapping::Bind::cores) bindRanks(plan_);
    traits_ = NodeTraits::probe(plan_, starter_);
    writeHostFiles(plan_);
    // The servers' start is a third of a short command's time. Should a single job load an MPI library after
    // all, it is a singleton, as when it is submitted.
    if (!plan_.standsForSingleJob || plan_.batch || traits_.openMpi.front().linked)
      pmi_.emplace(loop_, plan_, fences_, rankEvents());
    if (plan_.self == 0 && !plan_.standsForSingleJob) port_.emplace();
    steps_.emplace(JobParts{loop_, plan_, machine_, starter_, fences_, namespaces_, names_, watcher_},
                   sender(Topic::steps));
    launched_.emplace(loop_, plan_, machine_, *steps_, sender(Topic::launched));
  } catch (const Error& failure) {
    return fail({HoldCode::cannotStart, 0, failure.what()});
  }
  rankStatus_.advance(Phase::prepared);
  report();
}

void Gang::obey(const SpawnOrder& order) {
  std::visit(Overloaded{[](const GangPlan& /*again*/) {}, [this](const Go& /*order*/) { go(); },
                        [this](const Stop& told) { stop(told.grace, told.signal); },
                        [this](const PeerMessage& peerMessage) {
                          peers_.receive(peerMessage.peer, peerMessage.bytes);
                        },
                        [this](const Warn& warning) {
                          const bool toSteps = warning.toSteps && plan_.batch;
                          for (const auto& [step, rank, pid] : processes()) {
                            if (toSteps ? pid != ranks_.processOf(0) : pid == ranks_.processOf(rank))
                              ::kill(pid, warning.signal);
                          }
                        },
                        [this](const Gone& gone) { lose(gone.peer); }},
             order);
  endIfOver();
}

void Gang::lose(NodeIndex peer) {
  peers_.gone(peer);
  routes_.gone(peer);
  if (!launched_) return;
  steps_->gone(peer);
  launched_->gone(peer);
}

void Gang::go() {
  if (rankStatus_.stopped() || std::exchange(going_, true)) return;
  fences_.enter("start", allNodes(plan_),
                fields(introduction(plan_, port_ ? port_->number() : 0), traits_.encode(plan_.self),
                       plan_.mapping.show ? mapFields(plan_) : ""),
                std::bind_front(&Gang::startRanks, this));
}

void Gang::startRanks(const std::string& gathered) {
  if (rankStatus_.stopped()) return;
  startedAt_ = timeSinceBoot();
  try {
    std::string introductions;
    std::string encodedTraits;
    std::string map;
    for (FieldReader reader(gathered); !reader.rest().empty();) {
      introductions += reader.text();
      encodedTraits += reader.text();
      map += reader.text();
    }
    const std::vector<NodeTraits> traits = NodeTraits::decode(encodedTraits, plan_.nodes.size());
    machine_.transports = Transports(traits, plan_.self, plan_.tune);
    namespaces_.beforeFirst([this, library = commonPmixLibrary(traits, plan_.self)] {
      pmix::startServer(loop_, plan_, library, namespaces_.handlers());
      idleCallers_.emplace(loop_, pmix::port());
    });
    if (pmi_) namespaces_.add(plan_, partsOfRanks(plan_, traits), {}, rankEvents());
    const Rendezvous rendezvous = rendezvousOf(plan_, introductions);
    if (!plan_.standsForSingleJob) addGangVariables(plan_, rendezvous);
    std::set<std::string> elsewhere;
    for (const auto& [path, writer] : rendezvous.writers) elsewhere.insert(path);
    routes_.start(rendezvous);
    output_.start(elsewhere,
                  std::clamp(writersBacklogBytes / plan_.nodes.size(), minOutputWindow, maxOutputWindow));
    ranks_.start(machine_, pmi_ ? &*pmi_ : nullptr, scratchNote(plan_) + mapText(map));
    steps_->start(traits, rendezvous.address);
    started_ = true;
    watcher_.start();
    for (const auto& [from, message] : std::exchange(earlyMessages_, {})) deliver(from, message);
  } catch (const Error& failure) {
    return fail({HoldCode::cannotStart, 0, failure.what()});
  }
  // Otherwise the negotiator would take this node for one that was stopped, if it ends before the first.
  if (plan_.batch && plan_.self != 0)
    rankStatus_.ended({plan_.ranks.front().rank, Exit::Kind::exited, 0, unixMicrosecondsNow()});
  rankStatus_.advance(Phase::running);
  report();
  meetIfDone();
}

void Gang::fail(Fault fault) {
  rankStatus_.fail(std::move(fault));
  report();
  stop(Duration{});
}

void Gang::blame(std::uint32_t rank, Exit::Kind kind, int code) {
  rankStatus_.ended({rank, kind, code, unixMicrosecondsNow()});
  report();
  watcher_.rankFailed();
}

void Gang::stop(Duration grace, int signal) {
  const Duration deadline = timeSinceBoot() + grace;
  if (stopBy_ && stopBy_ <= deadline) return;
  stopBy_ = deadline;
  if (stage_ != Stage::serving) return awaitOutput();
  watcher_.stopping();
  graceTimer_.after(grace, [this] { end(); });
  if (rankStatus_.stopped()) return;
  rankStatus_.stop();
  if (!launched_) return;
  steps_->stop();
  launched_->stop(signal != 0 ? signal : plan_.killSignal);
}

void Gang::reap() {
  // Behind what libpmix's thread has posted, so that a rank's MPI_Finalize is known before its exit.
  while (const auto child = reapChild()) loop_.post([this, child] { account(*child); });
}

void Gang::account(const Reaped& child) {
  const auto rank = ranks_.reaped(child.pid);
  const bool counted = rank || entrance_->reaped(child.pid, child.exit);
  // Orphans and steps may have run one after another, so their peaks do not add up.
  rankStatus_.charge({child.usage.userCpu, child.usage.systemCpu, counted ? child.usage.peakMemory : MiB{}});
  auto fault = starter_.faultOf(child.pid);
  if (rank) {
    rankStatus_.setRunTime(timeSinceBoot() - *startedAt_);
    if (fault) fail(std::move(*fault));
    Exit exit = child.exit;
    exit.rank = *rank;
    rankStatus_.ended(exit);
    report();
    if (!exit.clean()) watcher_.rankFailed();
    meetIfDone();
  } else if (steps_) {
    steps_->reaped(child, fault);
  }
  endIfOver();
}

void Gang::meetIfDone() {
  if (ranks_.anyAlive() || spawns_.anyRunning() || rankStatus_.stopped() || std::exchange(doneHere_, true))
    return;
  fences_.enter("end", allNodes(plan_), "", [this](const std::string& /*all*/) { allExited_ = true; });
}

void Gang::endIfOver() {
  if (stage_ != Stage::serving) return;
  if (rankStatus_.stopped() && entrance_ && !ranks_.anyAlive()) entrance_->close();
  const bool awaited = launched_ && (spawns_.anyRunning() || !steps_->settled() || !launched_->settled());
  const bool over = rankStatus_.stopped() ? !ranks_.anyAlive() && !awaited && childrenOf(::getpid()).empty()
                                          : allExited_ && peers_.settled();
  if (over) end();
}

void Gang::end() {
  if (stage_ != Stage::serving) return;
  stage_ = Stage::writingLastOutput;
  if (ranks_.anyAlive()) rankStatus_.setRunTime(timeSinceBoot() - *startedAt_);
  watcher_.finish(allExited_ && !reported_.firstFailure);
  if (startedAt_ && !ranks_.anyAlive()) rankStatus_.allExited();
  rankStatus_.stop();
  if (entrance_) entrance_->close();
  rankStatus_.charge(killDescendants());
  if (steps_) {
    rankStatus_.charge({.peakMemory = steps_->peakMemory()});
    rankStatus_.setSteps(steps_->records());
  }
  if (client_) client_->endpoint().flush();
  output_.drain();
  awaitOutput();
}

// Unless the gang is being stopped, its output may take as long as it needs.
void Gang::awaitOutput() {
  if (!stopBy_ || stage_ == Stage::left) return;
  graceTimer_.after(std::max(*stopBy_ - timeSinceBoot(), Duration{}) + outputTimeout, [this] {
    // Only a gang without MPI is stopped when it has succeeded. Any other has failed, or will run again.
    const Progress status = rankStatus_.status();
    if (client_ && !status.firstFailure) failIfUndelivered();
    if (const std::string file = output_.latestFile();
        !file.empty() && !plan_.attached && !status.mpi && status.firstUnconnected) {
      rankStatus_.fail(
          {HoldCode::outputTransfer, ETIMEDOUT,
           fmt::format("the output file {} did not take the last lines within jobs.kill_grace; see "
                       "whether its disk hangs",
                       file)});
    }
    leave();
  });
}

void Gang::watchRoutes() {
  routeTimer_.after(repeatInterval, [this] {
    routes_.tick(stopBy_ && timeSinceBoot() >= *stopBy_ ? lastRouteTimeout : routeTimeout);
    watchRoutes();
  });
}

void Gang::leave() {
  routeTimer_.cancel();
  stage_ = Stage::left;
  graceTimer_.cancel();
  rankStatus_.advance(Phase::ended);
  report();
  agent_.whenSent([this] { loop_.stop(); });
}

void Gang::report() {
  Progress status = rankStatus_.status();
  status.watch = watcher_.report();
  if (std::exchange(reported_, status) != status) agent_.send(encodeStatus(status));
}

void Gang::post(NodeIndex to, Topic topic, std::string_view message) {
  std::string whole = fields(topic).append(message);
  if (to == plan_.self) {
    return loop_.post([this, whole = std::move(whole)] {
      deliver(plan_.self, whole);
      endIfOver();
    });
  }
  if (whole.size() + 64 > maxReportBytes) {
    return fail({HoldCode::outOfResources, 0,
                 fmt::format("the ranks exchange more than the {} MiB that one fence carries; set "
                             "OMPI_MCA_pmix_base_collect_data=0",
                             maxReportBytes >> 20)});
  }
  peers_.post(to, whole);
  repeatLater();
}

void Gang::repeatLater() {
  if (peers_.settled() || std::exchange(repeating_, true)) return;
  repeatTimer_.after(repeatInterval, [this] {
    repeating_ = false;
    if (agent_.unsent() == 0) peers_.repeat();
    checkPeers();
    repeatLater();
  });
}

// Counted in repeats, so that time for which this node itself stood still is not held against a peer.
void Gang::checkPeers() {
  const auto peer = peers_.silentFor(plan_.timeout / repeatInterval);
  if (!peer || rankStatus_.stopped()) return;
  fail(
      {HoldCode::outOfResources, EHOSTUNREACH,
       fmt::format("node {} has had no answer from node {} for {}; see that each can reach the other's agent "
                   "(agent.log says what fails), and release the job",
                   plan_.nodes.at(plan_.self), plan_.nodes.at(*peer), formatDuration(plan_.timeout))});
}

void Gang::deliver(NodeIndex from, std::string_view message) {
  FieldReader reader(message);
  const auto topic = reader.number<Topic>();
  if (topic == Topic::fence) {
    fences_.receive(reader.rest());
  } else if (topic == Topic::output) {
    routes_.receive(from, reader.rest());
  } else if (topic == Topic::launched) {
    if (launched_) launched_->receive(from, reader.rest());
  } else if (topic == Topic::names) {
    names_.receive(from, reader.rest());
  } else if (!started_) {
    earlyMessages_.emplace_back(from, message);
  } else if (topic == Topic::steps) {
    if (stage_ == Stage::serving) steps_->receive(from, reader.rest());
  } else if (topic == Topic::watch) {
    if (stage_ == Stage::serving) watcher_.receive(from, reader.rest());
  } else if (topic == Topic::namespaces) {
    namespaces_.receive(from, reader.rest());
  }
}

}  // namespace gangway::mpi
