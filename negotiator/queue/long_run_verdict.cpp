#include "negotiator/queue/long_run_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/model/stop_terms.hpp"
#include "core/model/transfer_mode.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/time_limits.hpp"

namespace gangway {
namespace {

// What the reports say together.
struct RankEnds {
  RankEnds(const Reports& reports, const LongRunRule& rule) {
    for (const auto& [node, report] : reports) {
      broken = broken || report.lost;
      allExited = allExited && report.progress && report.progress->allExited;
      if (report.progress) add(node, *report.progress, rule);
    }
  }

  void add(const std::string& node, const Progress& progress, const LongRunRule& rule) {
    broken = broken || progress.fault;
    mpi = mpi || progress.mpi;
    warned = warned || progress.warned;
    timedOut = timedOut || progress.timedOut;
    interrupted = interrupted || progress.interrupted;
    if (const auto left = rule.stay.left(progress.runTime, progress.age))
      stayIsOver = stayIsOver || *left <= rule.stay.warningTime;
    if (!rule.checkpoint) return;
    leaderSaved = leaderSaved || (progress.leader && rule.checkpoint->is(*progress.leader));
    for (const Exit& exit : progress.distinctExits) {
      if (exit.clean() && !rule.checkpoint->is(exit)) continue;
      std::optional<Finished>& first = rule.checkpoint->is(exit) ? saved : failed;
      if (!first || exit.unixMicroseconds < first->exit.unixMicroseconds) first = Finished{exit, node};
    }
  }

  // One rank speaks for all if it calls MPI_Abort, or if it is rank 0 of a gang that ends with that rank.
  bool isWhole(EndRule endRule) const {
    if (!saved || endRule.removed) return false;
    if (allExited && !failed) return true;
    if (endRule.stopped || timedOut || interrupted) return false;
    if (failed && failed->exit.unixMicroseconds < saved->exit.unixMicroseconds) return false;
    return saved->exit.kind == Exit::Kind::aborted ||
           (endsWithLeader(endRule) && leaderSaved && (!failed || wasKilled()));
  }
  bool endsWithLeader(EndRule endRule) const { return !mpi && !endRule.waitForAll; }
  bool wasKilled() const {
    const Exit& exit = failed->exit;
    return exit.kind == Exit::Kind::signalled && (exit.code == SIGTERM || exit.code == SIGKILL);
  }

  // The first checkpoint exit, and the first that was neither that nor clean.
  std::optional<Finished> saved;
  std::optional<Finished> failed;
  bool leaderSaved = false;
  bool allExited = true;
  bool broken = false;
  bool mpi = false;
  bool warned = false;
  bool timedOut = false;
  bool interrupted = false;
  // Too little of the job's time is left to begin another attempt.
  bool stayIsOver = false;
};

Verdict verdictAtLimit(const Reports& reports, const LongRunRule& rule, bool checkpointed) {
  if (rule.atTimeLimit != AtTimeLimit::end)
    return Interrupted{"it reached its time limit", Interrupted::Cause::timeLimit, checkpointed};
  return Finished{.exit = {.kind = Exit::Kind::signalled, .code = SIGTERM},
                  .node = reports.begin()->first,
                  .timedOut = true};
}

// A job that is warned cannot tell "finished" from "saved" without a checkpoint exit. If it has asked to be
// requeued, the safe reading is the second.
bool endsForWarning(const Finished& finished, const LongRunRule& rule) {
  const bool diedOfIt =
      finished.exit.kind == Exit::Kind::signalled && finished.exit.code == rule.warningSignal;
  return diedOfIt || (!rule.checkpoint && rule.atTimeLimit == AtTimeLimit::requeue);
}

Verdict verdictOnPartOfCheckpoint(const RankEnds& ends) {
  if (ends.failed && !ends.wasKilled()) return *ends.failed;
  return Faulted{{HoldCode::outputTransfer, 0,
                  fmt::format("rank {} left with a checkpoint, but other ranks did not follow; have every "
                              "rank exit once it has saved its state, or call MPI_Abort with that code",
                              ends.saved->exit.rank)},
                 ends.saved->node};
}

}  // namespace

LongRunRule LongRunRule::of(const Span& job) {
  const auto has = [&job](std::string_view name) { return mayHave(job, name); };
  if (!has(attr::successCheckpointExitCode) && !has(attr::successCheckpointExitBySignal) &&
      !has(attr::warningSignal) && !has(attr::onTimeLimit)) {
    return {};
  }
  const classad::Ad ad = job.ad();
  LongRunRule rule{checkpointExitOf(ad), atTimeLimitOf(ad), warningSignalOf(ad)};
  rule.savesWhenCut = !rule.checkpoint && !job.state->attempt->inPlace && asksForTransfer(ad) &&
                      !equalIgnoringCase(attr::whenToTransferOutput.of(ad), "ON_EXIT_OR_EVICT");
  if (rule.checkpoint) rule.stay = countdownOfStay(job);
  return rule;
}

std::optional<Verdict> judgeLongRun(std::optional<Verdict> judged, const Reports& reports, EndRule endRule,
                                    const LongRunRule& rule) {
  const RankEnds ends(reports, rule);
  if (ends.broken || (!judged && !ends.timedOut)) return judged;
  const auto* finished = judged ? std::get_if<Finished>(&*judged) : nullptr;
  const bool requeues = rule.atTimeLimit == AtTimeLimit::requeue;
  const bool whole = ends.isWhole(endRule);
  const bool checkpointed =
      whole || (rule.savesWhenCut && !endRule.removed && (ends.warned || (ends.timedOut && requeues)));

  if (ends.timedOut) return verdictAtLimit(reports, rule, checkpointed);
  if (finished == nullptr) {
    Interrupted interrupted = std::get<Interrupted>(*std::move(judged));
    interrupted.checkpointed = checkpointed;
    return interrupted;
  }
  if (endRule.stopped) {
    // Its exit is the answer to the warning, unless it could have said "saved" and has said "finished".
    const bool answers = ends.warned && !(rule.checkpoint && finished->exit.clean());
    if (ends.saved || answers) return Interrupted{.reason = "it was stopped", .checkpointed = checkpointed};
    return judged;
  }
  if (whole && !ends.stayIsOver)
    return Interrupted{"it saved a checkpoint", Interrupted::Cause::checkpoint, true};
  if (whole || (ends.warned && endsForWarning(*finished, rule)))
    return verdictAtLimit(reports, rule, checkpointed);
  return ends.saved ? verdictOnPartOfCheckpoint(ends) : *std::move(judged);
}

Duration timeToFollowCheckpoint(const Reports& reports, EndRule endRule, const LongRunRule& rule,
                                Duration grace) {
  if (!rule.checkpoint) return {};
  const RankEnds ends(reports, rule);
  if (!ends.saved || ends.failed || ends.broken || ends.timedOut || ends.interrupted ||
      ends.saved->exit.kind == Exit::Kind::aborted) {
    return {};
  }
  return ends.endsWithLeader(endRule) ? grace : std::max(grace, longestVacateTime);
}

Verdict afterStoring(Interrupted verdict, const Reports& reports, bool inPlace) {
  for (const auto& [node, report] : reports) {
    if (report.lost)
      return Interrupted{"node " + node + " was lost", Interrupted::Cause::node,
                         verdict.checkpointed && inPlace};
    const Delivery& delivery = report.progress->delivery;
    if (delivery.fault && (inPlace || delivery.cure == Delivery::Cure::rerun)) {
      Fault fault = *delivery.fault;
      if (!inPlace)
        fault.reason.insert(0, "its checkpoint was not stored, and a release goes back to the one before: ");
      return Faulted{std::move(fault), node};
    }
    if (!inPlace && (delivery.fault || delivery.disposal != Disposal::checkpoint))
      return Interrupted{"node " + node + " has not stored its checkpoint", Interrupted::Cause::node};
  }
  return verdict;
}

}  // namespace gangway
