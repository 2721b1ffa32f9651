#include "negotiator/queue/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/stop_terms.hpp"
#include "core/os/invariant.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/gang_orders.hpp"
#include "negotiator/queue/time_limits.hpp"

namespace gangway {
namespace {

using Phase = Progress::Phase;

// A failed MPI job has nothing left to save, and its ranks may be deaf to the soft signal.
constexpr Duration brokenGangGrace = std::chrono::seconds(2);

bool allReached(const Reports& reports, Phase phase) {
  return std::ranges::all_of(reports, [&](const auto& entry) { return entry.second.reached(phase); });
}

// On the word of an earlier negotiator, whose verdict was another: it may have lost a node that is back now.
bool droppedOutputs(const Progress& end) {
  return end.delivery.disposal.value_or(Disposal::deliver) != Disposal::deliver && !end.delivery.fault;
}

wire::Resumption resumptionOf(const JobState& state) {
  const Attempt& attempt = *state.attempt;
  const classad::Ad& changes = *state.changes;
  const auto stored = std::clamp<std::int64_t>(attr::storedCheckpoint.of(changes), 0, UINT32_MAX);
  const bool hasState = attempt.inPlace ? attr::numCkpts.of(changes) > 0 : stored > 0;
  return {static_cast<std::uint32_t>(stored), attempt.inPlace ? 0 : attempt.stay.continues,
          hasState || attr::numTimeLimits.of(changes) > 0};
}

bool isBrokenMpi(const Verdict& verdict, const Reports& reports) {
  return std::holds_alternative<Finished>(verdict) && std::ranges::any_of(reports, [](const auto& entry) {
           return entry.second.progress && entry.second.progress->mpi;
         });
}

}  // namespace

Usage usageOf(const Reports& reports) {
  Usage total;
  for (const auto& [node, report] : reports) {
    if (!report.progress) continue;
    total.userCpu += report.progress->usage.userCpu;
    total.systemCpu += report.progress->usage.systemCpu;
    total.peakMemory += report.progress->usage.peakMemory;
    total.peakDiskKib += report.progress->usage.peakDiskKib;
  }
  return total;
}

AttemptUsage attemptUsageOf(const Reports& reports, Time matched, Time now) {
  AttemptUsage used{.measured = usageOf(reports)};
  for (const auto& [node, report] : reports) {
    if (!report.progress) continue;
    const Duration since = report.idle() ? Duration{} : now - report.heard;
    const bool runs = report.reached(Phase::running) && !report.frozen();
    used.runTime = std::max(used.runTime, report.progress->runTime + (runs ? since : Duration{}));
    used.frozenTime =
        std::max(used.frozenTime, report.progress->frozenTime + (report.frozen() ? since : Duration{}));
  }
  used.wallTime = std::max(now - matched - used.frozenTime, used.runTime);
  return used;
}

Dispatcher::Dispatcher(const NodeTable& nodeTable, std::vector<AgentOrder>& orders, Setting setting)
    : nodeTable_(nodeTable), orders_(orders), setting_(std::move(setting)) {}

Dispatcher::Run& Dispatcher::track(const Span& job) {
  const JobId id = job.range.front();
  ensure(!runs_.contains(id), "a job has one attempt at a time");
  Run& run = runs_[id];
  run = {.id = {id, job.state->attempt->number}, .job = job, .rule = {.gang = job.cluster->isGang()}};
  if (run.rule.gang) {
    const classad::Ad ad = job.ad();
    run.rule.waitForAll = equalIgnoringCase(attr::parallelShutdownPolicy.of(ad), "WAIT_FOR_ALL");
    run.rule.successCode = static_cast<std::int32_t>(attr::jobSuccessExitCode.of(ad));
  }
  run.countdown = countdownOf(job, setting_.grace);
  run.longRun = LongRunRule::of(job);
  run.sharesOutput = sharedStreams_.shares(job, attr::out);
  run.sharesError = sharedStreams_.shares(job, attr::err);
  if (const auto& left = job.state->attempt->undelivered) {
    // The job's ad has the real verdict.
    run.verdict = Finished{};
    run.disposal = left->disposal;
    run.redelivery = left->tries;
    for (const std::string& node : left->nodes) run.reports[node] = {};
  } else {
    for (const auto& [node, incarnation] : job.state->attempt->incarnations) run.reports[node] = {};
  }
  for (auto& [node, report] : run.reports) {
    report.heard = job.state->attempt->matched;
    jobsOn_[node].insert(id);
  }
  run.phaseCounts = PhaseCounts(run.reports);
  return run;
}

void Dispatcher::start(const Span& job) {
  const Run& run = track(job);
  for (const auto& [node, report] : run.reports) sendStart(run, node);
}

void Dispatcher::adopt(const Span& job) {
  track(job).recounted = job.state->changes && affectsCountdown(*job.state->changes);
  if (job.state->stopping()) stop(job, setting_.grace);
}

void Dispatcher::recount(const Span& job) {
  Run& run = runs_.at(job.range.front());
  run.longRun = LongRunRule::of(job);
  const Countdown countdown = countdownOf(job, setting_.grace);
  if (std::exchange(run.countdown, countdown) == countdown) return;
  run.recounted = true;
  for (const auto& [node, report] : run.reports) {
    if (!report.idle()) order(node, wire::Recount{run.id, countdown});
  }
}

wire::Start Dispatcher::startOn(const Run& run, const std::string& node) const {
  const Cluster& cluster = *run.job.cluster;
  const Attempt& attempt = *run.job.state->attempt;
  wire::Start start{.attempt = run.id,
                    .epoch = setting_.epoch,
                    .inPlace = attempt.inPlace,
                    .carried = attempt.carried,
                    .sharesOutput = run.sharesOutput,
                    .sharesError = run.sharesError,
                    .redelivery = run.redelivery,
                    .submitAgent = cluster.origin.agent};
  start.countdown = run.countdown;
  if (run.job.state->changes) start.resumption = resumptionOf(*run.job.state);
  if (run.rule.gang) {
    if (!run.gangOrders) run.gangOrders = std::make_shared<GangOrders>(run.job, nodeTable_, setting_.watch);
    run.gangOrders->addShare(start, node);
  } else {
    start.parts.push_back({jobToText(run.job.ad()), cluster.environment(run.id.job.proc)});
    start.slots = attempt.placement;
  }
  return start;
}

std::optional<wire::Start> Dispatcher::describe(AttemptId attempt, const std::string& node) const {
  const auto found = runs_.find(attempt.job);
  if (found == runs_.end() || found->second.id != attempt || !nodeTable_.nodes().contains(node))
    return std::nullopt;
  const Run& run = found->second;
  if (const auto report = run.reports.find(node); report == run.reports.end() || report->second.over())
    return std::nullopt;
  wire::Start start = startOn(run, node);
  for (wire::Part& part : start.parts) part.environment.clear();
  const auto fillsIn = [](const wire::Part& part) {
    return std::ranges::any_of(
        part.ad, [](const auto& entry) { return entry.second.find("$$(") != std::string::npos; });
  };
  // The submit host needs the node's ad only for the names of files.
  if (std::ranges::any_of(start.parts, fillsIn)) start.machine = toText(setting_.nodeAd(node));
  return start;
}

bool Dispatcher::delivering(const std::string& node, AttemptId attempt) {
  const auto found = runs_.find(attempt.job);
  if (found == runs_.end() || found->second.id != attempt || !found->second.reports.contains(node))
    return false;
  Run& run = found->second;
  run.delivering.insert(node);
  const auto idle = [&](const auto& entry) {
    return entry.second.over() || run.delivering.contains(entry.first);
  };
  return !run.vacated && std::ranges::all_of(run.reports, idle) && !std::exchange(run.vacated, true);
}

void Dispatcher::sendStart(const Run& run, const std::string& node) {
  const Attempt& attempt = *run.job.state->attempt;
  wire::Start start = startOn(run, node);
  if (nodeTable_.nodes().contains(node)) start.machine = toText(setting_.nodeAd(node));
  start.inherited = run.job.cluster->inherited;
  if (node == attempt.placement.front().node) start.script = run.job.cluster->script;
  if (run.redelivery > 0) {
    order(node, std::move(start));
    return order(node, wire::Dispose{run.id, run.disposal});
  }
  if (run.rule.gang) run.gangOrders->addMembers(start, node);
  if (const auto mounts = attempt.mounts.find(node); mounts != attempt.mounts.end())
    start.mounts = mounts->second;
  order(node, std::move(start));
}

void Dispatcher::stop(const Span& job, Duration poolGrace, std::optional<Duration> notice) {
  Run& run = runs_.at(job.range.front());
  run.rule.stopped = true;
  const classad::Ad ad = job.ad();
  const JobStatus status = job.state->status;
  run.rule.removed = status == JobStatus::removed;
  if (status == JobStatus::held || status == JobStatus::removed || warningSignalOf(ad) == 0)
    notice = Duration{};
  const Duration warningTime = notice.value_or(std::min(warningTimeOf(ad), longestVacateTime));
  sendStops(run, {run.id, vacateTimeOf(ad, poolGrace), stopSignalOf(ad, status), warningTime,
                  warningTime > Duration{}});
}

void Dispatcher::discard(AttemptId attempt, const std::vector<std::string>& nodes) {
  for (const std::string& node : nodes) {
    if (nodeTable_.nodes().contains(node)) order(node, wire::Dispose{attempt, Disposal::discard});
  }
}

void Dispatcher::sendStops(Run& run, const wire::Stop& stop) {
  const bool cutsNotice = run.stop && run.stop->notice > Duration{} && stop.notice == Duration{};
  if ((run.stop && !cutsNotice) || run.verdict) return;
  run.stop = stop;
  answerFrozen(run);
  for (auto& [node, report] : run.reports) {
    report.stopped = !report.idle();
    if (report.stopped) order(node, stop);
  }
}

void Dispatcher::reconcile(const wire::Hello& hello, Time now) {
  std::map<AttemptId, const Progress*> unclaimed;
  for (const Progress& progress : hello.attempts) unclaimed[progress.attempt] = &progress;

  for (const JobId job : std::set(jobsOn_[hello.name])) {
    Run& run = runs_.at(job);
    NodeReport& known = run.reports.at(hello.name);
    const NodeReport before = known;
    if (const auto had = unclaimed.extract(run.id); had && had.mapped()->redelivery == run.redelivery) {
      known.hear(withPlausibleFigures(*had.mapped()), now);
      run.wasFrozen = run.wasFrozen || known.frozen();
    } else if (known.over()) {
      continue;
    } else if (run.redelivery > 0) {
      // The outputs are on the node's disk, and outlast its keeper.
      sendStart(run, hello.name);
      continue;
    } else if (known.reached(Phase::prepared) ||
               hello.incarnation != run.job.state->attempt->incarnations.at(hello.name)) {
      known.lost = true;
    } else {
      // Its keeper has never had the attempt. An agent that was only preparing it may have been restarted.
      known.progress.reset();
      known.heard = now;
      if (!run.stop) sendStart(run, hello.name);
    }
    if (run.recounted && !known.idle()) order(hello.name, wire::Recount{run.id, run.countdown});
    answerFrozen(run);
    if (run.verdict && known.reached(Phase::exited)) {
      if (!known.reached(Phase::ended)) order(hello.name, wire::Dispose{run.id, run.disposal});
    } else if (run.stop && !known.reached(Phase::exited)) {
      order(hello.name, *run.stop);
    } else if (run.released && !known.lost && !known.reached(Phase::running)) {
      order(hello.name, wire::Go{run.id});
    }
    reviewChange(run, before, known);
  }
  for (const auto& [id, progress] : unclaimed) report(hello.name, *progress, now);
}

void Dispatcher::report(const std::string& node, const Progress& progress, Time now) {
  const auto found = runs_.find(progress.attempt.job);
  if (found == runs_.end() || found->second.id != progress.attempt || !found->second.reports.contains(node)) {
    // Its end is recorded already, or it was given up for lost.
    if (progress.phase < Phase::exited) return order(node, wire::Stop{progress.attempt, Duration::zero()});
    if (progress.phase == Phase::ended) order(node, wire::Forget{progress.attempt});
    const bool holdsFiles = progress.phase == Phase::exited || progress.delivery.fault;
    if (holdsFiles && !setting_.awaitsOutputs(progress.attempt)) discard(progress.attempt, {node});
    return;
  }
  Run& run = found->second;
  if (progress.redelivery != run.redelivery) return;
  NodeReport& known = run.reports.at(node);
  const NodeReport before = known;
  known.hear(withPlausibleFigures(progress), now);
  run.wasFrozen = run.wasFrozen || progress.frozen;
  if (progress.frozen) answerFrozen(run);
  reviewChange(run, before, known);
}

void Dispatcher::lose(const std::string& node) {
  for (const JobId job : std::set(jobsOn_[node])) {
    Run& run = runs_.at(job);
    NodeReport& report = run.reports.at(node);
    if (report.over()) continue;
    const NodeReport before = report;
    report.lost = true;
    reviewChange(run, before, report);
  }
}

void Dispatcher::reviewChange(Run& run, const NodeReport& before, const NodeReport& after) {
  const bool judged = run.stop && run.stop->notice == Duration{};
  if (run.phaseCounts.update(before, after, judged) || (!judged && after.lost)) review(run);
}

void Dispatcher::review(Run& run) {
  run.phaseCounts = PhaseCounts(run.reports);
  if (run.verdict) return settle(run);
  const auto verdict = judgeLongRun(judge(run.reports, run.rule), run.reports, run.rule, run.longRun);
  if (!verdict) {
    if (run.rule.gang && !run.released && allReached(run.reports, Phase::prepared)) {
      run.released = true;
      for (const auto& [node, report] : run.reports) {
        if (!report.reached(Phase::running)) order(node, wire::Go{run.id});
      }
    }
    run.started = run.started || allReached(run.reports, Phase::running);
    return;
  }
  if (!std::ranges::all_of(run.reports, [](const auto& entry) { return entry.second.idle(); })) {
    const Duration grace = vacateTimeOf(run.job.ad(), setting_.grace);
    // A gang that has been warned keeps its notice, unless it has lost a node.
    const auto* interrupted = std::get_if<Interrupted>(&*verdict);
    if (run.rule.stopped && interrupted != nullptr && interrupted->cause == Interrupted::Cause::other) return;
    return sendStops(
        run, {run.id, isBrokenMpi(*verdict, run.reports) ? std::min(grace, brokenGangGrace) : grace, 0,
              timeToFollowCheckpoint(run.reports, run.rule, run.longRun, grace)});
  }
  run.verdict = verdict;
  if (auto* finished = std::get_if<Finished>(&*run.verdict); finished != nullptr && !finished->timedOut)
    finished->missingLibrary = run.reports.at(finished->node).progress->missingLibrary.substr(0, 300);
  if (!run.job.state->attempt->inPlace) {
    run.disposal = disposalOf(*run.verdict, run.job.ad());
    for (const auto& [node, report] : run.reports) {
      if (!report.over()) order(node, wire::Dispose{run.id, run.disposal});
    }
  }
  settle(run);
}

void Dispatcher::settle(Run& run) {
  if (!std::ranges::all_of(run.reports, [](const auto& entry) { return entry.second.over(); })) return;
  const JobId job = run.id.job;
  if (auto* saved = std::get_if<Interrupted>(&*run.verdict); saved != nullptr && saved->checkpointed) {
    if (saved->cause == Interrupted::Cause::checkpoint && !run.stayEndsFor.empty())
      *saved = {run.stayEndsFor, Interrupted::Cause::other, true};
    run.verdict = afterStoring(*saved, run.reports, run.job.state->attempt->inPlace);
  }
  for (const auto& [node, report] : run.reports) {
    if (std::holds_alternative<Finished>(*run.verdict) && run.redelivery == 0) {
      if (report.lost) {
        run.verdict = Interrupted{"node " + node + " was lost", Interrupted::Cause::node};
      } else if (run.disposal == Disposal::deliver && droppedOutputs(*report.progress)) {
        run.verdict = Interrupted{"node " + node + " has dropped its outputs"};
      }
    }
    if (report.reached(Phase::ended)) {
      order(node, wire::Forget{run.id});
    } else if (report.reached(Phase::exited) && run.redelivery == 0) {
      // It was given up, and has come back while the rest of the gang was being stopped.
      order(node, wire::Dispose{run.id, Disposal::discard});
    }
    jobsOn_[node].erase(job);
  }
  ended_.push_back({job, *run.verdict, std::move(run.reports), run.disposal});
  runs_.erase(job);
}

std::optional<LinkId> Dispatcher::linkOf(const std::string& node) const {
  const auto known = nodeTable_.nodes().find(node);
  return known != nodeTable_.nodes().end() ? known->second.link : setting_.submitHostLink(node);
}

void Dispatcher::order(const std::string& node, wire::ToAgent message) {
  // A node that is away gets its orders from reconcile().
  if (const auto link = linkOf(node)) orders_.push_back({*link, std::move(message)});
}

std::vector<AttemptEnd> Dispatcher::takeEnded() {
  return std::exchange(ended_, {});
}

std::set<AttemptId> Dispatcher::liveOn(const std::string& node) const {
  std::set<AttemptId> live;
  const auto jobs = jobsOn_.find(node);
  if (jobs == jobsOn_.end()) return live;
  for (const JobId job : jobs->second) {
    if (const Run& run = runs_.at(job); !run.reports.at(node).over()) live.insert(run.id);
  }
  return live;
}

bool Dispatcher::involves(const std::string& node) const {
  return std::ranges::any_of(runs_, [&](const auto& entry) { return entry.second.reports.contains(node); });
}

std::set<std::string> Dispatcher::involvedNodes() const {
  std::set<std::string> nodes;
  for (const auto& [job, run] : runs_) {
    for (const auto& [node, report] : run.reports) nodes.insert(node);
  }
  return nodes;
}

bool Dispatcher::confirmed(JobId job) const {
  return std::ranges::all_of(runs_.at(job).reports, [this](const auto& entry) {
    return entry.second.reached(Phase::ended) || (linkOf(entry.first) && !entry.second.frozen());
  });
}

bool Dispatcher::vouchedFor(JobId job, Time now) const {
  const Run& run = runs_.at(job);
  // A redelivery is not reported before its end.
  if (run.redelivery > 0) return true;
  return std::ranges::all_of(run.reports, [&](const auto& entry) {
    const NodeReport& report = entry.second;
    if (report.idle()) return true;
    return report.progress ? !report.progress->keeperSilent
                           : now - report.heard < nodeTable_.terms().silence();
  });
}

std::optional<AttemptUsage> Dispatcher::usage(JobId job, Time now) const {
  const Run& run = runs_.at(job);
  if (run.redelivery > 0) return std::nullopt;
  return attemptUsageOf(run.reports, run.job.state->attempt->matched, now);
}

}  // namespace gangway
