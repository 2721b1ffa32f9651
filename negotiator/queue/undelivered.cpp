// The part of LifeCycle that concerns outputs which could not be delivered. They wait on their nodes while
// the job is held. A release places the job on those nodes again, under the same attempt and with empty
// slots, and they only deliver.
#include "negotiator/queue/undelivered.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/event_text.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {
namespace {

using Cure = Delivery::Cure;

// The nodes, for people. A user who makes it undefined gives their files up.

template <class Change>
JobState withChanges(JobState state, const Change& change) {
  auto changes =
      state.changes ? std::make_shared<classad::Ad>(*state.changes) : std::make_shared<classad::Ad>();
  change(*changes);
  state.changes = std::move(changes);
  return state;
}

JobState withUndelivered(JobState state, const std::optional<Undelivered>& left) {
  auto attempt = std::make_shared<Attempt>(*state.attempt);
  attempt->undelivered = left;
  state.attempt = std::move(attempt);
  return withChanges(std::move(state), [&](classad::Ad& ad) {
    ad.erase(attr::undeliveredOn);
    if (left && !left->nodes.empty()) ad.set(attr::undeliveredOn, join(left->nodes, ","));
  });
}

std::vector<std::string> nodesWithOutputs(const Reports& reports) {
  std::vector<std::string> nodes;
  for (const auto& [node, report] : reports) {
    if (!report.reached(Progress::Phase::ended) || report.progress->delivery.fault) nodes.push_back(node);
  }
  return nodes;
}

Delivery deliveryOf(const NodeReport& report) {
  if (report.reached(Progress::Phase::ended)) return report.progress->delivery;
  return {.fault = Fault{HoldCode::outputTransfer, 0,
                         "the node went away before it had delivered; release the job when it is back"}};
}

Hold holdForOutputs(const std::string& node, const Delivery& delivery) {
  const Fault& fault = delivery.fault.value();
  const char* outlook = delivery.cure == Cure::rerun
                            ? "a release delivers what the job then names, or else runs it again"
                            : "a release delivers them without running the job again";
  if (fault.code != HoldCode::outputTransfer)
    return {fault.code, fault.errorNumber, fmt::format("on {}: {}", node, fault.reason)};
  return {fault.code, fault.errorNumber,
          fmt::format("on {}: {} (its files stay on the node for {} days, and {})", node, fault.reason,
                      undeliveredLife.count(), outlook)};
}

std::optional<std::string> firstAbsent(const std::vector<std::string>& nodes, const NodeTable& nodeTable) {
  for (const std::string& node : nodes) {
    const auto known = nodeTable.nodes().find(node);
    if (known == nodeTable.nodes().end() || !known->second.link) return node;
  }
  return std::nullopt;
}

Hold holdForAbsence(const std::string& node, JobId job) {
  return {HoldCode::outputTransfer, 0,
          fmt::format(
              "its outputs are on {}, which is away; release it when the node is back, or give them up with "
              "\"gangway edit {} {}=undefined\" and release it to run it again",
              node, job.text(), attr::undeliveredOn)};
}

}  // namespace

JobState delivered(JobState state, const AttemptEnd& end) {
  constexpr std::size_t longestNote = 2000;
  for (const auto& [attribute, member] : {std::pair{attr::leftBehind, &Delivery::leftBehind},
                                          std::pair{attr::renamedOutputs, &Delivery::renamed}}) {
    // A redelivery adds to what the first try has said.
    std::string text = state.attempt->undelivered ? state.changes->get(attribute).string().value_or("") : "";
    for (const auto& [node, report] : end.reports) {
      if (!report.progress) continue;
      const std::string more = (report.progress->delivery.*member).substr(0, longestNote);
      if (text.size() < longestNote && text.find(more) == std::string::npos)
        text += (text.empty() ? "" : ", ") + more;
    }
    if (text.empty() && state.changes->find(attribute) == nullptr) continue;
    state = withChanges(std::move(state), [&text, name = attribute](classad::Ad& ad) {
      ad.erase(name);
      if (!text.empty()) ad.set(name, text);
    });
  }
  return state;
}

bool LifeCycle::awaitsOutputs(AttemptId attempt) const {
  const auto job = parts_.table.find(attempt.job);
  return job && job->state->attempt && job->state->attempt->number == attempt.number &&
         job->state->attempt->undelivered;
}

JobState LifeCycle::withoutUndelivered(const Span& job, JobState state) {
  if (!state.attempt || !state.attempt->undelivered) return state;
  parts_.dispatcher.discard({job.range.front(), state.attempt->number}, state.attempt->undelivered->nodes);
  return withUndelivered(std::move(state), std::nullopt);
}

bool LifeCycle::holdUndelivered(const Span& job, const Span& after, const AttemptEnd& end, Time now) {
  std::vector<std::string> nodes = nodesWithOutputs(end.reports);
  std::erase_if(nodes, [&](const std::string& node) { return end.reports.at(node).lost; });
  if (nodes.empty()) return false;

  const JobStatus status = job.state->status;
  const bool finished = std::holds_alternative<Finished>(end.verdict);
  // A job that has not finished, and is not held, runs again and makes its outputs anew.
  if (status == JobStatus::removed || (!finished && status != JobStatus::held)) {
    parts_.dispatcher.discard({end.job, job.state->attempt->number}, nodes);
    return false;
  }
  const JobState next = withUndelivered(*after.state, Undelivered{nodes, end.disposal, finished});
  if (status == JobStatus::held) {
    move(job, Kind::stopped, next, now);
    return true;
  }
  const auto needsSomeone = std::ranges::find_if(
      nodes, [&](const std::string& node) { return deliveryOf(end.reports.at(node)).cure != Cure::retry; });
  if (needsSomeone == nodes.end()) {
    redeliver(job, next, now);
  } else {
    move(job, Kind::held,
         held(next, holdForOutputs(*needsSomeone, deliveryOf(end.reports.at(*needsSomeone))), now), now);
  }
  return true;
}

bool LifeCycle::wantsRedelivery(const JobState& state) const {
  if (!state.attempt || !state.attempt->undelivered) return false;
  const Undelivered& left = *state.attempt->undelivered;
  if (left.nodes.empty()) return left.finished;
  if (!state.changes->get(attr::undeliveredOn).string()) return false;
  // The outputs of an attempt that was cut short are not worth waiting for.
  return left.finished || !firstAbsent(left.nodes, parts_.nodeTable);
}

void LifeCycle::redeliver(const Span& job, JobState next, Time now) {
  Undelivered left = next.attempt->undelivered.value();
  if (left.nodes.empty()) {
    const auto state = std::make_shared<JobState>(withUndelivered(std::move(next), std::nullopt));
    return applyExitRules(job, {job.cluster, job.range, state}, {job.range.front()}, now);
  }
  if (const auto node = firstAbsent(left.nodes, parts_.nodeTable))
    return void(move(job, Kind::held, held(next, holdForAbsence(*node, job.range.front()), now), now));

  ++left.tries;
  auto attempt = std::make_shared<Attempt>(*next.attempt);
  attempt->undelivered = std::move(left);
  for (Slot& slot : attempt->placement) slot = {.node = slot.node, .rank = slot.rank, .part = slot.part};
  next.attempt = std::move(attempt);
  next.status = JobStatus::running;
  next.placed = true;
  parts_.dispatcher.start(move(job, Kind::redelivering, std::move(next), now));
}

void LifeCycle::finishRedelivery(const Span& job, const AttemptEnd& end, Time now) {
  // A restarted negotiator has given the policy the empty slots.
  parts_.policy.finished(end.job, false, now);
  Undelivered left = *job.state->attempt->undelivered;
  left.nodes = nodesWithOutputs(end.reports);
  JobState next = withUndelivered(delivered(*job.state, end), left);
  next.placed = false;

  if (next.status == JobStatus::removed)
    return void(move(job, Kind::stopped, withoutUndelivered(job, next), now));
  if (next.status == JobStatus::held) return void(move(job, Kind::stopped, next, now));

  const auto runAgain = [&](const std::string& reason) {
    move(job, Kind::requeued, requeued(withoutUndelivered(job, next), reason, now), now);
  };
  for (const std::string& node : left.nodes) {
    const Delivery delivery = deliveryOf(end.reports.at(node));
    if (delivery.cure == Cure::rerun) return runAgain(fmt::format("on {}: {}", node, delivery.fault->reason));
  }
  if (!left.nodes.empty()) {
    const Hold hold = holdForOutputs(left.nodes.front(), deliveryOf(end.reports.at(left.nodes.front())));
    return void(move(job, Kind::held, held(next, hold, now), now));
  }
  if (wantsRedelivery(next)) return redeliver(job, next, now);
  runAgain("the outputs of its last attempt have arrived, and it starts anew");
}

}  // namespace gangway
