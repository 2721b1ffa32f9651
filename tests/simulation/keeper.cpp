#include "tests/simulation/keeper.hpp"

#include <algorithm>
#include <utility>

#include "agents/keeper/watchdog.hpp"
#include "core/text/overloaded.hpp"

namespace gangway::simulation {

using Phase = Progress::Phase;

std::shared_ptr<KeeperConnection> Keeper::attach(End<keeper::Report> agent) {
  if (!process_.alive()) {
    process_.start();
    incarnation_ = world_.has(Bug::sameIncarnation) ? 1 : world_.dice.rankStatus();
  }
  auto connection = std::make_shared<KeeperConnection>(
      world_,
      End<keeper::KeeperOrder>{host_, &process_,
                               [this](keeper::KeeperOrder order) { obey(std::move(order)); }, [] {}},
      std::move(agent));
  // Not before all that the last agent ordered has arrived.
  process_.after(world_.weather == Weather::still ? 0ms : 5ms, [this, connection] {
    keeper::Inventory inventory{incarnation_};
    for (const auto& [id, job] : jobs_) inventory.records.push_back(current(job));
    connection->toClient(std::move(inventory));
  });
  return agent_ = connection;
}

void Keeper::crash() {
  for (auto& [id, job] : std::exchange(jobs_, {})) {
    if (job.running) world_.witness.ended(id, node_, std::nullopt);
  }
  process_.kill();
  lease_.reset();
  alarm_.reset();
  if (const auto agent = std::exchange(agent_, nullptr)) agent->closeServer();
}

void Keeper::freeze(Duration length) {
  if (!process_.awake()) return;
  if (!lease_) return process_.freeze(std::min(length, keeper::leaseOverrun));
  const Duration overdue = clock_.until(*lease_ + keeper::leaseOverrun, world_.now());
  const bool onlyStopped = world_.dice.percent(50);
  process_.freeze(onlyStopped ? std::min(length, overdue) : length);
  if (onlyStopped || overdue > length) return;
  world_.schedule.after(overdue, [this, life = process_.life()] {
    if (!process_.lives(life)) return;
    world_.note("the sweeper of {} kills its frozen keeper", node_);
    crash();
  });
}

void Keeper::obey(keeper::KeeperOrder order) {
  std::visit(Overloaded{[this](const keeper::Lease& lease) { renew(lease.until); },
                        [this](const keeper::Thaw& wanted) {
                          Job* job = live(wanted.attempt);
                          if (job != nullptr && (lease_ > now() || world_.has(Bug::thawWithoutLease)))
                            thaw(*job);
                        },
                        [this](keeper::Launch& wanted) { launch(std::move(wanted)); },
                        [this](const keeper::Relay& relay) {
                          if (Job* job = live(relay.attempt)) go(*job);
                        },
                        [this](const keeper::Stop& wanted) { stop(wanted); },
                        [this](const keeper::Settle& settle) {
                          keeper::Record& record = jobs_[settle.progress.attempt].record;
                          record = {.progress = settle.progress, .stopped = record.stopped, .settled = true};
                        },
                        [this](const keeper::Forget& forget) {
                          if (live(forget.attempt) == nullptr) jobs_.erase(forget.attempt);
                        },
                        [this](const keeper::AuditQuery& auditQuery) {
                          keeper::AuditAnswer counted{auditQuery.id};
                          for (const auto& [id, job] : jobs_) {
                            if (runs(id)) counted.running.push_back(id);
                          }
                          agent_->toClient(std::move(counted));
                        },
                        [](const auto& /*neverSent*/) {}},
             order);
}

void Keeper::launch(keeper::Launch order) {
  if (lease_ <= now()) {
    const Progress refused{.attempt = order.attempt, .phase = Phase::ended, .interrupted = true};
    jobs_[order.attempt].record = {.progress = refused, .settled = true};
    return agent_->toClient(keeper::Record{.progress = refused, .stopped = true});
  }
  const auto [entry, isNew] = jobs_.try_emplace(order.attempt);
  if (!isNew) return;
  Job& job = entry->second;
  job = {.record = {.progress = {.attempt = order.attempt, .frozenTime = order.frozenTime, .age = order.age},
                    .note = std::move(order.note)},
         .gang = order.spawnPlan.has_value(),
         .leads = order.spawnPlan.value_or(leadingPlan) == leadingPlan,
         .launched = now()};
  if (!job.gang) return run(job);
  job.record.progress.phase = Phase::prepared;
  report(job);
}

void Keeper::go(Job& job) {
  job.goDue = job.watch.frozen();
  if (job.goDue || job.record.stopped || job.record.progress.phase != Phase::prepared) return;
  run(job);
  report(job);
}

void Keeper::run(Job& job) {
  const AttemptId id = job.record.progress.attempt;
  world_.note("{} starts on {}", id.text(), node_);
  world_.witness.started(id, node_);
  job.running = true;
  job.record.progress.phase = Phase::running;
  job.runningSince = now();
  if (world_.weather == Weather::still) return;
  exitAfter(job, world_.dice.between(1ms, world_.dice.percent(30) ? 200ms : world_.longestRun));
}

void Keeper::exitAfter(Job& job, Duration length) {
  job.exitAt = world_.now() + length;
  world_.schedule.after(length, [this, id = job.record.progress.attempt, life = process_.life()] {
    Job* due = process_.lives(life) ? live(id) : nullptr;
    // Each attempt has a status of its own, so that the witness can tell whose was recorded.
    if (due != nullptr && due->running && due->exitAt == world_.now())
      exit(*due, static_cast<int>(id.number % 256));
  });
}

void Keeper::exitAll(int code, const Usage& usage) {
  for (auto& [id, job] : jobs_) {
    if (!job.running || job.watch.frozen()) continue;
    job.record.progress.usage = usage;
    exit(job, code);
  }
}

void Keeper::exit(Job& job, int code) {
  const AttemptId id = job.record.progress.attempt;
  world_.note("{} exits on {}", id.text(), node_);
  world_.witness.ended(id, node_, code);
  job.running = false;
  job.exit = code;
  process_.after(0ms, [this, id] {
    if (Job* exited = live(id)) reap(*exited);
  });
}

void Keeper::reap(Job& job) {
  job.watch.thaw(now());
  Progress& progress = job.record.progress = current(job).progress;
  if (job.exit && !job.record.stopped) {
    const Exit exit{.rank = job.leads ? 0U : 1U, .code = *job.exit};
    progress.firstUnconnected = exit;
    if (job.leads) progress.leader = exit;
    if (!exit.clean()) progress.firstFailure = exit;
  }
  progress.phase = Phase::ended;
  report(job);
}

void Keeper::stop(const keeper::Stop& order) {
  Job* job = live(order.attempt);
  if (job == nullptr || job->exit) return;
  if (!std::exchange(job->record.stopped, true)) job->record.progress.interrupted = order.interrupted;
  if (job->watch.frozen() && world_.has(Bug::stopThaws)) thaw(*job);
  if (job->watch.frozen()) return kill(*job);
  process_.after(world_.takes(order.grace), [this, id = order.attempt] {
    if (Job* stopped = live(id)) kill(*stopped);
  });
}

void Keeper::kill(Job& job) {
  if (std::exchange(job.running, false)) {
    const AttemptId id = job.record.progress.attempt;
    world_.note("{} is killed on {}", id.text(), node_);
    world_.witness.ended(id, node_, std::nullopt);
  }
  // The kernel takes a moment.
  process_.after(world_.weather == Weather::still ? 0ms : 20ms, [this, id = job.record.progress.attempt] {
    if (Job* killed = live(id)) reap(*killed);
  });
}

void Keeper::renew(Duration until) {
  const bool lapsed = lease_ <= now();
  if (lapsed && lease_) lapse();
  lease_ = until;
  watchLease();
  if (!lapsed || until <= now()) return;
  for (auto& [id, job] : jobs_) {
    if (job.watch.frozen()) world_.has(Bug::leaseThaws) ? thaw(job) : report(job);
  }
}

void Keeper::watchLease() {
  if (alarm_ && alarm_ <= lease_) return;
  alarm_ = lease_;
  process_.after(clock_.until(*lease_, world_.now()), [this, alarm = alarm_] {
    if (alarm != alarm_) return;
    alarm_.reset();
    lease_ > now() ? watchLease() : lapse();
  });
}

void Keeper::lapse() {
  world_.note("the lease of {} runs out", node_);
  lease_.reset();
  for (auto& [id, job] : jobs_) {
    if (!runs(id) || job.exit || job.watch.frozen()) continue;
    if (world_.leasesMustHold)
      throw Broken(Promise::outageIsFree,
                   fmt::format("{} is frozen on {} within the lease", id.text(), node_));
    job.watch.freeze(now());
    if (job.running) world_.witness.frozen(id, node_);
    if (const auto at = std::exchange(job.exitAt, std::nullopt)) job.left = std::max(*at - world_.now(), 1ms);
    world_.has(Bug::lapseKills) ? stop({.attempt = id, .interrupted = true}) : report(job);
  }
}

void Keeper::thaw(Job& job) {
  if (job.watch.frozen() && job.running) {
    world_.note("{} is thawed on {}", job.record.progress.attempt.text(), node_);
    world_.witness.thawed(job.record.progress.attempt, node_);
    if (job.left > 0ms) exitAfter(job, job.left);
  }
  job.watch.thaw(now());
  report(job);
  if (job.goDue) go(job);
}

keeper::Record Keeper::current(const Job& job) const {
  keeper::Record record = job.record;
  Progress& progress = record.progress;
  if (progress.phase == Phase::ended) return record;
  record.countedAt = now();
  progress.frozen = job.watch.frozen();
  progress.age += job.watch.awakeBetween(job.launched, now());
  progress.frozenTime += job.watch.frozenBetween(job.launched, now());
  if (progress.phase == Phase::running) progress.runTime = job.watch.awakeBetween(job.runningSince, now());
  return record;
}

void Keeper::report(const Job& job) {
  keeper::Record record = current(job);
  record.note.clear();
  agent_->toClient(std::move(record));
}

Keeper::Job* Keeper::live(AttemptId attempt) {
  return runs(attempt) ? &jobs_.at(attempt) : nullptr;
}

bool Keeper::runs(AttemptId attempt) const {
  const auto found = jobs_.find(attempt);
  return found != jobs_.end() && found->second.record.progress.phase != Phase::ended;
}

}  // namespace gangway::simulation
