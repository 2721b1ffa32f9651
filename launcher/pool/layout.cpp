#include "launcher/pool/layout.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"

namespace gangway {
namespace {

std::string layoutPath(const Home& home) {
  return home.root + "/layout.json";
}

std::string topologyPath(const Home& home) {
  return home.root + "/topology.xml";
}

// The hardware threads that each node has to itself; nothing if the nodes must share.
std::vector<std::vector<std::string>> ownThreads(const Layout& layout) {
  const bool wholeMachine = layout.topology.empty() && layout.nodes == 1;
  const bool mayFit = layout.cpus && *layout.cpus * layout.nodes <= ::sysconf(_SC_NPROCESSORS_ONLN);
  if (!wholeMachine && !mayFit) return {};
  const std::vector<Cpu> cores = readTopology(discoverTopology()).cpus;
  const auto nodes = static_cast<std::size_t>(layout.nodes);
  const std::size_t each = wholeMachine ? cores.size() : static_cast<std::size_t>(*layout.cpus);
  if (each * nodes > cores.size()) return {};
  std::vector<std::vector<std::string>> threads(nodes);
  for (std::size_t core = 0; core < each * nodes; ++core) {
    for (const std::uint32_t thread : cores[core].threads) {
      threads[core / each].push_back(std::to_string(thread));
      // A pretend core has one thread.
      if (!wholeMachine) break;
    }
  }
  return threads;
}

}  // namespace

std::vector<std::string> Layout::nodeNames() const {
  std::vector<std::string> names;
  for (std::int64_t node = 1; node <= nodes; ++node) names.push_back(fmt::format("node{:02}", node));
  return names;
}

std::optional<Layout> loadLayout(const Home& home) {
  if (::access(layoutPath(home).c_str(), F_OK) != 0) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(readFile(layoutPath(home)));
    Layout layout{.nodes = std::clamp(json.at("nodes").get<std::int64_t>(), std::int64_t{1}, maxLocalNodes)};
    if (json.at("pretend").get<bool>()) layout.topology = readFile(topologyPath(home));
    if (json.contains("cpus")) layout.cpus = json["cpus"].get<std::int64_t>();
    if (json.contains("memory")) layout.memory = MiB{json["memory"].get<std::int64_t>()};
    return layout;
  } catch (const nlohmann::json::exception& error) {
    throw Error(
        fmt::format("{} is damaged ({}); delete it, and give \"gangway pool start\" its options again",
                    layoutPath(home), error.what()));
  }
}

void saveLayout(const Home& home, const Layout& layout) {
  nlohmann::json json{{"nodes", layout.nodes}, {"pretend", !layout.topology.empty()}};
  if (layout.cpus) json["cpus"] = *layout.cpus;
  if (layout.memory) json["memory"] = layout.memory->count;
  if (!layout.topology.empty()) replaceFile(topologyPath(home), layout.topology);
  replaceFile(layoutPath(home), json.dump(2) + "\n");
}

std::vector<std::vector<std::string>> nodeOptions(const Home& home, const Layout& layout) {
  std::vector<std::string> shared;
  if (!layout.topology.empty()) shared = {"--topology", topologyPath(home)};
  if (layout.memory) shared.insert(shared.end(), {"--memory", std::to_string(layout.memory->count)});
  std::vector options(static_cast<std::size_t>(layout.nodes), shared);
  const auto threads = ownThreads(layout);
  for (std::size_t node = 0; node < threads.size(); ++node) {
    options[node].insert(options[node].end(), {"--bind-cpus", join(threads[node], ",")});
  }
  return options;
}

}  // namespace gangway
