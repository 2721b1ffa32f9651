#include "negotiator/queue/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/attributes/job.hpp"
#include "core/model/exit_words.hpp"
#include "core/model/node_fault.hpp"
#include "core/model/transfer_mode.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

void keepEarliest(std::optional<Finished>& earliest, const std::optional<Exit>& exit, const std::string& node,
                  bool deserted = false) {
  if (exit && (!earliest || exit->unixMicroseconds < earliest->exit.unixMicroseconds)) {
    earliest = Finished{*exit, node, deserted};
  }
}

// None of the node's ranks came to an end of its own, so the node was told to stop.
bool wasCutShort(const NodeReport& report) {
  if (!report.reached(Progress::Phase::exited)) return false;
  const Progress& end = *report.progress;
  return !end.mpi && !end.leader && !end.firstFailure && !end.firstUnconnected;
}

bool isSuccess(const Finished& finished, std::int64_t successCode) {
  return finished.exit.kind != Exit::Kind::signalled && finished.exitCode() == successCode;
}

std::optional<Verdict> problemOfNodes(const Reports& reports) {
  for (const auto& [node, report] : reports) {
    // What a lost node reports on its return may follow from its loss.
    if (report.lost || !report.progress || !report.progress->fault) continue;
    const auto& fault = report.progress->fault;
    // The node that it could not hear may be the lost one.
    if (fault->code == HoldCode::outOfResources && fault->errorNumber == EHOSTUNREACH &&
        std::ranges::any_of(reports, [](const auto& entry) { return entry.second.lost; }))
      continue;
    if (!isNodeFault(fault)) return Faulted{*fault, node};
    return Interrupted{fmt::format("node {} could not start it: {}", node, fault->reason)};
  }
  // Ranks crash when a peer's node goes, so this comes before any failure of theirs.
  for (const auto& [node, report] : reports) {
    if (report.lost) return Interrupted{"node " + node + " was lost", Interrupted::Cause::node};
    if (report.progress && report.progress->interrupted)
      return Interrupted{"node " + node + " stopped it", Interrupted::Cause::node};
  }
  return std::nullopt;
}

// A slot that leaves with status 0 is not at fault if slot 0's script alone has started an MPI program, such
// as a serial tool before its mpirun.
Finished blameFor(const Finished& broken, const Reports& reports) {
  if (!broken.deserted || !broken.exit.clean()) return broken;
  std::optional<Finished> lone;
  for (const auto& [node, report] : reports) {
    if (!report.progress || !report.progress->mpi) continue;
    if (report.progress->loneProgram.empty()) return broken;
    lone = Finished{
        {.unixMicroseconds = broken.exit.unixMicroseconds}, node, true, report.progress->loneProgram};
  }
  return lone.value_or(broken);
}

}  // namespace

int Finished::exitCode() const {
  return codeOfExit(exit, deserted);
}

std::string Finished::cause(bool gang) const {
  if (timedOut) return fmt::format("{}ran past its time limit", gang ? "it " : "");
  const std::string who = gang ? fmt::format("rank {} on {} ", exit.rank, node) : "";
  if (!loneProgram.empty()) {
    return fmt::format(
        "{0}ran the MPI program {1}, whose MPI_Init waits for all ranks, but another slot exited without "
        "running "
        "it; to run it in one slot, write: gangway-serial {1}",
        who, loneProgram);
  }
  const std::string words = wordsOfExit(exit, deserted);
  if (!missingLibrary.empty())
    return fmt::format("{}{}, since {} lacks the library {}", who, words, node, missingLibrary);
  return words.empty() ? "" : who + words;
}

std::optional<Verdict> judge(const Reports& reports, EndRule rule) {
  if (auto problem = problemOfNodes(reports)) return problem;

  bool mpi = false;
  bool allOver = true;
  bool cutShort = false;
  std::optional<Finished> leader;
  std::optional<Finished> failure;
  std::optional<Finished> firstToBreakMpi;
  for (const auto& [node, report] : reports) {
    allOver = allOver && report.idle();
    cutShort = cutShort || wasCutShort(report);
    if (!report.progress) continue;
    mpi = mpi || report.progress->mpi;
    keepEarliest(leader, report.progress->leader, node);
    keepEarliest(failure, report.progress->firstFailure, node);
    keepEarliest(firstToBreakMpi, report.progress->firstUnconnected, node, true);
    keepEarliest(firstToBreakMpi, report.progress->firstFailure, node);
  }

  Interrupted stopped{"it was stopped"};
  if (!rule.gang) {
    if (!allOver) return std::nullopt;
    return leader ? Verdict(*leader) : stopped;
  }
  // Nodes hear of a stop one by one, so ranks may have failed because of it.
  if (rule.stopped) return stopped;
  if (mpi && firstToBreakMpi) return blameFor(*firstToBreakMpi, reports);
  if (!mpi && !rule.waitForAll && leader) {
    // A slot that fails after slot 0 has left may have failed because of that.
    const bool spoilt = failure && failure->exit.unixMicroseconds <= leader->exit.unixMicroseconds;
    return spoilt && isSuccess(*leader, rule.successCode) ? *failure : *leader;
  }
  // By an earlier negotiator, for a loss that this one cannot see. The rest must not pass for the whole.
  if (cutShort) return stopped;
  if (!allOver) return std::nullopt;
  if (failure) return *failure;
  return leader ? Verdict(*leader) : stopped;
}

Disposal disposalOf(const Verdict& verdict, const classad::Ad& job) {
  // What has filled one disk must leave it at once, and not go on to fill the submit host's.
  const auto* faulted = std::get_if<Faulted>(&verdict);
  if (faulted != nullptr && isDiskFault(faulted->fault)) return Disposal::streamsOnly;
  const auto* interrupted = std::get_if<Interrupted>(&verdict);
  if (interrupted != nullptr && interrupted->checkpointed) return Disposal::checkpoint;
  if (!asksForTransfer(job)) return Disposal::deliver;
  const std::string when = upperCase(attr::whenToTransferOutput.of(job));
  const auto* finished = std::get_if<Finished>(&verdict);
  if (finished == nullptr) return when == "ON_EXIT_OR_EVICT" ? Disposal::keep : Disposal::streamsOnly;
  // It has made none of its outputs.
  if (!finished->missingLibrary.empty()) return Disposal::streamsOnly;
  const bool succeeded = isSuccess(*finished, attr::jobSuccessExitCode.of(job));
  return succeeded || when != "ON_SUCCESS" ? Disposal::deliver : Disposal::streamsOnly;
}

PhaseCounts::PhaseCounts(const Reports& reports) : nodes_(static_cast<int>(reports.size())) {
  for (const auto& [node, report] : reports) count(report, 1);
}

void PhaseCounts::count(const NodeReport& report, int sign) {
  if (report.reached(Progress::Phase::prepared)) prepared_ += sign;
  if (report.reached(Progress::Phase::running)) running_ += sign;
  if (report.idle()) idle_ += sign;
  if (report.over()) over_ += sign;
  if (report.progress && report.progress->mpi) mpi_ += sign;
}

bool PhaseCounts::update(const NodeReport& before, const NodeReport& after, bool judged) {
  const PhaseCounts was = *this;
  count(before, -1);
  count(after, 1);
  const auto completed = [&](int PhaseCounts::* phase) {
    return this->*phase == nodes_ && was.*phase < nodes_;
  };
  if (completed(&PhaseCounts::prepared_) || completed(&PhaseCounts::running_) ||
      completed(&PhaseCounts::idle_) || over_ == nodes_)
    return true;
  if (judged || !after.progress) return false;
  const Progress& now = *after.progress;
  return now.fault || now.interrupted || now.timedOut || now.leader || wasCutShort(after) ||
         (mpi_ > 0 && (was.mpi_ == 0 || now.firstFailure || now.firstUnconnected));
}

}  // namespace gangway
