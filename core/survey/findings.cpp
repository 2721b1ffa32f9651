#include "core/survey/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string inWords(const std::vector<Difference>& found) {
  std::vector<std::string> words;
  words.reserve(found.size());
  for (const auto& difference : found) words.push_back(difference.words);
  return join(words, ", ");
}

// Among the kinds with at least twice the nodes, the one that `kind` differs from least, or null.
const NodeKind* modelFor(const NodeKind& kind, const std::vector<NodeKind>& kinds) {
  const NodeKind* model = nullptr;
  std::size_t fewest = 0;
  for (const auto& other : kinds) {
    if (other.nodes.size() < 2 * kind.nodes.size()) break;
    const auto count = differences(kind.hardware(), other.hardware()).size();
    if (model == nullptr || count < fewest) {
      model = &other;
      fewest = count;
    }
  }
  return model;
}

void findOddKinds(const std::vector<NodeKind>& kinds, std::vector<Finding>& findings) {
  for (const auto& kind : kinds) {
    const NodeKind* model = modelFor(kind, kinds);
    if (model == nullptr) continue;
    const auto found = differences(kind.hardware(), model->hardware());
    // A few nodes with more, or with another processor, were bought that way.
    const bool faulty = kind.hardware().topology->cpuModel == model->hardware().topology->cpuModel &&
                        std::ranges::any_of(found, &Difference::lack);
    if (!faulty && kind.nodes.size() > 1) continue;
    findings.push_back({"odd", namesOf(kind.nodes),
                        fmt::format("{}, unlike the {} nodes of kind {}", inWords(found), model->nodes.size(),
                                    model->label)});
  }
}

std::string offlineWords(const Topology& topology) {
  // Linux lists the siblings as offline when SMT is switched off, which is no fault in itself.
  const bool smtOff = topology.threads == topology.cores && topology.offlineThreads % topology.threads == 0;
  if (topology.offlineThreads == 0 || smtOff) return "";
  return fmt::format("{} of {} hardware threads offline or fenced off", topology.offlineThreads,
                     topology.offlineThreads + topology.threads);
}

std::string closedWords(const SurveyedNode& node) {
  return fmt::format("{}{}, so no job starts there", lowerCase(node.status),
                     node.reason.empty() ? "" : " (" + node.reason + ")");
}

}  // namespace

std::vector<Finding> findOddities(const Survey& survey, const std::vector<NodeKind>& kinds) {
  std::vector<Finding> findings;
  findOddKinds(kinds, findings);
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> nodesByWords;
  for (const auto& node : survey.nodes) {
    if (const auto words = offlineWords(node.topology()); !words.empty()) {
      nodesByWords[{"offline", words}].push_back(node.name);
    }
    if (const auto found = differences(node.hardware, node.earlier.value_or(node.hardware)); !found.empty()) {
      nodesByWords[{"changed", "hardware changed: " + inWords(found)}].push_back(node.name);
    }
    if (!node.open) nodesByWords[{"closed", closedWords(node)}].push_back(node.name);
  }
  for (auto& [what, nodes] : nodesByWords) findings.push_back({what.first, std::move(nodes), what.second});
  return findings;
}

std::vector<Finding> findingsAbout(const Survey& survey, const std::string& node) {
  auto findings = findOddities(survey, sortIntoKinds(survey));
  std::erase_if(findings,
                [&](const Finding& finding) { return std::ranges::count(finding.nodes, node) == 0; });
  for (auto& finding : findings) finding.nodes = {node};
  return findings;
}

Room findRoom(const Survey& survey) {
  Room room;
  std::map<std::string, std::int64_t> idleOnSwitch;
  for (const auto& node : survey.nodes) {
    const NodeShare free = node.unreserved.value_or(NodeShare{node.freeCpus, node.freeGpus, node.freeMemory});
    room.reservedCpus += node.freeCpus - free.cpus;
    if (free.cpus == 0) continue;
    if (node.idle() && free.cpus == node.freeCpus) {
      ++room.wholeNodes;
      room.wholeNodesOnOneSwitch = std::max(room.wholeNodesOnOneSwitch, ++idleOnSwitch[node.switchName]);
    } else {
      room.scatteredCpus += free.cpus;
    }
    if (free.memory.count <= 0) {
      room.strandedCpus += free.cpus;
      continue;
    }
    room.gangSlots += free.cpus;
    ++room.gangNodes;
    if (std::pair(free.cpus, free.memory) > std::pair(room.slotCpus, room.slotMemory)) {
      room.slotNode = node.name;
      room.slotCpus = free.cpus;
      room.slotGpus = free.gpus;
      room.slotMemory = free.memory;
    }
  }
  return room;
}

std::vector<std::pair<std::string, std::string>> describeRoom(const Room& room) {
  std::string slot = "none";
  std::string gang = "none";
  if (room.gangSlots > 0) {
    slot = fmt::format("{} with {}{}, on {}", counted(room.slotCpus, "CPU"), formatSize(room.slotMemory),
                       room.slotGpus > 0 ? " and " + counted(room.slotGpus, "GPU") : "", room.slotNode);
    gang = fmt::format("{} over {}, or {}", counted(room.gangSlots, "one-CPU slot"),
                       counted(room.gangNodes, "node"), counted(room.wholeNodes, "whole node"));
    if (room.wholeNodesOnOneSwitch < room.wholeNodes) {
      gang += fmt::format(" ({} on one switch)", room.wholeNodesOnOneSwitch);
    }
  }
  std::string fragmentation = "none";
  if (room.scatteredCpus > 0) {
    fragmentation = fmt::format("{} of {} on partly used nodes", room.scatteredCpus,
                                counted(room.gangSlots + room.strandedCpus, "free CPU"));
    if (room.strandedCpus > 0) fragmentation += fmt::format(", {} of them without memory", room.strandedCpus);
  }
  std::vector<std::pair<std::string, std::string>> words{
      {"Largest slot", slot}, {"Largest gang", gang}, {"Fragmentation", fragmentation}};
  if (room.reservedCpus > 0)
    words.emplace_back(
        "Reserved", counted(room.reservedCpus, "more free CPU") + ", kept for waiting jobs or named users");
  return words;
}

}  // namespace gangway
