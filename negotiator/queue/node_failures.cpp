// Also the part of LifeCycle that sends a job which has failed on one node to another.
#include "negotiator/queue/node_failures.hpp"

#include <fmt/core.h>
#include <sysexits.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <set>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/local_universe.hpp"
#include "core/model/node_fault.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

// On how many nodes a job may fail to start before it is blamed. A sweep keeps the good nodes busy, so that
// its jobs find the bad ones first; it gets more tries until one of its jobs has been held.
constexpr std::size_t triesOfOneJob = 3;
constexpr std::size_t triesInSweep = 8;
// A retry keeps off the nodes of this many failures, and waits this long for another.
constexpr std::size_t failuresAvoided = 3;
constexpr Duration longestAvoidance = 10min;
constexpr Duration avoidanceReviewPause = 5s;

bool mayBeNodesFault(const Fault& fault) {
  using enum HoldCode;
  const int cause = fault.errorNumber;
  if (fault.code == inputTransfer) return cause == ENOSPC || cause == EIO || cause == EROFS;
  // The first is a prolog's refusal.
  if (fault.code == cannotStart) return cause != EX_NOPERM && cause != E2BIG;
  return fault.code == cannotOpenInput || fault.code == cannotOpenOutput ||
         fault.code == cannotEnterDirectory;
}

bool hasBarelyRun(const Reports& reports) {
  return std::ranges::all_of(reports, [](const auto& entry) {
    return !entry.second.progress || entry.second.progress->runTime < 10s;
  });
}

bool pointsAtEnvironment(const Exit& exit) {
  if (exit.kind == Exit::Kind::signalled) return exit.code == SIGILL || exit.code == SIGBUS;
  return exit.kind == Exit::Kind::exited && (exit.code == 126 || exit.code == 127);
}

// Empty for a cluster that is no node of a DAG.
std::string dagNodeOf(const Cluster& cluster) {
  const classad::Expr* dag = cluster.common->find(attr::dagManJobId);
  const classad::Expr* name = dag != nullptr ? cluster.common->find(attr::dagNodeName) : nullptr;
  return name != nullptr ? dag->text() + " " + name->text().substr(0, 200) : "";
}

std::vector<std::string> nodesIn(const JobState& state, std::string_view attribute) {
  return split(changedText(state, attribute), ",");
}

}  // namespace

std::optional<NodeFailure> nodeFailureOf(const Span& job, const AttemptEnd& end) {
  using Kind = NodeFailure::Kind;
  if (isLocal(*job.cluster)) return std::nullopt;
  if (const auto* faulted = std::get_if<Faulted>(&end.verdict)) {
    if (!mayBeNodesFault(faulted->fault) || !hasBarelyRun(end.reports)) return std::nullopt;
    return NodeFailure{faulted->node, Kind::start, faulted->fault.reason};
  }
  const auto* finished = std::get_if<Finished>(&end.verdict);
  if (finished == nullptr || finished->timedOut || job.state->attempt->undelivered) return std::nullopt;
  const std::int64_t success =
      mayHave(job, attr::jobSuccessExitCode) ? attr::jobSuccessExitCode.of(job.ad()) : 0;
  if (finished->exit.kind != Exit::Kind::signalled && finished->exitCode() == success) return std::nullopt;
  if (!finished->missingLibrary.empty() && hasBarelyRun(end.reports))
    return NodeFailure{finished->node, Kind::start, "it lacks the library " + finished->missingLibrary};
  const std::string cause = finished->cause(false);
  return NodeFailure{finished->node, pointsAtEnvironment(finished->exit) ? Kind::environment : Kind::exit,
                     cause.empty() ? "it exited with status 0" : "it " + cause};
}

bool LifeCycle::fitsWithout(const Span& job, const JobState& state, const std::vector<std::string>& nodes,
                            Time now) {
  const JobState unconfined = withoutAttribute(state, attr::avoidedNodes);
  return parts_.policy.fitsWithout({job.cluster, job.range, unconfined.changes}, {nodes.begin(), nodes.end()},
                                   now);
}

bool LifeCycle::tryElsewhere(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  const auto failure = nodeFailureOf(job, end);
  if (!failure || failure->kind != NodeFailure::Kind::start) return false;
  const auto node = parts_.nodeTable.nodes().find(failure->node);
  // The nodes of a local pool are one machine.
  if (node == parts_.nodeTable.nodes().end() || isSocketPath(node->second.record.address)) return false;
  const bool loaderFailed = std::holds_alternative<Finished>(end.verdict);
  // Ranks on other nodes have begun.
  const classad::Ad ad = after.ad();
  if (loaderFailed && end.reports.size() > 1 && !attr::rerunnable.of(ad)) return false;

  std::vector<std::string> nodes = nodesIn(*job.state, attr::failedOnNodes);
  const bool failedThereBefore = std::ranges::count(nodes, failure->node) > 0;
  nodes.push_back(failure->node);
  const bool inSweep =
      job.cluster->jobs() > 1 && parts_.table.clusters().at(end.job.cluster).counts.held == 0;
  if (failedThereBefore || nodes.size() >= (inSweep ? triesInSweep : triesOfOneJob) ||
      !fitsWithout(job, *after.state, nodes, now)) {
    return false;
  }
  JobState next = *after.state;
  if (loaderFailed) {
    // It uses up no retry.
    for (const attr::Integer count : {attr::numJobStarts, attr::numJobCompletions})
      next = withAttribute(next, count, count.of(ad) - 1);
  }
  for (const attr::Text list : {attr::failedOnNodes, attr::avoidedNodes})
    next = withAttribute(next, list, join(nodes, ","));
  const std::string reason = fmt::format("it is tried on another node after it could not start on {}: {}",
                                         failure->node, failure->reason);
  move(job, Kind::requeued, requeuedUnstarted(next, reason, now), now);
  return true;
}

JobState LifeCycle::avoidingFailure(const Span& job, const JobState& next, const AttemptEnd& end, Time now) {
  std::vector<std::string> nodes = nodesIn(*job.state, attr::avoidedNodes);
  const auto faulty = std::ranges::find_if(end.reports, [](const auto& entry) {
    return entry.second.progress && isNodeFault(entry.second.progress->fault);
  });
  const auto failure = nodeFailureOf(job, end);
  if (!failure && faulty == end.reports.end()) return next;
  const std::string& node = failure ? failure->node : faulty->first;
  if (!parts_.nodeTable.nodes().contains(node)) return next;
  std::erase(nodes, node);
  nodes.push_back(node);
  while (!nodes.empty() && (nodes.size() > failuresAvoided || !fitsWithout(job, next, nodes, now)))
    nodes.erase(nodes.begin());
  return nodes.empty() ? next : withAttribute(next, attr::avoidedNodes, join(nodes, ","));
}

void LifeCycle::rememberAvoidance(const Span& ended) {
  constexpr std::size_t mostRemembered = 10'000;
  const std::string nodes = changedText(*ended.state, attr::avoidedNodes);
  const std::string dagNode = nodes.empty() ? "" : dagNodeOf(*ended.cluster);
  if (dagNode.empty()) return;
  if (avoidedByDagNode_.size() == mostRemembered) avoidedByDagNode_.erase(avoidedByDagNode_.begin());
  avoidedByDagNode_[dagNode] = nodes;
}

JobState LifeCycle::firstStateOf(const Cluster& cluster, Time now) {
  JobState state{.entered = now};
  if (avoidedByDagNode_.empty()) return state;
  const auto known = avoidedByDagNode_.extract(dagNodeOf(cluster));
  return known.empty() ? state : withAttribute(state, attr::avoidedNodes, known.mapped());
}

void LifeCycle::watchAvoidance(const Span& job, Time now) {
  if (job.state->waits() && !changedText(*job.state, attr::avoidedNodes).empty())
    avoidances_.set(now + std::max(avoidanceReviewPause, (now - job.state->entered) / 10), job);
}

void LifeCycle::reviewAvoidance(const Span& job, Time now) {
  const JobState& state = *job.state;
  // Where it could not even start, going back gains nothing.
  const bool patient =
      !changedText(state, attr::failedOnNodes).empty() || now < state.entered + longestAvoidance;
  if (patient && fitsWithout(job, state, nodesIn(state, attr::avoidedNodes), now))
    return watchAvoidance(job, now);
  move(job, Kind::edited, withoutAttribute(state, attr::avoidedNodes), now);
}

}  // namespace gangway
