#include "negotiator/queue/bad_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// It marks the drains that count towards the cap.
constexpr std::string_view badNodeReason = "jobs fail here that succeed elsewhere: ";
constexpr std::size_t longestEvidence = 600;
// The share of the nodes that may be out, on the word of one user and of several. One node always may.
constexpr std::size_t nodesPerOneUsersVerdict = 10;
constexpr std::size_t nodesPerVerdict = 4;

constexpr std::uint32_t smallestSweep = 5;
constexpr std::size_t mostWitnesses = 32;
constexpr Duration witnessLife = std::chrono::days(1);
// Any program fails now and then, so it takes more of those failures than of the kinds that point at a node.
constexpr std::size_t enoughPointedFailures = 3;
constexpr std::size_t enoughFailures = 5;

constexpr std::size_t mostFailingCommands = 10'000;

// An installed program is often an interpreter, and then its arguments say what runs.
std::string programOf(const Span& job) {
  const auto textOf = [&job](std::string_view name) {
    const classad::Expr* value = job.cluster->common->find(name);
    return value != nullptr ? value->text().substr(0, 500) : "";
  };
  const std::string program = textOf(attr::cmd);
  const bool installed = program.starts_with("\"/usr/") || program.starts_with("\"/bin/");
  return installed ? program + textOf(attr::arguments) : program;
}

bool isBadNodeDrain(const Drain& drain) {
  return drain.reason.starts_with(badNodeReason);
}

}  // namespace

void BadNodes::observe(const Span& job, const AttemptEnd& end, Time now) {
  if (job.state->attempt->undelivered) return;
  const std::string owner = attr::owner.of(*job.cluster->common);
  const auto failure = job.state->status == JobStatus::running ? nodeFailureOf(job, end) : std::nullopt;
  const auto* finished = std::get_if<Finished>(&end.verdict);
  const bool succeeded = finished != nullptr && !finished->timedOut && !nodeFailureOf(job, end);
  const bool counts = failure && parts_.nodeTable.nodes().contains(failure->node) && !isOut(failure->node);

  if (succeeded) {
    for (const auto& [node, report] : end.reports) noteSuccess(node, job, owner, now);
  }
  if (succeeded || (failure && failure->kind != NodeFailure::Kind::start))
    hearWitnesses(end.job, end, succeeded, now);
  // What a person has mended in between says nothing of the node.
  const auto after = parts_.table.find(end.job);
  if (!after || (after->state->status != JobStatus::idle && after->state->status != JobStatus::running)) {
    stopAwaiting(end.job);
  } else if (counts) {
    addWitness(job, owner, *failure, now);
  }

  if (job.cluster->jobs() < smallestSweep) {
    if (succeeded) commandSucceeded(job, owner);
    // One that has been tried on other nodes has failed on those too.
    const bool failedOnlyHere = changedText(*job.state, attr::failedOnNodes).empty();
    if (counts && !after && finished != nullptr && failedOnlyHere) commandFailed(job, owner, *failure, now);
    return;
  }
  if (succeeded) sweepSucceeded(job, end, now);
  if (counts) sweepFailed(job, *failure, now);
  reviewSweep(end.job.cluster, owner, now);
}

void BadNodes::noteSuccess(const std::string& node, const Span& job, const std::string& owner, Time now) {
  Successes& known = successes_[node];
  const Successes before = known;
  if (known.owner != owner) known = {owner, now, known.latest};
  known.latest = now;
  const auto witnesses = witnesses_.find(node);
  if (witnesses == witnesses_.end()) return;
  const std::string program = programOf(job);
  const auto cleared = std::erase_if(witnesses->second, [&](const Witness& witness) {
    return witness.failure.kind == NodeFailure::Kind::exit ||
           (witness.owner == owner && witness.program == program);
  });
  // Only the first success after a witness, and the first of another user, say something new of it.
  const auto isAnswered = [&](const Witness& witness) {
    return before.latest <= witness.time || (before.owner != owner && before.ofAnother <= witness.time);
  };
  if (cleared > 0 || std::ranges::any_of(witnesses->second, isAnswered)) unstored_.insert(node);
  if (witnesses->second.empty()) witnesses_.erase(witnesses);
}

bool BadNodes::isVouchedFor(const std::string& node, const std::string& owner, Time since) const {
  const auto known = successes_.find(node);
  if (known == successes_.end()) return false;
  return (known->second.owner == owner ? known->second.ofAnother : known->second.latest) > since;
}

void BadNodes::addWitness(const Span& job, const std::string& owner, const NodeFailure& failure, Time now) {
  const JobId id = job.range.front();
  std::vector<Witness>& witnesses = witnesses_[failure.node];
  std::erase_if(witnesses, [&](const Witness& witness) { return now - witness.time > witnessLife; });
  // Whether a sweep's ordinary failures are more than chance is for its own statistics to say.
  const auto repeats = [&](const Witness& witness) {
    return failure.kind == NodeFailure::Kind::exit ? witness.job.cluster == id.cluster : witness.job == id;
  };
  if (std::ranges::any_of(witnesses, repeats)) return;
  if (witnesses.size() == mostWitnesses) {
    // The earliest that still wait are the next to run, but one that has left the queue never will.
    const auto spent = std::ranges::find_if(witnesses, [this](const Witness& witness) {
      return !witness.succeededElsewhere && !witness.hasStandIn &&
             (!awaited_.contains(witness.job) || !parts_.table.find(witness.job));
    });
    if (spent == witnesses.end()) return;
    stopAwaiting(spent->job);
    witnesses.erase(spent);
  }
  witnesses.push_back({id, owner, programOf(job), failure, now});
  awaited_[id].insert(failure.node);
  unstored_.insert(failure.node);
}

void BadNodes::stopAwaiting(JobId job) {
  if (auto awaited = awaited_.extract(job)) unstored_.merge(awaited.mapped());
}

void BadNodes::hearWitnesses(JobId job, const AttemptEnd& end, bool succeeded, Time now) {
  const auto awaited = awaited_.find(job);
  if (awaited == awaited_.end()) return;
  for (const std::string& node : awaited->second) {
    const auto witnesses = witnesses_.find(node);
    if (witnesses == witnesses_.end() || end.reports.contains(node)) continue;
    const auto witness = std::ranges::find(witnesses->second, job, &Witness::job);
    if (witness == witnesses->second.end() ||
        !(succeeded || witness->failure.kind == NodeFailure::Kind::start))
      continue;
    witness->succeededElsewhere = true;
    unstored_.insert(node);
    judgeWitnesses(node, now);
  }
}

void BadNodes::commandFailed(const Span& job, const std::string& owner, const NodeFailure& failure,
                             Time now) {
  const std::string program = programOf(job);
  const auto isOfCommand = [&](const Witness& witness) {
    return witness.ended && witness.owner == owner && witness.program == program;
  };
  if (failingCommands_.size() == mostFailingCommands) failingCommands_.erase(failingCommands_.begin());
  const std::string before = std::exchange(failingCommands_[{owner, program}], failure.node);
  if (const auto others = witnesses_.find(before); before != failure.node && others != witnesses_.end()) {
    if (std::erase_if(others->second, isOfCommand) > 0) unstored_.insert(before);
  }

  addWitness(job, owner, failure, now);
  stopAwaiting(job.range.front());
  unstored_.insert(failure.node);
  for (Witness& witness : witnesses_.at(failure.node)) {
    witness.ended = witness.ended || witness.job == job.range.front();
    if (isOfCommand(witness) && witness.hasStandIn) witness.succeededElsewhere = true;
  }
  judgeWitnesses(failure.node, now);
}

// A success on the node itself has taken its witnesses away by now.
void BadNodes::commandSucceeded(const Span& job, const std::string& owner) {
  if (failingCommands_.empty()) return;
  const std::string program = programOf(job);
  const auto node = failingCommands_.find({owner, program});
  const auto witnesses = node != failingCommands_.end() ? witnesses_.find(node->second) : witnesses_.end();
  if (witnesses == witnesses_.end()) return;
  const auto waiting = std::ranges::find_if(witnesses->second, [&](const Witness& witness) {
    return witness.ended && !witness.hasStandIn && witness.owner == owner && witness.program == program;
  });
  if (waiting == witnesses->second.end()) return;
  waiting->hasStandIn = true;
  unstored_.insert(witnesses->first);
}

void BadNodes::judgeWitnesses(const std::string& node, Time now) {
  std::vector<const Witness*> heard;
  std::set<std::string> owners;
  for (const Witness& witness : witnesses_.at(node)) {
    if (!witness.succeededElsewhere || now - witness.time > witnessLife) continue;
    heard.push_back(&witness);
    owners.insert(witness.owner);
  }
  if (owners.size() == 1)
    std::erase_if(heard,
                  [&](const Witness* witness) { return isVouchedFor(node, witness->owner, witness->time); });
  const auto pointed = std::ranges::count_if(
      heard, [](const Witness* witness) { return witness->failure.kind != NodeFailure::Kind::exit; });
  if (static_cast<std::size_t>(pointed) < enoughPointedFailures && heard.size() < enoughFailures) return;
  std::vector<std::string> jobs;
  for (std::size_t index = 0; index < std::min(heard.size(), enoughFailures); ++index)
    jobs.push_back(heard[index]->job.text());
  takeOut(node, owners.size() > 1,
          fmt::format("{} of {}; the last time, {}", join(jobs, ", "),
                      join({owners.begin(), owners.end()}, " and "), heard.back()->failure.reason),
          now);
}

bool BadNodes::isOut(const std::string& node) const {
  const auto drains = parts_.policy.drains().find(node);
  return drains != parts_.policy.drains().end() && std::ranges::any_of(drains->second, isBadNodeDrain);
}

bool BadNodes::takeOut(const std::string& node, bool bySeveralUsers, const std::string& evidence, Time now) {
  if (isOut(node)) return true;
  std::size_t out = 0;
  std::size_t working = 0;
  for (const auto& [name, known] : parts_.nodeTable.nodes()) {
    if (isOut(name)) ++out;
    const auto drains = parts_.policy.drains().find(name);
    const bool drained = drains != parts_.policy.drains().end() && drains->second.front().from <= now;
    if (known.link && !drained && name != node) ++working;
  }
  const std::size_t cap = (out + working + 1) / (bySeveralUsers ? nodesPerVerdict : nodesPerOneUsersVerdict);
  if (working == 0 || out >= std::max<std::size_t>(cap, 1)) return false;

  const std::string reason = std::string(badNodeReason) + evidence.substr(0, longestEvidence);
  parts_.policy.drain(node, {reason, now}, now);
  parts_.decisions.push_back(fmt::format("node {} is taken out: {}", node, reason));
  witnesses_.erase(node);
  unstored_.insert(node);
  news_ = true;
  return true;
}

}  // namespace gangway
