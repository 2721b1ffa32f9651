#include "negotiator/policy/victims.hpp"

#include <utility>

namespace gangway::policy {

Victims::Victims(const State& state, const Bucket& claimant, const Projection& projection, Time now)
    : state_(&state),
      claimant_(&claimant),
      projection_(&projection),
      now_(now),
      weight_(state.pool.weight(claimant.autocluster().demand)) {
  for (const auto& entry : state.accounts.active()) {
    const Account& account = *entry.second;
    if (&account == &claimant.account() || !projection.staysBehind(claimant.account(), 0, account, 0))
      continue;
    const auto& jobs = state.running.ofAccount(account);
    sources_.push_back({&account, jobs.rbegin(), jobs.rend(), 0, projection.load(account)});
  }
  std::ranges::make_heap(sources_, {}, &Source::load);
}

bool Victims::mayLose(const RunningJob& job, double loss, double weight) const {
  const Account& poor = claimant_->account();
  const Account& rich = job.account();
  const bool wasFirst = job.serial < claimant_->first().serial;
  if (projection_->staysBehind(poor, weight, rich, loss, wasFirst ? 1 : 2)) return true;
  const bool holdsNothing = poor.running == 0 && projection_->load(poor).second <= poor.load();
  return wasFirst && holdsNothing && poor.priority() < rich.priority();
}

bool Victims::mayGo(const std::vector<RunningJob*>& jobs, double weight) const {
  std::unordered_map<const Account*, double> losses;
  for (const RunningJob* job : jobs) losses[&job->account()] += job->weight;
  return std::ranges::all_of(
      jobs, [&](const RunningJob* job) { return mayLose(*job, losses[&job->account()], weight); });
}

RunningJob* Victims::next() {
  const SchedulingConfig& config = state_->config.scheduling;
  while (!sources_.empty()) {
    std::ranges::pop_heap(sources_, {}, &Source::load);
    Source& source = sources_.back();
    for (; source.next != source.end; ++source.next) {
      RunningJob& job = *source.next->second;
      if (job.evicted || (job.profile->autocluster->gang && !config.evictGangs) ||
          job.profile->tier() > claimant_->profile->tier() || !mayLose(job, job.weight, weight_))
        continue;
      if (now_ < job.started + config.retirement) {
        nextRetirement_ = std::min(nextRetirement_, job.started + config.retirement);
        continue;
      }
      ++source.next;
      source.offered += job.weight;
      source.load = Projection().load(*source.account, -source.offered);
      std::ranges::push_heap(sources_, {}, &Source::load);
      return &job;
    }
    sources_.pop_back();
  }
  return nullptr;
}

std::vector<RunningJob*> neededVictims(
    const Forecast::Booking& booking, Forecast& forecast,
    std::unordered_map<const Node*, std::vector<const Allocation*>>& spared, Time now) {
  // Holds that an earlier booking on these nodes spared still count as released, so they are weighed again.
  std::vector<const Allocation*> allocations = booking.awaited;
  std::unordered_map<const Node*, Amounts> left;
  for (Node* node : booking.nodes) {
    left[node] = forecast.room(*node);
    const auto earlier = std::exchange(spared[node], {});
    allocations.insert(allocations.end(), earlier.begin(), earlier.end());
  }
  std::erase_if(allocations, [](const Allocation* allocation) { return allocation->job->evicted; });
  std::ranges::stable_sort(allocations, std::greater{}, [now](const Allocation* allocation) {
    return std::pair(
        allocation->job->weight * static_cast<double>((now - allocation->job->started).count() + 1),
        ~allocation->job->serial);
  });

  std::vector<RunningJob*> needed;
  for (auto first = allocations.begin(); first != allocations.end();) {
    RunningJob* job = (*first)->job;
    const auto last = std::find_if(first, allocations.end(),
                                   [job](const Allocation* allocation) { return allocation->job != job; });
    if (std::all_of(first, last, [&](const Allocation* allocation) {
          return left[allocation->node].covers(allocation->amounts);
        })) {
      for (; first != last; ++first) {
        left[(*first)->node] -= (*first)->amounts;
        spared[(*first)->node].push_back(*first);
      }
    } else {
      needed.push_back(job);
    }
    first = last;
  }
  return needed;
}

}  // namespace gangway::policy
