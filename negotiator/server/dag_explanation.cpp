#include "negotiator/server/dag_explanation.hpp"

#include <fmt/core.h>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/text/strings.hpp"

namespace gangway {

DagExplanation explainDag(const Queue& queue, const Span& dag) {
  constexpr std::int64_t mostHeldNamed = 5;
  const classad::Ad ad = dag.ad();
  DagExplanation why;
  if (const std::string message = attr::dagMessage.of(ad); !message.empty())
    why.notes.push_back(message + ".");
  JobCounts counts;
  std::int64_t named = 0;
  for (const Span& jobs : queue.dagNodes().jobsOf(dag.range.cluster)) {
    const JobStatus status = jobs.state->status;
    (status == JobStatus::idle   ? counts.idle
     : status == JobStatus::held ? counts.held
                                 : counts.running) += jobs.range.count;
    if (status == JobStatus::idle && !why.waiting) why.waiting = jobs.part(jobs.range.first);
    if (status != JobStatus::held || ++named > mostHeldNamed) continue;
    why.notes.push_back(fmt::format("Node {} (job {}) is held: {}.",
                                    attr::dagNodeName.of(*jobs.cluster->common), jobs.range.front().text(),
                                    whyNotRunning(*jobs.state)));
  }
  why.summary = fmt::format("is a DAG with {} of {} done", attr::dagNodesDone.of(ad),
                            counted(attr::dagNodesTotal.of(ad), "node"));
  const auto add = [&why](std::int64_t count, const char* what) {
    if (count > 0) why.summary += fmt::format(", {} {}", count, what);
  };
  add(attr::dagNodesFailed.of(ad), "failed");
  add(attr::dagNodesPrerun.of(ad) + attr::dagNodesPostrun.of(ad), "at a script");
  add(attr::dagNodesReady.of(ad), "kept back by a throttle");
  add(attr::dagNodesUnready.of(ad), "waiting for a parent");
  why.summary +=
      fmt::format("; of its jobs {} run, {} are idle and {} held", counts.running, counts.idle, counts.held);
  return why;
}

}  // namespace gangway
