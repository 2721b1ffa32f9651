#include "core/config/unknown_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxNodeWarnings = 20;

// A misspelling hardly stands for one of the nodes that are `taken`.
void warnOfUnknown(const std::string& setting, const std::set<std::string>& named,
                   const std::set<std::string>& nodes, const std::set<std::string>& taken,
                   std::vector<std::string>& warnings) {
  std::vector<std::string> unknown;
  std::ranges::copy_if(named, std::back_inserter(unknown),
                       [&](const std::string& name) { return !nodes.contains(name); });
  if (unknown.empty() || warnings.size() >= maxNodeWarnings) return;
  std::vector<std::string> others;
  std::ranges::set_difference(nodes, taken, std::back_inserter(others));
  const auto meant = closestWord(unknown.front(), others);
  warnings.push_back(fmt::format(
      "pool.toml: {} names {:.200}, and the pool has no such node; {}", setting, foldNodeList(unknown),
      meant ? fmt::format("did you mean \"{}\"?", *meant) : "correct the name, unless it has yet to join"));
}

}  // namespace

std::vector<std::string> unknownNodeWarnings(const PoolConfig& config, const std::set<std::string>& nodes) {
  std::map<std::string, std::set<std::string>> under;
  std::set<std::string> switched;
  for (const auto& [node, name] : config.switches.switchOfNode) {
    under[name].insert(node);
    switched.insert(node);
  }
  std::vector<std::string> warnings;
  for (const auto& [name, named] : under)
    warnOfUnknown(fmt::format("[switches] {}", name), named, nodes, switched, warnings);
  for (const NodeRule& rule : config.nodeRules)
    warnOfUnknown("[[nodes]]", rule.names, nodes, rule.names, warnings);
  for (const auto& [name, queue] : config.queues)
    warnOfUnknown(fmt::format("[queues] {}", name), queue.nodes, nodes, queue.nodes, warnings);
  return warnings;
}

}  // namespace gangway
