#include "agents/protocol/attempts.hpp"

#include <algorithm>
#include <set>

#include "mpi/link/orders.hpp"

namespace gangway::agent {

namespace {

using Phase = Progress::Phase;

// The id of the AuditQuery that only asks whether the keeper answers. No negotiator uses it.
constexpr std::uint64_t keeperPing = 0;
// How long it has to answer: a quarter of the lease, within these.
constexpr Duration shortestPingTimeout{1'000};
constexpr Duration longestPingTimeout{10'000};

Usage mostOf(const Usage& a, const Usage& b) {
  return {std::max(a.userCpu, b.userCpu), std::max(a.systemCpu, b.systemCpu),
          std::max(a.peakMemory, b.peakMemory), std::max(a.peakDiskKib, b.peakDiskKib)};
}

}  // namespace

Attempts::Attempt* Attempts::find(AttemptId id, Step step) {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && found->second.step == step ? &found->second : nullptr;
}

void Attempts::start(wire::Start order) {
  const auto [entry, isNew] = attempts_.try_emplace(order.attempt);
  Attempt& attempt = entry->second;
  if (!isNew && (attempt.step != Step::done || order.redelivery <= attempt.progress.redelivery)) {
    effects_.emplace_back(progressAt(attempt, clock_()));
    return;
  }
  attempt = {.progress = {.attempt = order.attempt, .redelivery = order.redelivery}};
  attempt.countedAt = clock_();
  attempt.countdown = order.countdown;
  attempt.order = std::make_shared<const wire::Start>(std::move(order));
  if (attempt.progress.redelivery > 0) {
    attempt.step = Step::exited;
    attempt.progress.phase = Phase::exited;
    return;
  }
  if (!leaving_) {
    effects_.emplace_back(Prepare{attempt.order});
    return;
  }
  attempt.progress.interrupted = true;
  finish(attempt, Disposal::discard);
}

void Attempts::go(AttemptId id) {
  const Attempt* attempt = find(id, Step::launched);
  if (attempt == nullptr || attempt->stopped || attempt->progress.phase != Phase::prepared) return;
  effects_.emplace_back(keeper::Relay{id, mpi::encodeOrder(mpi::Go{})});
}

void Attempts::thaw(AttemptId id) {
  if (find(id, Step::launched) != nullptr) effects_.emplace_back(keeper::Thaw{id});
  Attempt* attempt = find(id, Step::preparing);
  // Without a lease it is asked for again with the next.
  if (attempt == nullptr || lapsed(clock_())) return;
  countTime(*attempt);
  attempt->progress.frozen = false;
  effects_.emplace_back(attempt->progress);
  if (std::exchange(attempt->ready, false)) prepared(id, std::nullopt);
}

void Attempts::recount(const wire::Recount& order) {
  if (Attempt* attempt = find(order.attempt, Step::preparing)) attempt->countdown = order.countdown;
  if (find(order.attempt, Step::launched) != nullptr)
    effects_.emplace_back(keeper::Recount{order.attempt, order.countdown});
}

void Attempts::stop(const wire::Stop& order) {
  const AttemptId id = order.attempt;
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) {
    effects_.emplace_back(Progress{.attempt = id, .phase = Phase::ended});
  } else if (found->second.progress.phase >= Phase::exited) {
    effects_.emplace_back(found->second.progress);
  } else {
    halt(found->second, order.grace, false, order);
  }
}

void Attempts::halt(Attempt& attempt, Duration grace, bool interrupted, const wire::Stop& order) {
  const bool first = !std::exchange(attempt.stopped, true);
  if (attempt.step == Step::launched) {
    effects_.emplace_back(keeper::Stop{attempt.progress.attempt, grace, interrupted, std::nullopt,
                                       order.signal, order.notice, order.warns});
  } else if (attempt.step == Step::preparing && first) {
    attempt.progress.interrupted = interrupted;
    if (attempt.ready) return finish(attempt, Disposal::discard);
    effects_.emplace_back(Abandon{attempt.progress.attempt});
  }
}

void Attempts::fail(AttemptId id, const Fault& fault) {
  if (Attempt* launched = find(id, Step::launched)) {
    launched->stopped = true;
    effects_.emplace_back(keeper::Stop{.attempt = id, .fault = fault});
  } else if (Attempt* preparing = find(id, Step::preparing); preparing != nullptr && !preparing->stopped) {
    preparing->progress.fault = fault;
    halt(*preparing, Duration{}, false);
  }
}

void Attempts::dispose(AttemptId id, Disposal disposal) {
  if (Attempt* attempt = find(id, Step::exited)) return finish(*attempt, disposal);
  if (disposal == Disposal::discard && (!attempts_.contains(id) || find(id, Step::done) != nullptr))
    effects_.emplace_back(Discard{id});
}

void Attempts::forget(AttemptId id) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  // Nobody wants it any more; its end will be reported, and forgotten in turn.
  if (found->second.step != Step::done) return halt(found->second, Duration{}, false);
  attempts_.erase(found);
  effects_.emplace_back(keeper::Forget{id});
}

void Attempts::count(std::uint64_t auditQuery) {
  const auto [launched, isNew] = auditQueries_.try_emplace(auditQuery);
  if (!isNew) return;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.step == Step::launched) launched->second.insert(id);
  }
  effects_.emplace_back(keeper::AuditQuery{auditQuery});
}

void Attempts::counted(const keeper::AuditAnswer& answer) {
  if (answer.id == keeperPing) {
    keeperAskedAt_.reset();
    return setKeeperSilent(false);
  }
  const auto asked = auditQueries_.extract(answer.id);
  if (!asked) return;
  wire::AuditAnswer counted{answer.id};
  for (const AttemptId id : answer.running) {
    // One that the queue has given up is killed as the node returns, which takes a moment.
    const Attempt* attempt = find(id, Step::launched);
    (attempt != nullptr && attempt->stopped ? counted.busy : counted.running).push_back(id);
  }
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.step != Step::launched || !asked.mapped().contains(id)) counted.busy.push_back(id);
  }
  effects_.emplace_back(std::move(counted));
}

void Attempts::leased(Duration until) {
  if (lapsed(clock_())) {
    for (auto& [id, attempt] : attempts_) {
      countTime(attempt);
      if (attempt.progress.frozen) effects_.emplace_back(progressAt(attempt, attempt.countedAt));
    }
  }
  leaseEnd_ = until;
  effects_.emplace_back(keeper::Lease{until});
}

void Attempts::heartbeat(Duration lease) {
  const Duration now = clock_();
  bool anyLaunched = false;
  for (auto& [id, attempt] : attempts_) {
    if (attempt.step == Step::preparing && !std::exchange(attempt.announced, true))
      effects_.emplace_back(progressAt(attempt, now));
    anyLaunched = anyLaunched || attempt.step == Step::launched;
  }
  if (keeperAskedAt_) {
    if (now - *keeperAskedAt_ >= std::clamp(lease / 4, shortestPingTimeout, longestPingTimeout))
      setKeeperSilent(true);
  } else if (anyLaunched && keeperPresent_) {
    keeperAskedAt_ = now;
    effects_.emplace_back(keeper::AuditQuery{keeperPing});
  }
}

void Attempts::setKeeperSilent(bool silent) {
  if (std::exchange(keeperSilent_, silent) == silent) return;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.step == Step::launched) effects_.emplace_back(progressAt(attempt, clock_()));
  }
}

Progress Attempts::progressAt(const Attempt& attempt, Duration now) const {
  Progress progress = attempt.progress;
  progress.keeperSilent = keeperSilent_ && attempt.step == Step::launched;
  if (attempt.step > Step::launched) return progress;
  const Duration since = std::min(attempt.countedAt, now);
  const Duration awakeUntil = progress.frozen ? since : std::clamp(leaseEnd_.value_or(now), since, now);
  progress.age += awakeUntil - since;
  if (progress.phase == Phase::running) progress.runTime += awakeUntil - since;
  progress.frozenTime += now - awakeUntil;
  progress.frozen = progress.frozen || lapsed(now);
  return progress;
}

void Attempts::countTime(Attempt& attempt) {
  const Duration now = clock_();
  attempt.progress = progressAt(attempt, now);
  attempt.progress.keeperSilent = false;
  attempt.countedAt = now;
}

void Attempts::keeperAway() {
  keeperPresent_ = false;
  auditQueries_.clear();
  keeperAskedAt_.reset();
}

void Attempts::leave(Duration grace) {
  leaving_ = true;
  for (auto& [id, attempt] : attempts_) halt(attempt, grace, true);
}

void Attempts::postponeDeliveries() {
  for (auto& [id, attempt] : attempts_) {
    if (attempt.step == Step::finishing) effects_.emplace_back(Abandon{id});
    if (attempt.step == Step::exited) finish(attempt, std::nullopt);
  }
}

void Attempts::recover(const Progress& end) {
  attempts_.try_emplace(end.attempt, Attempt{.step = Step::done, .progress = end});
}

void Attempts::adopt(const keeper::Inventory& inventory) {
  keeperPresent_ = true;
  keeperSilent_ = false;
  std::set<AttemptId> kept;
  for (const keeper::Record& record : inventory.records) {
    const AttemptId id = record.progress.attempt;
    kept.insert(id);
    if (!attempts_.contains(id)) {
      attempts_[id] = record.settled ? Attempt{nullptr, Step::done, record.progress, record.stopped}
                                     : Attempt{std::make_shared<const wire::Start>(
                                                   std::get<wire::Start>(wire::decodeToAgent(record.note))),
                                               Step::launched,
                                               {.attempt = id},
                                               record.stopped};
    }
    update(record);
  }
  for (auto& [id, attempt] : attempts_) {
    if (attempt.step != Step::launched || kept.contains(id)) continue;
    countTime(attempt);
    attempt.progress.interrupted = true;
    attempt.stopped = true;
    exited(attempt);
  }
}

void Attempts::update(const keeper::Record& record) {
  Attempt* attempt = find(record.progress.attempt, Step::launched);
  if (attempt == nullptr) return;
  attempt->countedAt = record.countedAt;
  Progress progress = record.progress;
  progress.usage = mostOf(progress.usage, attempt->used);
  if (progress.phase != Phase::ended) return report(*attempt, progress);

  attempt->progress = std::move(progress);
  exited(*attempt);
}

void Attempts::measured(AttemptId id, const Usage& usage) {
  Attempt* attempt = find(id, Step::launched);
  if (attempt == nullptr) return;
  const Usage& used = attempt->used = mostOf(attempt->used, usage);
  Progress progress = attempt->progress;
  const Usage told = std::exchange(progress.usage, used);
  constexpr std::int64_t triflingKib = 1024;
  const bool grown = used.peakDiskKib * 10 > (told.peakDiskKib + triflingKib) * 11 ||
                     used.peakMemory.count * 10 > told.peakMemory.count * 11 ||
                     (used.userCpu + used.systemCpu) * 10 > (told.userCpu + told.systemCpu) * 11;
  if (!grown && (used == told || clock_() < attempt->toldAt + std::chrono::minutes(1))) return;
  attempt->toldAt = clock_();
  report(*attempt, progress);
}

void Attempts::completed(StartOrder order) {
  if (Attempt* attempt = find(order->attempt, Step::preparing)) attempt->order = std::move(order);
}

void Attempts::prepared(AttemptId id, std::optional<Fault> fault) {
  Attempt* attempt = find(id, Step::preparing);
  if (attempt == nullptr) return;
  countTime(*attempt);
  if (!attempt->stopped) attempt->progress.fault = std::move(fault);
  if (!attempt->stopped && !attempt->progress.fault && !keeperPresent_) attempt->progress.interrupted = true;
  if (attempt->stopped || attempt->progress.fault || attempt->progress.interrupted)
    return finish(*attempt, Disposal::discard);
  attempt->ready = attempt->progress.frozen;
  if (!attempt->ready) launch(*attempt);
}

void Attempts::launch(Attempt& attempt) {
  Progress& progress = attempt.progress;
  attempt.step = Step::launched;
  effects_.emplace_back(Launch{progress.attempt, progress.age, progress.frozenTime, attempt.countdown});
  if (!attempt.order->gang) progress.phase = Phase::running;
  if (!attempt.order->gang || keeperSilent_) effects_.emplace_back(progressAt(attempt, attempt.countedAt));
}

void Attempts::exited(Attempt& attempt) {
  attempt.step = Step::exited;
  attempt.progress.phase = Phase::exited;
  attempt.progress.frozen = false;
  effects_.emplace_back(Exited{attempt.order, attempt.progress});
  effects_.emplace_back(attempt.progress);
  if (attempt.order->inPlace) finish(attempt, Disposal::deliver);
}

void Attempts::finish(Attempt& attempt, std::optional<Disposal> disposal) {
  const bool launched = std::exchange(attempt.step, Step::finishing) == Step::exited;
  attempt.progress.frozen = false;
  Progress ended = attempt.progress;
  ended.phase = Phase::ended;
  effects_.emplace_back(Finish{attempt.order, std::move(ended), launched, disposal});
}

void Attempts::finished(AttemptId id, Delivery delivery) {
  Attempt* attempt = find(id, Step::finishing);
  if (attempt == nullptr) return;
  attempt->step = Step::done;
  attempt->order.reset();
  attempt->progress.phase = Phase::ended;
  attempt->progress.delivery = std::move(delivery);
  effects_.emplace_back(attempt->progress);
}

void Attempts::report(Attempt& attempt, const Progress& progress) {
  // Each report of a frozen attempt asks for its thaw, and the last one may have come without a lease.
  if (std::exchange(attempt.progress, progress) != progress || progress.frozen)
    effects_.emplace_back(progressAt(attempt, clock_()));
}

std::vector<Progress> Attempts::all() const {
  std::vector<Progress> progress;
  progress.reserve(attempts_.size());
  for (const auto& [id, attempt] : attempts_) progress.push_back(progressAt(attempt, clock_()));
  return progress;
}

const wire::Start* Attempts::running(AttemptId id) const {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && found->second.step == Step::launched ? found->second.order.get()
                                                                          : nullptr;
}

const wire::Start* Attempts::orderOf(AttemptId id) const {
  const auto found = attempts_.find(id);
  return found != attempts_.end() ? found->second.order.get() : nullptr;
}

bool Attempts::allEnded() const {
  return std::ranges::all_of(attempts_, [](const auto& entry) { return entry.second.step == Step::done; });
}

}  // namespace gangway::agent
