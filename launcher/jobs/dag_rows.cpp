#include "launcher/jobs/dag_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/os/system.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

struct DagRow {
  classad::Ad ad;
  JobCounts jobs;
  // Of the first job of a node that is held.
  std::string hold;
};

ClusterId rootOf(const ClusterSummary& cluster) {
  return ClusterId{static_cast<std::uint32_t>(countOf(cluster.ad, attr::dagRootJobId))};
}

}  // namespace

std::vector<std::string> withDagAttributes(std::vector<std::string> more) {
  more.insert(more.end(), {attr::owner, attr::jobStatus, attr::holdReason, attr::unconfirmed, attr::dagFile,
                           attr::dagRootJobId, attr::dagNodeName, attr::dagMessage, attr::dagNodesTotal,
                           attr::dagNodesDone, attr::dagNodesFailed});
  return more;
}

DagRows foldDags(const Client& client, std::vector<ClusterSummary>& clusters, bool named) {
  DagRows rows;
  std::map<ClusterId, DagRow> dags;
  std::set<std::string> owners;
  const auto rowOf = [&](const ClusterSummary& node) {
    const auto found = dags.find(rootOf(node));
    const bool isOwn =
        found != dags.end() && textOf(found->second.ad, attr::owner) == textOf(node.ad, attr::owner);
    return isOwn ? &found->second : nullptr;
  };
  // A DAG comes before its nodes.
  for (const ClusterSummary& cluster : clusters) {
    if (textOf(cluster.ad, attr::dagFile).empty() || rowOf(cluster) != nullptr) continue;
    dags[cluster.cluster].ad = cluster.ad;
    rows.clusters.insert(cluster.cluster);
    owners.insert(textOf(cluster.ad, attr::owner));
  }
  if (dags.empty()) return rows;
  const auto addNodes = [&](const std::vector<ClusterSummary>& all) {
    for (const ClusterSummary& node : all) {
      DagRow* row = rowOf(node);
      if (row == nullptr) continue;
      rows.clusters.insert(node.cluster);
      if (!textOf(node.ad, attr::dagFile).empty()) continue;
      row->jobs += node.counts;
      if (row->hold.empty() && statusOf(node.ad) == JobStatus::held) {
        row->hold = fmt::format("node {} (job {}) is held: {}", textOf(node.ad, attr::dagNodeName),
                                number(node.cluster), textOf(node.ad, attr::holdReason));
      }
    }
  };
  if (!named) addNodes(clusters);
  for (const std::string& owner : named ? owners : std::set<std::string>())
    addNodes(summarize(client, {.owner = owner}, withDagAttributes({})));
  std::erase_if(clusters,
                [&](const ClusterSummary& cluster) { return rows.clusters.contains(cluster.cluster); });

  Table table({"DAG",
               "OWNER",
               "STATE",
               {"AGE", Align::right},
               {"DONE", Align::right},
               {"FAILED", Align::right},
               {"RUNNING", Align::right},
               {"IDLE", Align::right},
               {"HELD", Align::right},
               "NAME"});
  const auto cell = [](std::int64_t count, Colour colour) {
    return count == 0 ? Cell("-", Colour::dim) : Cell(std::to_string(count), colour);
  };
  std::string notes;
  for (const auto& [id, row] : dags) {
    const std::chrono::seconds age(
        std::max<std::int64_t>(unixSeconds(currentTime()) - countOf(row.ad, attr::qDate), 0));
    table.add(
        {std::to_string(number(id)), textOf(row.ad, attr::owner), stateOf(row.ad), formatDuration(age),
         fmt::format("{}/{}", countOf(row.ad, attr::dagNodesDone), countOf(row.ad, attr::dagNodesTotal)),
         cell(countOf(row.ad, attr::dagNodesFailed), Colour::red), cell(row.jobs.running, Colour::green),
         cell(row.jobs.idle, Colour::plain), cell(row.jobs.held, Colour::red), titleOf(row.ad)});
    const std::string note = statusOf(row.ad) == JobStatus::held
                                 ? "it is held: " + textOf(row.ad, attr::holdReason)
                             : !row.hold.empty() ? row.hold
                                                 : textOf(row.ad, attr::dagMessage);
    if (!note.empty()) notes += printable(fmt::format("DAG {}: {}", number(id), note)) + "\n";
  }
  rows.text = table.text() + (notes.empty() ? "" : "\n" + notes);
  return rows;
}

}  // namespace gangway
