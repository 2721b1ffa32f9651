#include "negotiator/queue/dag_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_record.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {
namespace {

// The HoldReasonSubCode that tells this hold from one of the node's own, which a release of the DAG leaves.
constexpr std::int64_t heldWithDag = 7;
constexpr std::size_t dagNodesInSlice = 2000;

bool isHeldWithDag(const JobState& state) {
  return state.status == JobStatus::held &&
         attr::holdReasonCode.of(*state.changes) == static_cast<int>(HoldCode::userRequest) &&
         attr::holdReasonSubCode.of(*state.changes) == heldWithDag;
}

}  // namespace

std::optional<ClusterId> dagOf(const Cluster& cluster) {
  // A file may set DAGManJobId as a mere label.
  if (cluster.common->find(attr::dagRootJobId) == nullptr) return std::nullopt;
  const std::int64_t id = attr::dagManJobId.of(*cluster.common);
  // A DAG is older than its nodes, so none lies within itself.
  if (id <= 0 || id >= number(cluster.id)) return std::nullopt;
  return ClusterId{static_cast<std::uint32_t>(id)};
}

bool runsDag(const Cluster& cluster) {
  return cluster.jobs() == 1 && cluster.common->find(attr::dagFile) != nullptr;
}

DagNodes::DagNodes(const JobTable& table, LifeCycle& lifeCycle) : table_(table), lifeCycle_(lifeCycle) {
  for (const auto& [id, entry] : table_.clusters()) {
    add(*entry.cluster);
    // The last negotiator may have ended between a DAG's release and that of its nodes.
    if (entry.counts.held > 0 && dagOf(*entry.cluster)) due_.try_emplace(id, Action::release);
  }
}

void DagNodes::add(const Cluster& node) {
  const auto id = dagOf(node);
  if (!id) return;
  const auto dag = table_.clusters().find(*id);
  if (dag == table_.clusters().end()) {
    due_[node.id] = Action::remove;
  } else if (dag->second.owner == table_.clusters().at(node.id).owner) {
    nodes_[*id].insert(node.id);
    if (dag->second.counts.held > 0) due_[node.id] = Action::hold;
  }
}

void DagNodes::observe(const Transition& transition) {
  using Kind = Transition::Kind;
  const Cluster& cluster = *transition.jobs.cluster;
  const bool left = !table_.clusters().contains(cluster.id);
  if (transition.kind == Kind::submitted) add(cluster);
  if (const auto siblings = left ? nodes_.find(dagOf(cluster).value_or(ClusterId{})) : nodes_.end();
      siblings != nodes_.end()) {
    siblings->second.erase(cluster.id);
    if (siblings->second.empty()) nodes_.erase(siblings);
  }

  const auto nodes = nodes_.find(cluster.id);
  if (nodes == nodes_.end()) return;
  const auto order = [&](Action action) {
    for (const ClusterId node : nodes->second) due_[node] = action;
  };
  if (left || transition.kind == Kind::removed) return order(Action::remove);
  if (transition.kind == Kind::held) order(Action::hold);
  if (transition.kind == Kind::released) order(Action::release);
}

void DagNodes::advance(Time now) {
  for (std::size_t count = 0; count < dagNodesInSlice && !due_.empty(); ++count) {
    const auto next = due_.extract(due_.begin());
    carryOut(next.key(), next.mapped(), now);
  }
}

void DagNodes::carryOut(ClusterId node, Action action, Time now) {
  for (const Span& jobs : table_.within({node, 0, maxClusterRows})) {
    const JobStatus status = jobs.state->status;
    const std::uint32_t dag = number(dagOf(*jobs.cluster).value());
    if (status == JobStatus::removed) continue;
    if (action == Action::remove) {
      lifeCycle_.remove(jobs, fmt::format("its DAG {} was removed or has ended", dag), now);
    } else if (action == Action::release && isHeldWithDag(*jobs.state)) {
      lifeCycle_.release(jobs, fmt::format("its DAG {} was released", dag), now);
    } else if (action == Action::hold && status != JobStatus::held) {
      const std::string reason =
          fmt::format(R"(its DAG {0} is held; "gangway release {0}" lets all go on)", dag);
      const auto runner = table_.find({ClusterId{dag}, 0});
      const std::string admin = runner ? changedText(*runner->state, attr::heldByAdmin) : "";
      lifeCycle_.hold(jobs, {HoldCode::userRequest, heldWithDag, reason, admin}, now);
    }
  }
}

std::vector<Span> DagNodes::jobsOf(ClusterId dag, bool stalledOnly) const {
  std::vector<Span> all;
  for (std::vector<ClusterId> open{dag}; !open.empty();) {
    const auto nodes = nodes_.find(open.back());
    open.pop_back();
    if (nodes == nodes_.end()) continue;
    for (const ClusterId node : nodes->second) {
      for (Span& jobs : table_.within({node, 0, maxClusterRows})) {
        if (runsDag(*jobs.cluster) && jobs.state->status == JobStatus::running && nodes_.contains(node) &&
            (!stalledOnly || attr::dagStalled.of(*jobs.state->changes))) {
          open.push_back(node);
        } else {
          all.push_back(std::move(jobs));
        }
      }
    }
  }
  return all;
}

std::optional<std::vector<Span>> DagNodes::stalledOn(const Span& dag) const {
  const JobState& state = *dag.state;
  if (state.status != JobStatus::running || !attr::dagStalled.of(*state.changes)) return std::nullopt;
  std::vector<Span> jobs = jobsOf(dag.range.cluster, true);
  std::erase_if(jobs,
                [](const Span& node) { return node.cluster->common->find(attr::dagLifetimeJob) != nullptr; });
  if (jobs.empty() || !std::ranges::all_of(jobs, heldForGood)) return std::nullopt;
  return jobs;
}

int DagNodes::depthOf(const Cluster& cluster) const {
  // Beyond the depth to which a DAG's own process goes.
  constexpr int deepest = 32;
  int depth = 0;
  for (auto id = dagOf(cluster); id && depth < deepest; ++depth) {
    const auto dag = table_.clusters().find(*id);
    id = dag == table_.clusters().end() ? std::nullopt : dagOf(*dag->second.cluster);
  }
  return depth;
}

}  // namespace gangway
