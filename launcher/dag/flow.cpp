#include "launcher/dag/flow.hpp"

#include <utility>

namespace gangway::dag {
namespace {

// No end of a parent can satisfy it any more.
constexpr std::uint32_t brokenLink = UINT32_MAX;

bool isWithin(std::int64_t count, int limit) {
  return limit == 0 || count < limit;
}

}  // namespace

Flow::Flow(const Workflow& workflow)
    : dag_(workflow.dag),
      settings_(workflow.settings),
      states_(dag_.nodes.size()),
      queuedIn_(dag_.categories.size()),
      throttled_(dag_.categories.size()),
      provisioned_(!dag_.provisioner) {
  missing_.reserve(dag_.links.size());
  for (const Link& link : dag_.links) missing_.push_back(static_cast<std::uint32_t>(link.parents.size()));
  for (NodeIndex node = 0; node < states_.size(); ++node) {
    states_[node].waitsFor = static_cast<std::uint32_t>(dag_.nodes[node].in.size());
    if (dag_.nodes[node].kind != Node::Kind::service) ++total_;
  }
  counts_.front() = total_;
  for (NodeIndex node = 0; node < states_.size(); ++node) {
    if (dag_.nodes[node].done) setStage(node, Stage::done);
  }
  for (NodeIndex node = 0; node < states_.size(); ++node) {
    if (dag_.nodes[node].done) {
      settle(node, Stage::done);
    } else if (dag_.nodes[node].in.empty() && node != dag_.final) {
      begin(node);
    }
  }
}

void Flow::setStage(NodeIndex node, Stage stage, bool first) {
  const Node& facts = dag_.nodes[node];
  const Stage before = std::exchange(states_[node].stage, stage);
  ++version_;
  if (facts.kind != Node::Kind::service) {
    --counts_.at(static_cast<std::size_t>(before));
    ++counts_.at(static_cast<std::size_t>(stage));
  }
  if (facts.category && stage == Stage::queued) ++queuedIn_[*facts.category];
  if (facts.category && before == Stage::queued) {
    --queuedIn_[*facts.category];
    if (Line& line = throttled_[*facts.category]; peek(line, Stage::awaitsSubmit)) {
      awaitingSubmit_.push(line.top());
      line.pop();
    }
  }
  Line* line = stage == Stage::awaitsPre      ? &awaitingPre_
               : stage == Stage::awaitsSubmit ? &awaitingSubmit_
               : stage == Stage::awaitsPost   ? &awaitingPost_
                                              : nullptr;
  if (line == nullptr) return;
  ++tickets_;
  // The nodes that may begin when the others may not stand before them.
  const int rank = node == dag_.final ? 3 : node == dag_.provisioner ? 2 : facts.isOrdinary() ? 0 : 1;
  line->push({rank, facts.priority, first || settings_.depthFirst ? tickets_ : -tickets_, node});
}

void Flow::begin(NodeIndex node, bool first) {
  states_[node].preCode = -1;
  setStage(node,
           dag_.nodes[node].script(Script::Kind::pre) != nullptr ? Stage::awaitsPre : Stage::awaitsSubmit,
           first);
}

std::optional<NodeIndex> Flow::peek(Line& line, Stage stage) {
  while (!line.empty() && states_[line.top().node].stage != stage) line.pop();
  return line.empty() ? std::nullopt : std::optional(line.top().node);
}

bool Flow::mayBegin(NodeIndex node) const {
  return node == dag_.final || (!stopped_ && !halted_ && (provisioned_ || node == dag_.provisioner));
}

std::optional<NodeIndex> Flow::nextToSubmit() {
  while (const auto node = peek(awaitingSubmit_, Stage::awaitsSubmit)) {
    const Node& facts = dag_.nodes[*node];
    if (!mayBegin(*node) || (facts.isOrdinary() && !isWithin(count(Stage::queued), settings_.maxJobs))) break;
    const auto limit = facts.category ? dag_.categories[*facts.category].maxJobs : std::nullopt;
    if (!limit || queuedIn_[*facts.category] < *limit) return node;
    throttled_[*facts.category].push(awaitingSubmit_.top());
    awaitingSubmit_.pop();
  }
  return std::nullopt;
}

std::int64_t Flow::active() const {
  const std::int64_t running = count(Stage::pre) + count(Stage::queued) + count(Stage::post);
  if (stopped_) return running;
  return running + count(Stage::awaitsPost) + count(Stage::postDeferred) +
         (halted_ ? 0 : count(Stage::preDeferred));
}

std::optional<Step> Flow::next(bool maySubmit, std::optional<int> priority) {
  const auto give = [this](NodeIndex node, Stage stage, Part part) {
    setStage(node, stage);
    return Step{node, states_[node].retry, part};
  };
  if (const auto node = peek(awaitingPost_, Stage::awaitsPost);
      node && (!stopped_ || node == dag_.final) && isWithin(count(Stage::post), settings_.maxPost))
    return give(*node, Stage::post, Part::post);
  if (const auto node = peek(awaitingPre_, Stage::awaitsPre);
      node && mayBegin(*node) && isWithin(count(Stage::pre), settings_.maxPre))
    return give(*node, Stage::pre, Part::pre);
  if (const auto node = nextToSubmit()) {
    const bool fits =
        maySubmit && priority.value_or(dag_.nodes[*node].priority) == dag_.nodes[*node].priority;
    return fits ? std::optional(give(*node, Stage::queued, Part::jobs)) : std::nullopt;
  }
  if (!dag_.final || states_[*dag_.final].stage != Stage::unready || active() > 0) return std::nullopt;
  if (halted_ && count(Stage::done) + 1 < total_) stop(Status::halted);
  begin(*dag_.final);
  return next(maySubmit);
}

bool Flow::wants(Step step) const {
  const State& state = states_[step.node];
  if (state.stage == Stage::done || state.stage == Stage::failed || step.retry < state.retry) return false;
  if (step.retry > state.retry || state.stage == Stage::futile) return true;
  return step.part == Part::post ||
         state.stage <= (step.part == Part::pre ? Stage::preDeferred : Stage::queued);
}

void Flow::adopt(Step step) {
  states_[step.node].retry = step.retry;
  setStage(step.node, Stage::queued);
}

bool Flow::finish(Result result) {
  const Step step = result.step;
  if (!wants(step)) return false;
  const NodeIndex node = step.node;
  const Node& facts = dag_.nodes[node];
  State& state = states_[node];
  state.retry = step.retry;
  state.lastPart = step.part;
  state.lastCode = result.code;
  if (step.part == Part::jobs) state.cluster = result.cluster;
  if (step.part == Part::pre) state.preCode = result.code;
  if (facts.isOrdinary()) provisioned_ = true;
  const bool hasPost = facts.script(Script::Kind::post) != nullptr;

  if (step.part == Part::pre && result.code == facts.preSkip) {
    settle(node, Stage::done);
  } else if (step.part == Part::pre && result.code == 0) {
    // ABORT-DAG-ON 0 is meant for the node's end.
    setStage(node, Stage::awaitsSubmit);
  } else if (step.part == Part::pre && hasPost && settings_.alwaysRunPost && result.code != facts.abortOn) {
    jobs_[node] = {step, skippedForPre};
    setStage(node, Stage::awaitsPost);
  } else if (step.part == Part::jobs && hasPost) {
    jobs_[node] = std::move(result);
    setStage(node, Stage::awaitsPost);
  } else {
    endTry(node, result.code);
  }
  return true;
}

void Flow::endTry(NodeIndex node, int code) {
  const Node& facts = dag_.nodes[node];
  State& state = states_[node];
  const Result* jobs = jobsOf(node);
  // Its description would be as wrong at each retry, unless a script writes it.
  const bool hopeless =
      (jobs != nullptr ? jobs->code : code) == notSubmitted && facts.script(Script::Kind::pre) == nullptr;
  jobs_.erase(node);
  if (code == facts.abortOn && !stopped_) {
    abortedBy_ = node;
    stop(Status::aborted);
  }
  if (code == 0) return settle(node, Stage::done);
  if (stopped_ || hopeless || state.retry >= facts.retries || code == facts.unlessExit)
    return settle(node, Stage::failed);
  ++state.retry;
  begin(node, settings_.retryFirst);
}

void Flow::settle(NodeIndex node, Stage stage) {
  setStage(node, stage);
  if (stage == Stage::failed && dag_.nodes[node].kind != Node::Kind::service) failures_.push_back(node);
  if (node == dag_.provisioner && dag_.nodes[node].noop) provisioned_ = true;
  for (std::vector<NodeIndex> ended{node}; !ended.empty();) {
    const NodeIndex parent = ended.back();
    ended.pop_back();
    const Stage end = states_[parent].stage;
    for (const LinkIndex index : dag_.nodes[parent].out) {
      const Link& link = dag_.links[index];
      const bool satisfies = end == Stage::done || (end == Stage::failed && link.weak);
      std::uint32_t& missing = missing_[index];
      if (missing == brokenLink || missing == 0) continue;
      missing = satisfies ? missing - 1 : brokenLink;
      if (satisfies && missing > 0) continue;
      for (const NodeIndex child : link.children) {
        if (states_[child].stage != Stage::unready) continue;
        if (satisfies && --states_[child].waitsFor == 0) begin(child);
        if (satisfies) continue;
        setStage(child, Stage::futile);
        ended.push_back(child);
      }
    }
  }
}

void Flow::defer(Step step) {
  setStage(step.node, step.part == Part::pre ? Stage::preDeferred : Stage::postDeferred);
}

void Flow::resume(Step step) {
  setStage(step.node, step.part == Part::pre ? Stage::awaitsPre : Stage::awaitsPost);
}

void Flow::stop(Status why) {
  if (!stopped_) stopped_ = why;
  ++version_;
}

bool Flow::isOver() const {
  if (dag_.final) return states_[*dag_.final].stage >= Stage::done;
  if (active() > 0) return false;
  // What waits for the caller to submit again.
  return awaitingSubmit_.empty() || !mayBegin(awaitingSubmit_.top().node);
}

Status Flow::status() const {
  if (stopped_) return *stopped_;
  if (count(Stage::failed) > 0) return Status::nodeFailed;
  return halted_ ? Status::halted : Status::well;
}

int Flow::exitStatus() const {
  if (dag_.final && stopped_ != Status::halted) return states_[*dag_.final].stage == Stage::done ? 0 : 1;
  if (!abortedBy_) return count(Stage::done) == total_ ? 0 : 1;
  const int code = dag_.nodes[*abortedBy_].abortReturn.value_or(states_[*abortedBy_].lastCode);
  return code >= 0 && code <= 255 ? code : 1;
}

const Result* Flow::jobsOf(NodeIndex node) const {
  const auto found = jobs_.find(node);
  return found == jobs_.end() ? nullptr : &found->second;
}

}  // namespace gangway::dag
