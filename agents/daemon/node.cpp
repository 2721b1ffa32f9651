#include "agents/daemon/node.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "agents/daemon/attempt_owner.hpp"
#include "agents/sandbox/confinement.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/overloaded.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::agent {
namespace {

using namespace std::chrono_literals;

// How long a node that shuts down waits for the negotiator to record its jobs' ends.
constexpr Duration reportTimeout = 2s;
// How long it waits beyond the grace for their output and for processes that will not die.
constexpr Duration endTimeout = 10s;
// How long a node that is shutting down has to put away the outputs that it could not deliver. It is part of
// endTimeout.
constexpr Duration postponeTimeout = 3s;

}  // namespace

Node::Node(Loop& loop, const Options& options, Membership& membership, Discovery survey, Staging staging,
           std::function<void(Accepted)> passInputsOn, Readiness& readiness)
    : loop_(loop),
      readiness_(readiness),
      membership_(membership),
      ownThreads_(options.bindCpus),
      found_(std::move(survey.offer)),
      site_(std::move(survey.site)),
      attempts_(timeSinceBoot),
      health_(loop, site_, options.host.health,
              [this] { negotiator_.send(wire::Health{health_.unhealthyReason()}); }),
      scratch_(loop, site_,
               {.onCulprit =
                    [this](AttemptId id, const Fault& fault) {
                      attempts_.fail(id, fault);
                      act();
                    },
                .onFull = [this] { health_.setDiskFull(); }}),
      sandboxes_(loop, site_, std::move(staging)),
      loader_(loop, [this](AttemptId id, std::uint32_t rank) { return sandboxes_.processOfRank(id, rank); }),
      keeper_(
          loop, options, options.host.isolation.cgroups.value_or(!site_.pretend),
          {[this](keeper::Report report) { fromKeeper(std::move(report)); },
           [this](bool heard) { keeperLost(heard); }, [this](const std::string& reason) { giveUp(reason); }}),
      negotiator_(loop, membership, readiness, negotiatorHandlers()),
      desk_(loop, site_, attempts_, negotiator_, sandboxes_.staging()),
      pathProber_(loop, site_.directory, site_.owners,
                  [this](const wire::Seen& seen) { negotiator_.send(seen); }),
      meter_(
          loop, site_.directory, [this] { keeper_.send(keeper::ListLeaders{}); },
          [this](AttemptId id, const Usage& usage) {
            attempts_.measured(id, usage);
            act();
          }),
      jobRelay_(loop, jobRelayHandlers()),
      jobQuestions_(loop, jobRelayHandlers(),
                    [this](const wire::Answer& answer) { negotiator_.send(answer); }),
      passInputsOn_(std::move(passInputsOn)),
      keeperRetry_(loop),
      timeout_(loop) {
  sandboxes_.staging().whenWaiting(
      [this](AttemptId attempt) { negotiator_.send(wire::Delivering{attempt}); });
  keeper_.open();
}

NegotiatorLink::Handlers Node::negotiatorHandlers() {
  return {.onSettings = [this] { reconfigure(); },
          .hello =
              [this] {
                return wire::Hello{site_.node,   offer_,          membership_.address(),
                                   incarnation_, attempts_.all(), health_.unhealthyReason()};
              },
          .onLease =
              [this](Duration until) {
                attempts_.leased(until);
                act();
              },
          .onWelcome =
              [this] {
                site_.lease = negotiator_.leaseLength();
                if (shutdown_ != Shutdown::no) negotiator_.send(wire::Leaving{});
              },
          .onMessage = [this](wire::ToAgent message) { fromNegotiator(std::move(message)); },
          .onLoss =
              [this] {
                desk_.negotiatorLost();
                pathProber_.negotiatorLost();
                jobQuestions_.negotiatorLost();
                continueShutdown();
              },
          .onHeartbeat =
              [this] {
                attempts_.heartbeat(site_.lease);
                act();
              }};
}

void Node::reconfigure() {
  const wire::Settings& settings = membership_.settings();
  if (settings.countThreads != found_.countThreads || settings.tuneMpi != site_.tuneMpi) {
    // Running jobs hold CPUs by number, and other threads read the site on their behalf.
    if (attempts_.empty()) {
      found_.countThreads = settings.countThreads;
      site_.topology = readTopology(found_.topology, settings.countThreads);
      site_.threadsOfCpu = bindingsOf(site_.topology, ownThreads_);
      site_.tuneMpi = settings.tuneMpi;
    } else {
      logWarning("count_threads and tune change only on an idle node; drain this one, and reload again");
    }
  }
  const NodeOffer before = std::exchange(offer_, withSettings(found_, settings));
  const auto told = [](const NodeOffer& offer) {
    return std::tie(offer.countThreads, offer.resources, offer.attributes);
  };
  if (negotiator_.greeted() && told(before) != told(offer_)) negotiator_.reconnect();
}

void Node::giveUp(const std::string& reason) {
  logWarning("{}", reason);
  // A node that has once joined has jobs to answer for, and keeps trying.
  if (!readiness_.pending()) return;
  readiness_.fail(reason);
  loop_.stop();
}

void Node::fromNegotiator(wire::ToAgent message) {
  std::visit(
      Overloaded{[this](wire::Start& start) { attempts_.start(std::move(start)); },
                 [this](wire::Go& go) { attempts_.go(go.attempt); },
                 [this](wire::Thaw& thaw) { attempts_.thaw(thaw.attempt); },
                 [this](wire::Stop& stop) { attempts_.stop(stop); },
                 [this](wire::Recount& recount) { attempts_.recount(recount); },
                 [this](wire::Dispose& verdict) { attempts_.dispose(verdict.attempt, verdict.disposal); },
                 [this](wire::Forget& forget) { attempts_.forget(forget.attempt); },
                 [this](wire::Look& look) { pathProber_.answer(std::move(look)); },
                 [this](wire::OwnerQuery& query) {
                   negotiator_.send(whoseIs(query.attempt, attempts_.orderOf(query.attempt)));
                 },
                 [this](wire::InspectQuery& query) { jobQuestions_.ask(query); },
                 [this](wire::Resume&) { health_.resume(); },
                 [this](wire::AuditQuery& auditQuery) { attempts_.count(auditQuery.id); },
                 [this](wire::SubmitHosts& news) { sandboxes_.staging().locate(news); },
                 [this](wire::Answer& answer) { desk_.receive(answer); }, [](auto& /*forSubmitHosts*/) {}},
      message);
  act();
}

void Node::fromKeeper(keeper::Report report) {
  std::visit(Overloaded{[this](const keeper::Inventory& inventory) { adopt(inventory); },
                        [this](const keeper::Record& record) { update(record); },
                        [this](const keeper::AuditAnswer& counted) { count(counted); },
                        [this](const keeper::Unkillable& left) { health_.setUnkillable(left.reason); },
                        [this](const keeper::Relay& relay) { post(relay); },
                        [this](keeper::Leaders& leaders) { meter_.measure(leaders); }},
             report);
  act();
}

void Node::update(const keeper::Record& record) {
  scratch_.review(record, [this](const keeper::Record& reviewed) {
    loader_.review(reviewed, [this](const keeper::Record& checked) {
      attempts_.update(checked);
      act();
    });
  });
}

// It must not overtake the record of an attempt that it no longer counts.
void Node::count(const keeper::AuditAnswer& counted) {
  scratch_.afterReviews([this, counted] {
    keeper::AuditAnswer answer = counted;
    answer.running.insert(answer.running.end(), loader_.pending().begin(), loader_.pending().end());
    attempts_.counted(answer);
    act();
  });
}

void Node::adopt(const keeper::Inventory& inventory) {
  logInfo("the keeper holds {} attempts", inventory.records.size());
  incarnation_ = inventory.incarnation;
  keeperFailures_ = 0;
  site_.guardsGpus = inventory.isolation.devices && !site_.gpuDevices.empty();
  describeIsolation(found_.attributes, site_, inventory.isolation);
  health_.setUnkillable(inventory.unkillable.reason);
  attempts_.adopt(inventory);
  for (const Progress& end : sandboxes_.undelivered()) attempts_.recover(end);
  std::vector<AttemptId> kept;
  for (const Progress& progress : attempts_.all()) {
    const bool checkpointed = progress.delivery.disposal == Disposal::checkpoint;
    if (checkpointed) sandboxes_.retain(progress.attempt);
    if (progress.phase != Progress::Phase::ended || progress.delivery.fault || checkpointed)
      kept.push_back(progress.attempt);
    if (const wire::Start* order = attempts_.running(progress.attempt)) {
      scratch_.watch(*order);
      sandboxes_.adopt(std::make_shared<const wire::Start>(*order));
    }
  }
  sandboxes_.removeAllBut(std::move(kept));
  // Not before now, or a message for a gang that runs would be sent back.
  if (!peerRelay_) {
    const auto gangOf = [this](AttemptId attempt) {
      const wire::Start* order = attempts_.running(attempt);
      return order != nullptr && order->gang ? &*order->gang : nullptr;
    };
    const auto deliver = [this](AttemptId attempt, const mpi::SpawnOrder& order) {
      keeper_.send(keeper::Relay{attempt, mpi::encodeOrder(order)});
    };
    peerRelay_.emplace(
        loop_, membership_.listen(), membership_.credentials(),
        PeerRelay::Handlers{gangOf, deliver, std::bind_front(&RosterRelay::receive, &rosters_),
                            std::bind_front(&relay::JobRelay::accept, &jobRelay_), passInputsOn_});
  }
  meter_.wake();
  negotiator_.open();
}

void Node::keeperLost(bool heard) {
  if (shutdown_ != Shutdown::no) return loop_.stop();
  attempts_.keeperAway();
  // The next Hello will name the next keeper's incarnation.
  negotiator_.close();
  desk_.negotiatorLost();
  pathProber_.negotiatorLost();
  if (heard) {
    if (!keeper_.retiring()) logWarning("the keeper has gone; its jobs are ended, and a new one is started");
    return reopenKeeper();
  }
  if (++keeperFailures_ >= 5) giveUp("the keeper does not start; see " + site_.directory + "/keeper.log");
  keeperRetry_.after(std::min(keeperFailures_, 100) * 20ms, [this] { reopenKeeper(); });
}

void Node::replaceKeeperIfIdle() {
  if (!keeper_.outdated() || !attempts_.empty() || shutdown_ != Shutdown::no) return;
  logInfo("replacing the keeper");
  negotiator_.close();
  keeper_.retire(incarnation_);
}

void Node::reopenKeeper() {
  try {
    keeper_.open();
  } catch (const Error& failure) {
    logWarning("{}", failure.what());
    keeperLost(false);
  }
}

void Node::post(const keeper::Relay& relay) {
  const wire::Start* order = attempts_.running(relay.attempt);
  if (order == nullptr || !order->gang) return;
  try {
    mpi::PeerMessage peerMessage = mpi::decodePeerMessage(relay.frame);
    const wire::Gang& gang = *order->gang;
    peerRelay_->send(gang.nodes.at(peerMessage.peer),
                     {relay.attempt, gang.self, peerMessage.peer, std::move(peerMessage.bytes)});
  } catch (const std::exception& failure) {
    logWarning("dropped a peer message of {}: {}", relay.attempt.text(), failure.what());
  }
}

void Node::act() {
  // An effect may finish at once and come back here; its own effects wait their turn.
  if (std::exchange(acting_, true)) return;
  for (auto effects = attempts_.takeEffects(); !effects.empty(); effects = attempts_.takeEffects()) {
    for (Effect& effect : effects) {
      try {
        carryOut(std::move(effect));
      } catch (const std::exception& failure) {
        logWarning("{}", failure.what());
      }
    }
  }
  acting_ = false;
  replaceKeeperIfIdle();
  continueShutdown();
}

void Node::carryOut(Effect effect) {
  std::visit(Overloaded{[this](Progress& progress) { negotiator_.send(std::move(progress)); },
                        [this](wire::AuditAnswer& counted) { negotiator_.send(std::move(counted)); },
                        [this](keeper::KeeperOrder& order) { keeper_.send(order); },
                        [this](Prepare& wanted) { complete(wanted.order); },
                        [this](Abandon& abandon) {
                          rosters_.abandon(abandon.attempt);
                          pathProber_.abandon(abandon.attempt);
                          health_.abandon(abandon.attempt);
                          sandboxes_.abandon(abandon.attempt);
                        },
                        [this](Launch& launch) {
                          keeper::Launch order = sandboxes_.takeLaunch(launch.attempt);
                          order.countdown = launch.countdown;
                          order.age = launch.age;
                          order.frozenTime = launch.frozenTime;
                          keeper_.send(std::move(order));
                          meter_.wake();
                        },
                        [this](Exited& exited) { sandboxes_.exited(exited.order, exited.progress); },
                        [this](Discard& unwanted) { sandboxes_.discard(unwanted.attempt); },
                        [this](Finish& ending) { finish(ending); }},
             effect);
}

RosterRelay::Handlers Node::rosterHandlers() {
  return {
      .orderOf = [this](AttemptId attempt) { return attempts_.orderOf(attempt); },
      .send = [this](const wire::Peer& to, const RoutedMessage& message) { peerRelay_->send(to, message); },
      .timeout = [this] { return negotiator_.welcomed() ? std::optional(2 * site_.lease) : std::nullopt; }};
}

void Node::complete(const StartOrder& order) {
  rosters_.complete(order, [this](const StartOrder& whole, std::optional<Fault> fault) {
    attempts_.completed(whole);
    if (!fault) return prepare(whole);
    // Nothing has been asked of this node yet.
    health_.excuse(whole->attempt);
    attempts_.prepared(whole->attempt, std::move(fault));
    act();
  });
}

void Node::prepare(const StartOrder& order) {
  scratch_.watch(*order);
  const auto done = [this, id = order->attempt](std::optional<Fault> fault) {
    if (!fault) health_.prepared();
    attempts_.prepared(id, std::move(fault));
    act();
  };
  pathProber_.confirm(order->attempt, ownerOf(*order), order->mounts,
                      [this, order, done](std::optional<Fault> lost) {
                        if (lost) {
                          // The mount may be one user's own, so the node stays in service.
                          health_.excuse(order->attempt);
                          return done(std::move(lost));
                        }
                        health_.beforePreparing(*order, [this, order, done](std::optional<Fault> fault) {
                          fault ? done(std::move(fault)) : sandboxes_.prepare(order, done);
                        });
                      });
}

void Node::finish(const Finish& effect) {
  scratch_.forget(effect.progress.attempt);
  if (effect.progress.redelivery > 0) return stageOut(effect);
  // The epilog comes first: an agent that dies during it leaves the attempt unsettled, so its successor runs
  // it again.
  health_.afterEnding(*effect.order, effect.progress, effect.launched, [this, effect] { stageOut(effect); });
}

void Node::stageOut(Finish effect) {
  auto delivered = [this, progress = effect.progress](const Delivery& delivery) mutable {
    progress.delivery = delivery;
    keeper_.send(keeper::Settle{progress});
  };
  auto done = [this, id = effect.progress.attempt](const Delivery& delivery) {
    attempts_.finished(id, delivery);
    act();
  };
  sandboxes_.finish({std::move(effect.order), effect.launched, effect.disposal, effect.progress.age},
                    std::move(delivered), done);
}

void Node::shutDown(Duration grace) {
  if (shutdown_ != Shutdown::no) return;
  logInfo("shutting down");
  shutdown_ = Shutdown::stoppingJobs;
  negotiator_.send(wire::Leaving{});
  attempts_.leave(grace);
  timeout_.after(grace + endTimeout - postponeTimeout, [this] {
    timeout_.after(postponeTimeout, [this] { endKeeper(); });
    attempts_.postponeDeliveries();
    act();
  });
  act();
}

void Node::continueShutdown() {
  if (shutdown_ == Shutdown::stoppingJobs && attempts_.allEnded()) {
    shutdown_ = Shutdown::reporting;
    timeout_.after(reportTimeout, [this] { endKeeper(); });
  }
  if (shutdown_ == Shutdown::reporting && (attempts_.empty() || !negotiator_.welcomed())) endKeeper();
}

void Node::endKeeper() {
  shutdown_ = Shutdown::endingKeeper;
  if (!keeper_.isOpen()) return loop_.stop();
  keeper_.send(keeper::Quit{});
  timeout_.after(reportTimeout, [this] { loop_.stop(); });
}

}  // namespace gangway::agent
