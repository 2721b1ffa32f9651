#include "negotiator/queue/eligibility.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/model/local_universe.hpp"
#include "negotiator/queue/dependencies.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/submit_hosts.hpp"

namespace gangway {
namespace {

constexpr std::int64_t unlimited = maxClusterRows;

std::int64_t limitOf(const Cluster& cluster, std::string_view attribute) {
  const std::int64_t limit = cluster.common->get(attribute).integer().value_or(0);
  return limit > 0 ? std::min(limit, unlimited) : unlimited;
}

bool hasLimit(const Cluster& cluster) {
  return limitOf(cluster, attr::jobMaterializeLimit) < unlimited ||
         limitOf(cluster, attr::jobMaterializeMaxIdle) < unlimited;
}

std::optional<std::chrono::seconds> secondsOf(const classad::Ad& ad, std::string_view attribute, Time now) {
  constexpr std::int64_t latest = 100'000'000'000;
  const auto seconds = ad.get(attribute, {.now = now}).integer();
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, latest));
}

}  // namespace

std::optional<Time> deferralOf(const classad::Ad& ad, const JobState& state) {
  const auto seconds = secondsOf(ad, attr::deferralTime, state.entered);
  return seconds ? std::optional(Time(*seconds)) : std::nullopt;
}

bool Eligibility::lacksItsHost(const Cluster& cluster) const {
  return cluster.origin.needsAgent && !presentHosts_.contains(cluster.origin.agent);
}

void Eligibility::setPresent(const std::string& agent, bool present, Time now) {
  const bool changed = present ? presentHosts_.insert(agent).second : presentHosts_.erase(agent) > 0;
  if (!changed) return;
  for (const auto& [id, entry] : table_.clusters()) {
    if (!entry.cluster->origin.needsAgent || entry.cluster->origin.agent != agent) continue;
    if (!present) {
      policy_.dequeue(entry.all());
      continue;
    }
    for (const Span& jobs : table_.within(entry.all())) {
      if (jobs.state->waits()) offer(jobs, now);
    }
  }
}

void Eligibility::offer(const Span& jobs, Time now) {
  if (lacksItsHost(*jobs.cluster) || awaitsParents(jobs)) return;
  const ProcId frontier = hasLimit(*jobs.cluster) ? windows_[jobs.range.cluster].frontier : jobs.range.end();
  if (frontier <= jobs.range.first) return;
  const Span open = jobs.part(jobs.range.first, std::min(frontier, jobs.range.end()) - jobs.range.first);
  if (mayHave(open, attr::deferralTime)) return deferred_.set(now, open);
  enqueue(open, Time{}, now);
}

void Eligibility::enqueue(const Span& jobs, Time notBefore, Time now) {
  if (isLocal(*jobs.cluster)) return local_.push_back(jobs);
  for (const auto& [range, admitted] : admissions_.of(jobs.range)) {
    policy_.enqueue({jobs.cluster, range, jobs.state->changes}, now,
                    std::max({jobs.state->waitsSince(), admitted, notBefore}));
  }
}

Time Eligibility::waitsSince(const Span& job) const {
  const Time since = std::max(job.state->waitsSince(), admissions_.of(job.range).front().second);
  if (!mayHave(job, attr::deferralTime)) return since;
  const classad::Budget budget(stepsPerJob);
  return std::max(since, deferralOf(job.ad(), *job.state).value_or(since));
}

void Eligibility::Window::add(const JobState& state, std::int64_t jobs) {
  if (state.ended()) return;
  queued += jobs;
  if (!state.placed) unplaced += jobs;
}

void Eligibility::changed(const JobState* before, const Span& jobs) {
  const auto found = windows_.find(jobs.range.cluster);
  if (found == windows_.end() || found->second.frontier <= jobs.range.first) return;
  Window& window = found->second;
  const std::int64_t inside = std::min(window.frontier, jobs.range.end()) - jobs.range.first;
  if (before != nullptr) window.add(*before, -inside);
  window.add(*jobs.state, inside);
}

void Eligibility::widen(ClusterId cluster, Time now) {
  const auto entry = table_.clusters().find(cluster);
  if (entry == table_.clusters().end()) {
    windows_.erase(cluster);
    admissions_.forget(cluster);
    return;
  }
  const Cluster& limited = *entry->second.cluster;
  if (!hasLimit(limited)) return;
  const std::int64_t most = limitOf(limited, attr::jobMaterializeLimit);
  const std::int64_t mostIdle = limitOf(limited, attr::jobMaterializeMaxIdle);
  Window& window = windows_[cluster];
  // The first jobs are let through at the submit; after a restart, those that had been before it.
  const bool late = window.frontier > 0;
  while (window.queued < most && window.unplaced < mostIdle) {
    const auto next = table_.from({cluster, window.frontier});
    if (!next || next->range.cluster != cluster) return;
    const auto count = static_cast<std::uint32_t>(
        std::min<std::int64_t>({most - window.queued, mostIdle - window.unplaced, next->range.count}));
    if (late) admissions_.mark(next->range.front(), now);
    window.frontier = next->range.first + count;
    window.add(*next->state, count);
    if (next->state->waits()) offer(next->part(next->range.first, count), now);
  }
}

void Eligibility::deferUntil(const Span& jobs, Time due, Time now) {
  // These jobs are offered again when their submit host returns.
  if (lacksItsHost(*jobs.cluster)) return;
  if (due > now) return deferred_.set(due, jobs);
  enqueue(jobs, due, now);
}

std::vector<Ineligibility> Eligibility::whyKeptBack(const Span& job, Time now) const {
  using Kind = Ineligibility::Kind;
  std::vector<Ineligibility> reasons;
  if (lacksItsHost(*job.cluster)) {
    reasons.push_back({Kind::submitHostAway, fmt::format("its submit host {}, which has its files, is away",
                                                         job.cluster->origin.agent)});
  }
  const auto window = windows_.find(job.range.cluster);
  if (window != windows_.end() && job.range.first >= window->second.frontier) {
    reasons.push_back(
        {Kind::clusterLimit,
         "its cluster is at its max_idle or max_materialize, so it waits for the jobs before it"});
  }
  if (!mayHave(job, attr::deferralTime)) return reasons;
  const classad::Budget budget(stepsPerJob);
  if (const auto due = deferralOf(job.ad(), *job.state); due > now)
    reasons.push_back({Kind::deferred, "its deferral_time is " + formatTime(*due), due});
  return reasons;
}

std::optional<Hold> missedDeferral(const Span& job, Time now) {
  // The default window is 0, which no start could meet to the millisecond.
  constexpr Duration allowance = std::chrono::seconds(5);
  if (job.state->attempt || !mayHave(job, attr::deferralTime)) return std::nullopt;
  const classad::Ad ad = job.ad();
  const auto due = deferralOf(ad, *job.state);
  const Duration window = secondsOf(ad, attr::deferralWindow, now).value_or(std::chrono::seconds(0));
  if (!due || now <= *due + window + allowance) return std::nullopt;
  return Hold{
      HoldCode::missedDeferral, 0,
      fmt::format("it missed its deferral_time by {}; widen its DeferralWindow with \"gangway edit\" and "
                  "release it",
                  formatDuration(now - *due))};
}

}  // namespace gangway
