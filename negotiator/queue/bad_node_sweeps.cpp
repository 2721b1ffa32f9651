// The part of BadNodes that compares how a sweep fares on one node with how it fares on the others.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/text/strings.hpp"
#include "negotiator/queue/bad_nodes.hpp"

namespace gangway {
namespace {

// A ban costs the sweep little, so it takes less than a verdict.
constexpr double chanceForBan = 1;
constexpr double chanceForVerdict = 0.02;
constexpr std::int64_t leastFailures = 3;
constexpr std::int64_t leastRounds = 2;
constexpr std::int64_t leastSuccesses = 3;
// Each try of a node that is still broken costs jobs, so each ban is longer than the one before.
constexpr Duration firstBan = std::chrono::minutes(1);
constexpr int mostDoublings = 6;
constexpr int spansSearched = 100;

}  // namespace

double BadNodes::Sweep::expectedByChance(const Streak& streak) const {
  const auto others = static_cast<double>(successes + ownFailures);
  const double failureRate = static_cast<double>(ownFailures + 1) / (others + 2);
  const auto rounds = static_cast<double>(streak.rounds);
  return std::pow(failureRate, rounds) * (others + rounds);
}

void BadNodes::sweepSucceeded(const Span& job, const AttemptEnd& end, Time now) {
  Sweep& sweep = sweeps_[end.job.cluster];
  const Time matched = job.state->attempt->matched;
  ++sweep.successes;
  for (const auto& [node, report] : end.reports) {
    const auto streak = sweep.streaks.find(node);
    // A job from before the streak may have begun before the node broke.
    if (streak == sweep.streaks.end() || matched < streak->second.began) continue;
    sweep.ownFailures += streak->second.failures;
    sweep.streaks.erase(streak);
  }
  for (const std::string& node : sweep.banned) {
    const auto found = sweep.streaks.find(node);
    if (found == sweep.streaks.end() || matched < found->second.firstBanned) continue;
    Streak& streak = found->second;
    // The first try follows one success, the next 4, and then 16.
    if (++streak.laterSuccesses >= std::int64_t{1} << (2 * std::min(streak.bans - 1, 20)))
      streak.bannedUntil = now;
  }
}

void BadNodes::sweepFailed(const Span& job, const NodeFailure& failure, Time now) {
  const ClusterId cluster = job.range.cluster;
  const Time matched = job.state->attempt->matched;
  Sweep& sweep = sweeps_[cluster];
  Streak& streak = sweep.streaks.try_emplace(failure.node, Streak{.began = matched}).first->second;
  ++streak.failures;
  streak.reason = failure.reason;
  if (matched >= streak.roundEnded) {
    ++streak.rounds;
    streak.roundEnded = now;
  }
  if (streak.retriedAt && matched >= *streak.retriedAt && streak.laterSuccesses > 0)
    streak.failedRetry = true;

  const bool isDue = !streak.bannedUntil && streak.failures >= leastFailures &&
                     streak.rounds >= leastRounds && sweep.expectedByChance(streak) < chanceForBan;
  if (!isDue && sweep.banned.empty()) return;
  // Where it fails on most nodes, or on all that it can use, the sweep itself is broken.
  std::set<std::string> suspects;
  const bool isWidespread =
      sweep.streaks.size() > std::max<std::size_t>(parts_.nodeTable.nodes().size() / 2, 1);
  for (auto at = sweep.streaks.begin(); !isWidespread && at != sweep.streaks.end(); ++at)
    suspects.insert(at->first);
  if (isWidespread || !parts_.policy.fitsWithout({job.cluster, job.range, nullptr}, suspects, now)) {
    for (const std::string& node : sweep.banned) {
      if (const auto found = sweep.streaks.find(node); found != sweep.streaks.end()) {
        found->second.bannedUntil = now;
        found->second.laterSuccesses = 0;
        found->second.failedRetry = false;
      }
    }
    return;
  }
  if (!isDue || (sweep.successes == 0 && !runsElsewhere(cluster, sweep))) return;
  if (streak.bans == 0) streak.firstBanned = now;
  streak.bannedUntil = now + firstBan * (1 << std::min(streak.bans++, mostDoublings));
  banEnds_.emplace(*streak.bannedUntil, cluster);
  sweep.banned.insert(failure.node);
  parts_.policy.ban(cluster, sweep.banned, now);
  news_ = true;
  parts_.decisions.push_back(fmt::format("cluster {} is kept off node {}, where {} in a row failed",
                                         number(cluster), failure.node, counted(streak.failures, "job")));
}

bool BadNodes::runsElsewhere(ClusterId cluster, const Sweep& sweep) const {
  auto jobs = parts_.table.from({cluster, 0});
  for (int seen = 0; jobs && jobs->range.cluster == cluster && seen < spansSearched; ++seen) {
    if (jobs->state->placed && !sweep.streaks.contains(jobs->state->attempt->placement.front().node))
      return true;
    jobs = parts_.table.from({cluster, jobs->range.end()});
  }
  return false;
}

void BadNodes::reviewSweep(ClusterId cluster, const std::string& owner, Time now) {
  const auto found = sweeps_.find(cluster);
  if (found == sweeps_.end()) return;
  Sweep& sweep = found->second;
  const std::size_t before = sweep.banned.size();
  std::erase_if(sweep.banned, [&](const std::string& node) {
    const auto entry = sweep.streaks.find(node);
    if (entry == sweep.streaks.end()) return true;
    Streak& streak = entry->second;
    if (streak.failedRetry && sweep.successes >= leastSuccesses &&
        sweep.expectedByChance(streak) < chanceForVerdict) {
      streak.failedRetry = false;
      const std::string evidence = fmt::format(
          "{} in a row of {}'s cluster {}, of which {} succeeded on other nodes; the last time, {}",
          counted(streak.failures, "job"), owner, number(cluster), sweep.successes, streak.reason);
      if (!isVouchedFor(node, owner, streak.began) && takeOut(node, false, evidence, now)) {
        sweep.streaks.erase(entry);
        return true;
      }
    }
    if (streak.bannedUntil > now) return false;
    streak.bannedUntil.reset();
    streak.retriedAt = now;
    return true;
  });
  const bool isOver = !parts_.table.clusters().contains(cluster);
  if (isOver) sweep.banned.clear();
  if (sweep.banned.size() != before) {
    parts_.policy.ban(cluster, sweep.banned, now);
    news_ = true;
  }
  if (isOver) sweeps_.erase(found);
}

void BadNodes::wake(Time now) {
  while (!banEnds_.empty() && banEnds_.begin()->first <= now) {
    const ClusterId cluster = banEnds_.extract(banEnds_.begin()).value().second;
    const auto entry = parts_.table.clusters().find(cluster);
    reviewSweep(cluster, entry != parts_.table.clusters().end() ? entry->second.owner : "", now);
  }
  // Jobs that are removed while they wait leave without an attempt's end.
  if (sweeps_.size() > 2 * parts_.table.clusters().size()) {
    std::erase_if(sweeps_, [this](const auto& entry) {
      return entry.second.banned.empty() && !parts_.table.clusters().contains(entry.first);
    });
  }
  if (awaited_.size() > 2 * static_cast<std::size_t>(parts_.table.counts().total()))
    std::erase_if(awaited_, [this](const auto& entry) { return !parts_.table.find(entry.first); });
}

std::optional<Time> BadNodes::nextWake() const {
  return banEnds_.empty() ? std::nullopt : std::optional(banEnds_.begin()->first);
}

}  // namespace gangway
