#include "launcher/dag/graph_file.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "core/os/system.hpp"
#include "core/text/json_text.hpp"
#include "launcher/dag/reports.hpp"

namespace gangway::dag {
namespace {

constexpr std::size_t mostListedInAll = 2000;
constexpr std::size_t mostListedInBox = 100;
constexpr std::size_t longestListedName = 100;

// In the order in which a box lists its nodes.
enum class Standing : std::uint8_t { failed, held, running, idle, waiting, futile, done };
constexpr std::array standingNames{"failed", "held", "running", "idle", "waiting", "futile", "done"};

// `jobs` is null unless the node has some in the queue.
Standing standingOf(Flow::Stage stage, const NodeJobs::Tracked* jobs) {
  using enum Flow::Stage;
  if (stage == done) return Standing::done;
  if (stage == failed) return Standing::failed;
  if (stage == futile) return Standing::futile;
  if (stage == unready) return Standing::waiting;
  if (stage == pre || stage == post) return Standing::running;
  const auto has = [jobs](JobStatus status) {
    return jobs != nullptr && std::ranges::find(jobs->statuses, status) != jobs->statuses.end();
  };
  return has(JobStatus::held) ? Standing::held : has(JobStatus::running) ? Standing::running : Standing::idle;
}

std::string detailOf(const Node& node, const Flow::State& state) {
  using enum Flow::Stage;
  if (state.stage == failed) return endOfNode(node, state);
  if (state.stage == pre || state.stage == preDeferred) return "at its PRE script";
  if (state.stage == post || state.stage == postDeferred) return "at its POST script";
  const bool throttled = state.stage == awaitsPre || state.stage == awaitsSubmit || state.stage == awaitsPost;
  return throttled ? "kept back by a throttle" : "";
}

}  // namespace

std::string graphText(const RunId& run, const Dag& dag, const std::vector<Box>& boxes, const Flow& flow,
                      const NodeJobs& jobs) {
  using nlohmann::json;
  std::unordered_map<NodeIndex, std::pair<std::uint32_t, const NodeJobs::Tracked*>> queued;
  for (const auto& [id, cluster] : jobs.clusters()) queued[cluster.step.node] = {number(id), &cluster};
  const auto jobsOf = [&](NodeIndex node) -> decltype(queued)::mapped_type {
    const auto found = queued.find(node);
    return found != queued.end() ? found->second : std::pair{flow.state(node).cluster, nullptr};
  };

  json shown = json::array();
  for (const Box& box : boxes) {
    std::array<std::vector<NodeIndex>, standingNames.size()> members;
    for (const NodeIndex node : box.nodes)
      members.at(static_cast<std::size_t>(standingOf(flow.state(node).stage, jobsOf(node).second)))
          .push_back(node);
    json counts = json::object();
    json listed = json::array();
    for (std::size_t standing = 0; standing < members.size(); ++standing) {
      counts[standingNames.at(standing)] = members.at(standing).size();
      for (const NodeIndex node : members.at(standing)) {
        if (listed.size() == std::min(mostListedInBox, mostListedInAll / boxes.size())) break;
        const std::uint32_t cluster = jobsOf(node).first;
        listed.push_back({{"name", dag.nodes[node].name.substr(0, longestListedName)},
                          {"state", standingNames.at(standing)},
                          {"cluster", cluster != 0 ? json(cluster) : json()},
                          {"retry", flow.state(node).retry},
                          {"detail", detailOf(dag.nodes[node], flow.state(node))}});
      }
    }
    shown.push_back({{"label", box.label.substr(0, longestListedName)},
                     {"row", box.row},
                     {"layers", box.layers},
                     {"parents", box.parents},
                     {"size", box.nodes.size()},
                     {"counts", std::move(counts)},
                     {"nodes", std::move(listed)}});
  }
  return jsonText({{"cluster", run.cluster},
                   {"queued", run.queued},
                   {"time", unixSeconds(currentTime())},
                   {"boxes", std::move(shown)}}) +
         "\n";
}

}  // namespace gangway::dag
