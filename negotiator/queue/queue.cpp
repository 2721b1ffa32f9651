#include "negotiator/queue/queue.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/classad/budget.hpp"
#include "core/model/local_universe.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/lost_hardware.hpp"

namespace gangway {
namespace {

// While an idle pool fills, the loop gets a turn after so many, and their orders leave without waiting for
// the rest.
constexpr std::size_t slotsInOnePass = 200;
// What one user's expressions may take of a pass (classad::WorkMeter).
constexpr std::size_t policySliceWork = 1'000'000;
// That of a job with some 200 kB of attributes.
constexpr std::size_t workOfLargeStart = 50'000;

// Standing changes with every job, and is too large to store with each. A crash forgets this much of it.
Duration policySavePause(std::size_t bytes) {
  constexpr std::size_t bytesPerSecond = 20'000;
  return std::chrono::seconds(1 + bytes / bytesPerSecond);
}

std::uint64_t millisecondsOf(Time time) {
  return static_cast<std::uint64_t>(unixMilliseconds(time));
}

// Agents reject an epoch below one that they have followed, so a new store must begin above any it replaces.
Counters succeeding(Counters counters, Time now) {
  counters.epoch = counters.epoch == 0 ? millisecondsOf(now) : counters.epoch + 1;
  return counters;
}

// A large pool's nodes come and go in crowds, which share a pass: 10 ms for each 1,000 nodes.
Duration pauseAfterNodeChange(const NodeTable& nodeTable) {
  return Duration(std::ssize(nodeTable.nodes()) / 100);
}

}  // namespace

Queue::Queue(const PoolConfig& config, const Stored& stored, Time now)
    : counters_(succeeding(stored.counters, now)),
      storedCounters_(stored.counters),
      attemptNumbers_(stored.facts),
      leaseLengthened_(config.jobLease > stored.counters.lease),
      policy_(config, policySliceWork),
      table_(stored.spans),
      nodeTable_(stored.nodes, config.jobLease, stored.counters.lease, now),
      intake_(stored.receipts, counters_, policy_),
      hosts_(nodeTable_, orders_),
      events_(stored.events, counters_, hosts_),
      dispatcher_(nodeTable_, orders_,
                  {counters_.epoch, config.killGrace,
                   [this](const std::string& node) { return policy_.nodeAd(node); },
                   [this](AttemptId attempt) { return lifeCycle_.awaitsOutputs(attempt); }, config.watch,
                   [this](const std::string& agent) { return hosts_.linkOf(agent); }}),
      lifeCycle_({table_, policy_, dispatcher_, events_, nodeTable_}, config.killGrace, stored),
      dependencies_(table_, lifeCycle_, stored.facts),
      sharing_({table_, nodeTable_, hosts_, lifeCycle_.eligibility(), policy_, welcomes_}),
      audit_(nodeTable_, dispatcher_, orders_, millisecondsOf(now) * 1000),
      badNodes_({table_, nodeTable_, policy_, decisions_}, stored.facts),
      recovery_({table_, dispatcher_, attemptNumbers_, lifeCycle_, events_, hosts_, orders_}, stored.facts,
                now) {
  if (counters_.lastEvent == 0) {
    // A submit host skips the numbers that it has seen, also if they came from a store that has been
    // replaced.
    counters_.lastEvent = counters_.loggedEvent = millisecondsOf(now) * 1000;
  }
  if (stored.policy) policy_.restore(*stored.policy, now);
  for (const NodeRecord& node : stored.nodes) policy_.nodeUp(node.offer, now);
  followTransitions();
  lifeCycle_.resume(now);
  for (const NodeRecord& node : stored.nodes) policy_.nodeDown(node.offer.name, now);
  if (stored.facts.contains(restoredFact)) {
    restoreBarrier_.emplace(config.jobLease);
    pauseStarts(true);
  }
}

Submitted Queue::submit(Cluster cluster, const Caller& caller, const std::string& token, Time now) {
  if (const Receipt* earlier = intake_.receipt(caller.user, token)) return {earlier->cluster, earlier->jobs};
  applySiteRules(cluster, caller);
  Intake::Accepted accepted = intake_.accept(std::move(cluster), caller, token, now);
  mustNotThrow([&] {
    lifeCycle_.submit(accepted.cluster, accepted.onHold, now);
    if (const auto first = table_.find({accepted.cluster->id, 0}))
      lifeCycle_.charge(first->range.front(), now, [&] { sharing_.submitted(*first, now); });
  });
  return {accepted.cluster->id, accepted.cluster->jobs(), std::move(accepted.warnings)};
}

std::optional<std::string> Queue::change(const Span& jobs, const JobChange& change, Time now) {
  auto objection =
      change.objection(jobs, table_.clusters().at(jobs.range.cluster).owner, policy_.config(), now);
  if (!objection) mustNotThrow([&] { change.apply(lifeCycle_, jobs, now); });
  return objection;
}

Policy& Queue::changePolicy() {
  nextPass_ = nextPolicySave_ = nextDrainReview_ = Time{};
  return policy_;
}

void Queue::pauseStarts(bool paused) {
  startsPaused_ = paused;
  dispatcher_.pauseThaws(paused);
  nextPass_ = Time{};
}

void Queue::join(const wire::Hello& hello, LinkId link, Time now) {
  if (hello.offer && hello.offer->name != hello.name)
    throw Error(
        fmt::format(R"(agent "{}" offers the node "{}"; give both one name)", hello.name, hello.offer->name));
  // A network may deliver it long after its agent gave up on the link. What the node has been given since is
  // missing from it, and would be taken for lost while it runs.
  if (link < newestLinks_[hello.name]) throw Error("a newer connection has overtaken this one");
  newestLinks_[hello.name] = link;
  // This refuses a bad offer, and is the last thing that may.
  if (hello.offer) policy_.nodeUp(*hello.offer, now);
  mustNotThrow([&] { welcome(hello, link, now); });
}

void Queue::welcome(const wire::Hello& hello, LinkId link, Time now) {
  if (hello.offer) health(hello.name, hello.unhealthyReason, now);
  const LeaseTerms& terms = nodeTable_.terms();
  welcomes_.push_back(
      {link, wire::Welcome{counters_.epoch, terms.granted(), terms.heartbeat(nodeTable_.nodes().size())}});
  if (!hello.offer) return joinSubmitHost(hello, link, now);
  hosts_.introduce(link);
  if (const auto known = nodeTable_.nodes().find(hello.name); known != nodeTable_.nodes().end()) {
    if (auto decision = reviewHardware(known->second.record, *hello.offer, policy_, now)) {
      decisions_.push_back(*std::move(decision));
      changePolicy();
    }
  }
  nodeTable_.join(hello, link, now);
  sharing_.joined(hello.name, now);
  for (const Progress& progress : hello.attempts) hearFindings(hello.name, progress, now);
  recovery_.nodeJoined(hello, link, restoreBarrier_.has_value(), now);
  dispatcher_.reconcile(hello, now);
  finishEnded(now);
  nextPass_ = earliest({nextPass_, now + pauseAfterNodeChange(nodeTable_)});
}

void Queue::report(const std::string& node, const Progress& progress, Time now) {
  mustNotThrow([&] {
    if (isNodeFault(progress.fault)) sharing_.doubt(node, now);
    hearFindings(node, progress, now);
    dispatcher_.report(node, progress, now);
    finishEnded(now);
  });
}

void Queue::health(const std::string& node, const std::string& unhealthyReason, Time now) {
  constexpr std::size_t longestReason = 2000;
  if (!policy_.setUnhealthyReason(node, unhealthyReason.substr(0, longestReason), now)) return;
  decisions_.push_back(unhealthyReason.empty() ? fmt::format("node {} is healthy", node)
                                               : fmt::format("node {} is unhealthy: {}", node,
                                                             unhealthyReason.substr(0, longestReason)));
  nextPass_ = now;
}

bool Queue::clearUnhealthyReason(const std::string& node, Time now) {
  const auto known = nodeTable_.nodes().find(node);
  // An absent node says how it is when it comes back.
  if (known == nodeTable_.nodes().end() || !known->second.link || !policy_.setUnhealthyReason(node, "", now))
    return false;
  nextPass_ = now;
  orders_.push_back({*known->second.link, wire::Resume{}});
  return true;
}

void Queue::leaving(const std::string& node, Time now) {
  policy_.nodeDown(node, now);
  nextPass_ = earliest({nextPass_, now + pauseAfterNodeChange(nodeTable_)});
}

void Queue::disconnect(const std::string& agent, Time now) {
  mustNotThrow([&] {
    sharing_.disconnected(agent, now);
    if (hosts_.leave(agent)) return lifeCycle_.setSubmitHostPresent(agent, false, now);
    // A node that fell silent may have been forgotten before its connection was closed.
    if (nodeTable_.nodes().contains(agent)) nodeTable_.disconnect(agent);
    leaving(agent, now);
  });
}

void Queue::finishEnded(Time now) {
  for (const AttemptEnd& end : dispatcher_.takeEnded()) {
    const Span job = table_.find(end.job).value();
    lifeCycle_.charge(end.job, now, [&] { lifeCycle_.finish(end, now); });
    badNodes_.observe(job, end, now);
  }
}

void Queue::advance(Time now) {
  mustNotThrow([&] { doWhatIsDue(now); });
}

void Queue::doWhatIsDue(Time now) {
  largeStartWork_.clear();
  // A node falls silent before its lease runs out.
  while (const auto node = nodeTable_.nextSilent(now)) {
    silent_.push_back(*nodeTable_.at(*node).link);
    disconnect(*node, now);
  }
  for (const std::string& node : nodeTable_.takeExpired(now)) {
    dispatcher_.lose(node);
    finishEnded(now);
  }
  dispatcher_.loseOverdueOfStopped();
  finishEnded(now);
  recovery_.advance(now);
  forgetRetiredNodes(now);
  lifeCycle_.wake(now);
  badNodes_.wake(now);
  if (badNodes_.takeNews()) changePolicy();
  if (nextDrainReview_ && *nextDrainReview_ <= now) evictForDrains(now);
  advancedAt_ = now;
  advanceWorkflows(now);
  for (Sharing::Ready& ready : sharing_.advance(now)) start(std::move(ready), now);
  if (sharing_.takeNews()) nextPass_ = now;
  if (startsPaused_) return nextPass_.reset();
  if (lifeCycle_.takeNews() || (nextPass_ && *nextPass_ <= now)) pass(now);
}

void Queue::pass(Time now) {
  nextPass_.reset();
  Decisions decisions = policy_.pass(now, slotsInOnePass);
  nextPass_ = decisions.nextPass;
  for (Match& match : decisions.matches) {
    const Span job = table_.find(match.job).value();
    std::optional<Sharing::Ready> ready;
    if (job.state->waits()) {
      lifeCycle_.charge(match.job, now,
                        [&] { ready = sharing_.decide(job, std::move(match.placement), now); });
    } else {
      // An earlier match of this pass has shown its cluster to be too costly.
      policy_.finished(match.job, false, now);
    }
    if (ready) start(*std::move(ready), now);
  }
  // After the starts, since a pass may evict a job that it has just matched.
  for (const Eviction& eviction : decisions.evictions) {
    if (sharing_.withdraw(eviction.job, now)) continue;
    lifeCycle_.evict(table_.find(eviction.job).value(), eviction, now);
  }
  for (const auto& [cluster, cost] : decisions.tooCostly) lifeCycle_.holdTooCostly(cluster, cost, now);
  // Starts can let more jobs through the eligibility check.
  if (lifeCycle_.takeNews()) nextPass_ = now;
  if (sharing_.takeNews()) nextPass_ = now;
  if (!nextPolicySave_) nextPolicySave_ = now + policySavePause(policyBytes_);
  std::ranges::move(decisions.log, std::back_inserter(decisions_));
}

void Queue::start(Sharing::Ready ready, Time now) {
  const JobId id = ready.job.range.front();
  // Its cluster may have been held for its cost since.
  if (table_.find(id).value().state != ready.job.state) return policy_.finished(id, false, now);
  const std::string& owner = table_.clusters().at(id.cluster).owner;
  if (const auto done = largeStartWork_.find(owner);
      done != largeStartWork_.end() && done->second >= policySliceWork) {
    const Span& job = ready.job;
    policy_.unmatch({job.cluster, job.range, job.state->changes}, lifeCycle_.eligibility().waitsSince(job),
                    now);
    nextPass_ = now;
    return;
  }
  const classad::WorkMeter meter;
  Attempt& attempt = ready.attempt;
  attempt.number = attemptNumbers_.next(ready.job);
  attempt.matched = now;
  const Policy::Holding held = policy_.heldBy(id);
  if (const Grant own = Grant::of(attempt.placement);
      held.cpus > own.cpus || held.gpus > own.gpus || held.memory > own.memory)
    attempt.wholeNodes = Grant{held.cpus, held.gpus, held.memory};
  for (const Slot& slot : attempt.placement)
    attempt.incarnations[slot.node] = nodeTable_.at(slot.node).incarnation;
  // An incarnation is random, so this differs from that of any other pool on the same host.
  attempt.nonce = attempt.incarnations.begin()->second ^ millisecondsOf(now);
  lifeCycle_.charge(id, now, [&] { lifeCycle_.start(ready.job, std::move(attempt), now); });
  if (anyDrainDeadline_) nextDrainReview_ = earliest({nextDrainReview_, now + std::chrono::seconds(1)});
  if (meter.work() > workOfLargeStart) largeStartWork_[owner] += meter.work();
}

std::optional<Time> Queue::nextWake() const {
  if (workflowsHaveWork()) return advancedAt_;
  return earliest({nextPass_, lifeCycle_.nextWake(), sharing_.nextWake(), badNodes_.nextWake(),
                   nextDrainReview_, nodeTable_.nextExpiry(), recovery_.awaitsLogsUntil()});
}

std::vector<AgentOrder> Queue::takeWelcomes(bool alone) {
  if (batches_ < 2 && (!alone || leaseLengthened_)) return {};
  return std::exchange(welcomes_, {});
}

std::optional<Time> Queue::nextSave() const {
  return earliest({nextPolicySave_, restoreBarrier_ ? restoreBarrier_->nextDeadline() : std::nullopt});
}

Effects Queue::takeEffects(Time now) {
  return mustNotThrow([&] { return gatherEffects(now); });
}

Effects Queue::gatherEffects(Time now) {
  ++batches_;
  counters_.lease = nodeTable_.longestLease(now);
  events_.sendKeptBack();
  orders_.insert(orders_.begin(), welcomes_.begin(), welcomes_.end());
  welcomes_.clear();
  Effects effects{.orders = std::exchange(orders_, {}), .decisions = std::exchange(decisions_, {})};
  if (restoreBarrier_ && restoreBarrier_->settles(nodeTable_, effects.orders, now) &&
      !recovery_.awaitsLogsUntil()) {
    restoreBarrier_.reset();
    effects.changes.facts[restoredFact] = std::nullopt;
    pauseStarts(false);
  }
  recovery_.takeChanges(effects.changes);
  intake_.takeChanges(effects.changes);
  table_.takeChanges(effects.changes);
  lifeCycle_.takeChanges(effects.changes);
  dependencies_.takeChanges(effects.changes);
  badNodes_.takeChanges(effects.changes);
  nodeTable_.takeChanges(effects.changes);
  events_.takeChanges(effects.changes);
  if (batches_ == 1 || !effects.changes.nodes.empty() || !effects.changes.forgottenNodes.empty()) {
    const Policy::Holding all = policy_.capacity();
    effects.changes.capacity = PoolCapacity{now, all.cpus, all.gpus};
  }
  // Neither a reserved id nor an acknowledged event is worth a commit of its own.
  const bool saveDue = nextPolicySave_ && *nextPolicySave_ <= now;
  if (counters_ != storedCounters_ &&
      (!effects.changes.empty() || saveDue || counters_.epoch != storedCounters_.epoch)) {
    effects.changes.counters = storedCounters_ = counters_;
  }
  if (saveDue) {
    effects.changes.policy = policy_.save(now);
    policyBytes_ = effects.changes.policy->size();
    nextPolicySave_.reset();
  }
  return effects;
}

LiveFacts Queue::liveFacts(const Span& jobs, Time now) const {
  if (!jobs.state->placed) return {};
  const JobId id = jobs.range.front();
  const bool awaitsOrder = !dispatcher_.started(id) || dispatcher_.decided(id);
  return {!dispatcher_.confirmed(id) || !dispatcher_.vouchedFor(id, now) || (storeStalls_ && awaitsOrder),
          dispatcher_.usage(id, now)};
}

std::vector<Ineligibility> Queue::whyKeptBack(const Span& job, Time now) const {
  using Kind = Ineligibility::Kind;
  const JobState& state = *job.state;
  std::vector<Ineligibility> reasons;
  if (state.status != JobStatus::idle && state.status != JobStatus::held) return reasons;
  if (state.status == JobStatus::held) reasons.push_back({Kind::held, "it is held: " + whyNotRunning(state)});
  if (state.placed) reasons.push_back({Kind::stopping, "its last attempt is still being stopped"});
  if (startsPaused_) {
    reasons.push_back({Kind::restore,
                       "the store was restored, and no job starts until every node is back or has been away "
                       "for a job lease, and the event logs have been read"});
  }
  if (auto why = sharing_.whyKeptBack(job.range.front())) reasons.push_back(*std::move(why));
  if (auto why = dependencies_.whyKeptBack(job)) reasons.push_back(*std::move(why));
  std::ranges::move(lifeCycle_.eligibility().whyKeptBack(job, now), std::back_inserter(reasons));
  if (reasons.empty() && isLocal(*job.cluster)) {
    reasons.push_back(
        {Kind::localLimit, fmt::format("its submit host {} runs up to {} such jobs of one user at once",
                                       job.cluster->origin.agent, LocalStarts::mostRunning)});
  }
  return reasons;
}

}  // namespace gangway
