#include "launcher/dag/node_jobs.hpp"

#include <algorithm>
#include <utility>

namespace gangway::dag {

void NodeJobs::tally(const Tracked& cluster, JobStatus status, std::int64_t change) {
  if (workflow_.dag.nodes[cluster.step.node].kind != Node::Kind::service)
    counts_.at(static_cast<std::size_t>(status)) += change;
}

NodeJobs::Tracked& NodeJobs::add(ClusterId cluster, Step step, std::uint32_t jobs) {
  const auto [found, isNew] = clusters_.try_emplace(cluster);
  if (!isNew) return found->second;
  found->second = {step, std::vector(jobs, JobStatus::idle), std::vector<std::optional<int>>(jobs), jobs};
  tally(found->second, JobStatus::idle, jobs);
  return found->second;
}

NodeJobs::News NodeJobs::apply(const JobEvent& event) {
  Tracked& cluster = clusters_.at(event.jobs.cluster);
  const Node& node = workflow_.dag.nodes[cluster.step.node];
  const Settings& settings = workflow_.settings;
  cluster.unheardSince.reset();
  News news;
  for (std::size_t job = event.jobs.first;
       job < std::min<std::size_t>(event.jobs.end(), cluster.codes.size()); ++job) {
    if (cluster.codes[job]) continue;
    const JobStatus before = std::exchange(cluster.statuses[job], event.status);
    tally(cluster, before, -1);
    news.held = news.held || (event.kind == "held" && before != JobStatus::held);
    cluster.codes[job] = event.code;
    if (!event.code) tally(cluster, event.status, 1);
    if (event.code) --cluster.left;
    if (event.code.value_or(0) != 0 && cluster.failures++ == 0) cluster.firstFailure = *event.code;
  }
  const Tolerance tolerance = node.tolerance.value_or(Tolerance{settings.tolerance});
  const std::int64_t jobs = std::ssize(cluster.codes);
  const std::int64_t allowed = tolerance.percent ? jobs * tolerance.failures / 100 : tolerance.failures;
  // However many may fail, one must succeed.
  const bool failed = cluster.failures > std::min(allowed, jobs - 1);
  if (cluster.left > 0) {
    const bool heldTooOften = news.held && jobs == 1 && ++cluster.holds == settings.maxJobHolds;
    const bool goes = heldTooOften || (failed && tolerance.failFast.value_or(settings.failFast));
    news.remove = goes && !std::exchange(cluster.removing, true);
    return news;
  }
  Result& result = news.result.emplace(
      Result{cluster.step, failed ? cluster.firstFailure : 0, number(event.jobs.cluster)});
  if (node.script(Script::Kind::post) != nullptr) {
    for (const std::optional<int> code : cluster.codes) result.codes.push_back(*code);
  }
  clusters_.erase(event.jobs.cluster);
  return news;
}

}  // namespace gangway::dag
