#include "negotiator/policy/explanation.hpp"

#include <fmt/core.h>

#include "core/classad/budget.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/diagnosis.hpp"
#include "negotiator/policy/maintenance.hpp"

namespace gangway::policy {
namespace {

constexpr std::size_t maxListed = 10;

std::string_view basisWords(Basis basis) {
  switch (basis) {
    case Basis::limit:
      return "by the running jobs' declared limits";
    case Basis::history:
      return "by earlier runs of the running jobs";
    case Basis::none:
      break;
  }
  return "a rough guess, as a job in the way declares no limit and no earlier run tells its length";
}

// Jobs that no node can run are in nobody's way. Once finding those has taken a slice, the rest count.
bool isInTheWay(const State& state, const Bucket& bucket, const classad::WorkMeter& meter) {
  return meter.work() >= state.sliceWork || state.isFeasible(bucket.autocluster());
}

std::int64_t runnableJobs(const State& state, const Account& account, const classad::WorkMeter& meter) {
  std::int64_t count = 0;
  for (const UserQueue* line : state.backlog.lines(account)) {
    for (const auto& [place, bucket] : *line) {
      if (isInTheWay(state, *bucket, meter)) count += bucket->jobs;
    }
  }
  return count;
}

std::int64_t jobsBefore(const State& state, const UserQueue& queue, const Place& place,
                        const classad::WorkMeter& meter) {
  std::int64_t count = 0;
  for (auto at = queue.begin(); at != queue.end() && at->first < place; ++at) {
    if (!isInTheWay(state, *at->second, meter)) continue;
    for (const auto& entry : at->second->waitingRanges) {
      const JobRange& range = entry.second.jobs.range;
      if (!(Place{at->first.priority, range.front()} < place)) break;
      const bool within = at->first.priority == place.priority && range.cluster == place.job.cluster;
      count += within ? std::min(range.count, place.job.proc - range.first) : range.count;
    }
  }
  return count;
}

// Why `other` goes before the account, or "" if it does not.
std::string advantage(const State& state, const Account& other, const Profile& profile, Time now) {
  if (state.backlog.queue(other).empty()) return "";
  const Account& own = *profile.account;
  if (state.isOverdue(*state.backlog.queue(other).begin()->second, now)) {
    return fmt::format("has a job that has waited more than {}",
                       formatDuration(state.config.scheduling.overdueAfter));
  }
  if (const std::int64_t tier = tierOf(state.backlog.queue(other).begin()->first.priority);
      tier != profile.tier())
    return tier > profile.tier() ? "has jobs in a queue of higher priority" : "";
  const Projection none;
  if (other.group != own.group) {
    if (none.load(other).first >= none.load(own).first) return "";
    const auto describe = [](const Group& group) {
      return fmt::format("{} holds {:.0f} CPUs' worth at weight {:g}",
                         group.name.empty() ? "the rest of the pool" : "group " + group.name, group.held,
                         group.weight);
    };
    return describe(*other.group) + ", and " + describe(*own.group);
  }
  if (other.load() >= own.load()) return "";
  return fmt::format(
      "holds {:.0f} CPUs' worth at priority {:.2f}, and {} holds {:.0f} at {:.2f} (lower is better)",
      other.held, other.priority(), own.user, own.held, own.priority());
}

std::vector<Explanation::Ahead> whoIsAhead(const State& state, const Bucket& bucket, JobId job, Time now) {
  const classad::WorkMeter meter;
  const Account& own = bucket.account();
  const Place place{bucket.profile->priority, job};
  std::vector<std::pair<double, Explanation::Ahead>> ranked;
  for (const auto& entry : state.accounts.active()) {
    const Account& other = *entry.second;
    if (&other == &own || !state.isFairShare()) {
      std::int64_t before = 0;
      for (const UserQueue* line : state.backlog.lines(other))
        before += jobsBefore(state, *line, place, meter);
      const char* reason = state.isFairShare() ? "the same user's, of higher priority or submitted earlier"
                                               : "submitted earlier";
      if (before > 0) ranked.push_back({own.load(), {other.user, before, reason}});
    } else if (std::string reason = advantage(state, other, *bucket.profile, now); !reason.empty()) {
      const std::int64_t jobs = runnableJobs(state, other, meter);
      if (jobs > 0) ranked.push_back({other.load(), {other.user, jobs, std::move(reason)}});
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::vector<Explanation::Ahead> ahead;
  for (std::size_t i = 0; i < std::min(ranked.size(), maxListed); ++i)
    ahead.push_back(std::move(ranked[i].second));
  return ahead;
}

struct Hindrance {
  std::string text;
  // A job that is known to end sooner would get the node.
  bool wantsShorterJob = false;
};

// What keeps the job from one node that suits it.
Hindrance hindrance(const State& state, const Autocluster& autocluster, const Node& node,
                    const Outlook& outlook,
                    const std::unordered_map<const Node*, const ReservationPlan*>& plans, bool lacksNodes) {
  if (!node.up) return {"absent"};
  if (!node.unhealthyReason.empty()) return {"unhealthy (" + node.unhealthyReason + ")"};
  const std::string reason = !node.drain || node.drain->reason.empty() ? "" : " (" + node.drain->reason + ")";
  if (!node.inService) return {"drained by an admin" + reason};
  if (const LiveReservation* kept = node.reservationInTheWay(outlook)) {
    if (kept->inForce)
      return {fmt::format("reserved for {} until {}", kept->terms.name, formatTime(kept->next.until))};
    return {fmt::format("reserved for {} from {}, and the job is not known to end by then", kept->terms.name,
                        formatTime(kept->next.from)),
            true};
  }
  if (!node.clearsDrain(outlook)) {
    return {fmt::format("due for maintenance at {}{}, and the job is not known to end by then",
                        formatTime(node.drain->from), reason),
            true};
  }
  const Part& part = *std::ranges::find_if(
      autocluster.parts, [&](const Part& p) { return p.slotsIn(node, node.total, When::later) > 0; });
  if (part.slotsIn(node, node.free, When::now) == 0) {
    const Amounts& demand = part.demandOn(node);
    if (part.exclusive) return {"in use, and the job needs whole nodes"};
    if (node.free.cpus < demand.cpus) return {"too few free CPUs"};
    if (node.free.memory < demand.memory) return {"too little free memory"};
    if (node.free.disk < demand.disk) return {"too little free disk"};
    for (std::size_t i = 0; i < demand.named.size(); ++i) {
      if (node.free.namedAt(i) < demand.named[i]) return {"too little free " + state.pool.resources()[i]};
    }
    return {"too few free GPUs"};
  }
  if (const auto plan = plans.find(&node); plan != plans.end()) {
    return {fmt::format("kept for job {} of {}, which is to start in about {}", plan->second->job.text(),
                        plan->second->account->user,
                        formatDuration(std::max(plan->second->start - outlook.now, Duration()))),
            true};
  }
  return {lacksNodes ? "free, but not enough for the whole gang" : "free"};
}

void describeNodes(const State& state, Bucket& bucket, JobId job, Time now, Explanation& into) {
  const Outlook outlook = state.outlook(bucket, now);
  std::unordered_map<const Node*, const ReservationPlan*> plans;
  for (const ReservationPlan& plan : state.plans) {
    for (const Node* node : plan.nodes) {
      if (plan.job != job) plans.emplace(node, &plan);
    }
  }
  std::map<std::string, std::vector<std::string>> nodes;
  bool couldBackfill = false;
  const bool lacksNodes =
      !bucket.autocluster().isSingleSlot() && bucket.profile->exhausted(state.pool) == nullptr;
  for (const Node& node : state.pool.nodes()) {
    if (!bucket.autocluster().suits(node)) continue;
    Hindrance why = hindrance(state, bucket.autocluster(), node, outlook, plans, lacksNodes);
    couldBackfill = couldBackfill || why.wantsShorterJob;
    nodes[std::move(why.text)].push_back(node.name);
  }
  std::vector<std::pair<std::string, std::vector<std::string>>> groups(nodes.begin(), nodes.end());
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.second.size(); });
  for (std::size_t i = 0; i < std::min(groups.size(), maxListed); ++i) {
    const auto& [why, names] = groups[i];
    into.notes.push_back(
        fmt::format("{} ({:.200}): {}.", counted(std::ssize(names), "node"), foldNodeList(names), why));
  }
  const auto& prediction = state.predict(bucket);
  if (couldBackfill && job == bucket.front() && prediction &&
      prediction->source != Prediction::Source::none) {
    into.notes.push_back(fmt::format(
        "By earlier runs of {}, it is expected to take {}, and most likely from {} to {}.",
        prediction->source == Prediction::Source::program ? "its program" : "its user's other programs",
        formatDuration(prediction->median), formatDuration(prediction->low),
        formatDuration(prediction->high)));
  }
  if (couldBackfill && !bucket.profile->limit) {
    into.notes.emplace_back(
        "With a short enough allowed_execute_duration (or --time), it could use that room meanwhile.");
  }
}

std::string reservedSummary(const Reservation& reservation, Time now) {
  const bool one = reservation.nodes.size() == 1;
  const std::string nodes = fmt::format("{:.200} {}", foldNodeList(reservation.nodes), one ? "is" : "are");
  const Duration wait = std::max(reservation.start - now, Duration());
  std::string summary =
      reservation.evicting
          ? fmt::format("has a reservation: {} being freed for it by eviction; estimated start in about {}",
                        nodes, formatDuration(wait))
          : fmt::format("has a reservation: {} being freed for it; estimated start in {}, at {} ({})", nodes,
                        formatDuration(wait), formatTime(now + wait), basisWords(reservation.basis));
  if (reservation.latest) summary += fmt::format(", and {} at the latest", formatTime(*reservation.latest));
  return summary;
}

// What can still make the estimate wrong.
void addCaveats(const State& state, Bucket& bucket, const Reservation& reservation, Time now,
                Explanation& into) {
  if (reservation.latest) return;
  into.notes.emplace_back(
      state.isFairShare()
          ? "The estimate is no promise: a more deserving job may go first, and one that is "
            "let in meanwhile may run longer than expected."
          : "The estimate is no promise: an earlier job that becomes able to run goes first.");
  if (const auto last = lastStartBeforeWindow(state, bucket, reservation, now)) {
    into.notes.push_back(fmt::format(
        "After {} it can no longer end before {} of these nodes, and loses its "
        "reservation until that is over.",
        formatTime(*last),
        state.pool.advanceReservations().empty() ? "the maintenance" : "a drain or an admin's reservation"));
  }
}

std::string maintenanceSummary(const MaintenanceWait& wait, Time now) {
  const std::string window = wait.isReservation ? "reservation " + wait.window.reason : "maintenance";
  const std::string what =
      wait.window.from <= now
          ? "waits for nodes that are " +
                (wait.isReservation ? "reserved for " + wait.window.reason : "drained")
          : fmt::format(
                "waits until after the {} at {}: it is not expected to get its nodes in time "
                "to end before that",
                window, formatTime(wait.window.from));
  if (!wait.notBefore) return what + "; no time is known at which enough nodes are back";
  return fmt::format("{}; enough nodes are back in {}, at {}", what, formatDuration(*wait.notBefore - now),
                     formatTime(*wait.notBefore));
}

}  // namespace

std::optional<Explanation> explainWait(const State& state, JobId job, Time now) {
  Bucket* bucket = state.backlog.bucketOf(job);
  if (bucket == nullptr) return std::nullopt;
  const Profile& profile = *bucket->profile;
  Jobs jobs = state.backlog.waitingRangeOf(job)->jobs;
  jobs.range = JobRange::of(job);
  Explanation why = diagnose(state, jobs, profile, now);
  why.since = state.backlog.waitingRangeOf(job)->since;
  using Cause = Explanation::Cause;
  if (why.cause == Cause::impossible) {
    why.summary = "cannot run on this pool as it is, " + why.summary;
    return why;
  }

  describeNodes(state, *bucket, job, now, why);
  const std::vector<Reservation> reservations = reportReservations(state);
  if (const auto own = std::ranges::find(reservations, job, &Reservation::job); own != reservations.end()) {
    why.cause = Cause::reserved;
    why.reservation = *own;
    why.summary = reservedSummary(*own, now);
    addCaveats(state, *bucket, *own, now, why);
    return why;
  }
  // Nodes that are drained until further notice are like absent ones.
  if (const auto wait = maintenanceWait(state, *bucket, now);
      wait && (wait->notBefore || state.isFeasible(bucket->autocluster()))) {
    why.cause = Cause::unavailable;
    why.notBefore = wait->notBefore;
    why.summary = maintenanceSummary(*wait, now);
    return why;
  }
  if (!state.isFeasible(bucket->autocluster())) {
    why.cause = Cause::unavailable;
    why.summary = "waits for nodes that are absent, drained or unhealthy";
    return why;
  }
  why.ahead = whoIsAhead(state, *bucket, job, now);
  if (const auto* use = profile.exhausted(state.pool)) {
    const Limit& limit = *use->limit;
    why.cause = Cause::limit;
    why.summary = fmt::format("waits for the {}: {:.10g} of {} {} in use, and it needs {:.10g}", limit.title,
                              limit.used, limit.amount(limit.capacity), limit.used == 1 ? "is" : "are",
                              use->with(profile.leastHeld(state.pool)));
    if (limit.used + use->with(profile.leastHeld(state.pool)) <= limit.capacity)
      why.summary += "; the rest is kept for a job that is ahead of it";
  } else {
    why.summary = why.ahead.empty() ? "waits for room on the nodes that suit it"
                                    : "waits for its turn: other jobs are ahead of it";
  }
  return why;
}

}  // namespace gangway::policy
