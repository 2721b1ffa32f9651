#include "launcher/topology/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// Up to this many leaf switches under one switch are each shown.
constexpr std::size_t fewSwitches = 8;

using NodesByKind = std::map<const NodeKind*, std::vector<const SurveyedNode*>>;

class TreeWalk {
 public:
  TreeWalk(const Survey& survey, const std::vector<NodeKind>& kinds) {
    for (const auto& [name, parent] : survey.switchParents) below_[parent].push_back(name);
    for (auto& [parent, names] : below_) std::ranges::sort(names, nodeNameLess);
    for (const auto& kind : kinds) {
      for (const SurveyedNode* node : kind.nodes) nodesOn_[node->switchName][&kind].push_back(node);
    }
  }

  std::vector<TreeLine> lines() {
    walk({""}, "", true);
    return std::move(lines_);
  }

 private:
  // The switches under `parent`, each set of like leaves as one entry.
  std::vector<std::vector<std::string>> foldSwitches(const std::string& parent) {
    const auto& names = below_[parent];
    std::vector<std::vector<std::string>> entries;
    std::map<std::vector<std::pair<const NodeKind*, std::size_t>>, std::size_t> entryOf;
    for (const auto& name : names) {
      std::size_t entry = entries.size();
      if (names.size() > fewSwitches && below_[name].empty()) {
        std::vector<std::pair<const NodeKind*, std::size_t>> holds;
        for (const auto& [kind, nodes] : nodesOn_[name]) holds.emplace_back(kind, nodes.size());
        entry = entryOf.try_emplace(holds, entry).first->second;
      }
      if (entry == entries.size()) entries.emplace_back();
      entries[entry].push_back(name);
    }
    return entries;
  }

  // Adds the lines of all that hangs on `switches`, and returns its nodes.
  std::vector<const SurveyedNode*> walk(const std::vector<std::string>& switches, const std::string& stem,
                                        bool top) {
    NodesByKind here;
    for (const auto& name : switches) {
      for (const auto& [kind, nodes] : nodesOn_[name])
        here[kind].insert(here[kind].end(), nodes.begin(), nodes.end());
    }
    const auto children = foldSwitches(switches.front());
    std::size_t left = children.size() + here.size();
    const auto branch = [&] { return top ? "" : stem + (--left == 0 ? "└─ " : "├─ "); };

    std::vector<const SurveyedNode*> all;
    const auto count = [&](std::size_t line, const std::vector<const SurveyedNode*>& nodes) {
      for (const SurveyedNode* node : nodes) lines_[line].capacity.add(*node);
      all.insert(all.end(), nodes.begin(), nodes.end());
    };
    for (const auto& child : children) {
      const auto line = lines_.size();
      lines_.push_back({branch(), foldNodeList(child)});
      count(line, walk(child, top ? "" : stem + (left == 0 ? "   " : "│  "), false));
    }
    for (const auto& [kind, nodes] : here) {
      lines_.push_back({branch(), foldNodeList(namesOf(nodes)), kind});
      count(lines_.size() - 1, nodes);
    }
    return all;
  }

  std::map<std::string, std::vector<std::string>> below_;
  std::map<std::string, NodesByKind> nodesOn_;
  std::vector<TreeLine> lines_;
};

std::string numaTitle(const Topology& topology, std::uint32_t numa) {
  const MiB memory = topology.numaNodes[numa].memory;
  return memory.count > 0 ? fmt::format("NUMA {} ({})", numa, formatSize(memory))
                          : fmt::format("NUMA {}", numa);
}

// The GPUs and network cards that are attached to `numa`, where that tells anything.
std::string nearDevices(const Topology& topology, std::uint32_t numa) {
  const auto isNear = [&](const std::vector<std::uint32_t>& near) {
    return near.size() < topology.numaNodes.size() && std::ranges::count(near, numa) > 0;
  };
  std::vector<std::uint32_t> gpus;
  for (std::uint32_t index = 0; index < topology.gpus.size(); ++index) {
    if (isNear(topology.gpus[index].nearNuma)) gpus.push_back(index);
  }
  std::vector<std::string> devices;
  if (!gpus.empty()) devices.push_back("GPU " + foldNumbers(gpus));
  for (const auto& card : topology.networkCards) {
    if (isNear(card.nearNuma)) devices.push_back(card.interfaces.back());
  }
  return devices.empty() ? "" : ", near " + join(devices, " ");
}

// Where each core has a last-level cache of its own, the caches make no groups.
bool sharesCaches(const Topology& topology) {
  return topology.cpus.back().cache + 1 < topology.cores;
}

std::string groupTitle(const Topology& topology, const Cpu& first, bool opensNuma) {
  auto title = numaTitle(topology, first.numa);
  const auto last =
      std::ranges::find_if(topology.caches, [](const CacheSet& set) { return set.level[0] == 'L'; });
  if (last != topology.caches.end() && sharesCaches(topology))
    title += fmt::format(", {} #{}", last->level, first.cache);
  return opensNuma ? title + nearDevices(topology, first.numa) : title;
}

std::string memoryAlone(const Topology& topology) {
  std::set<std::uint32_t> withCpus;
  for (const Cpu& cpu : topology.cpus) withCpus.insert(cpu.numa);
  std::vector<std::string> titles;
  for (std::uint32_t numa = 0; numa < topology.numaNodes.size(); ++numa) {
    if (!withCpus.contains(numa)) titles.push_back(numaTitle(topology, numa));
  }
  return join(titles, ", ");
}

std::string coreKinds(const Topology& topology) {
  if (topology.coreKinds < 2) return "";
  std::vector<std::vector<std::uint32_t>> cores(topology.coreKinds);
  for (const Cpu& cpu : topology.cpus) {
    if (cores[cpu.kind].empty() || cores[cpu.kind].back() != cpu.core) cores[cpu.kind].push_back(cpu.core);
  }
  std::vector<std::string> lists;
  for (auto kind = cores.rbegin(); kind != cores.rend(); ++kind)
    lists.push_back("cores " + foldNumbers(*kind));
  return join(lists, "; ") + " (the fastest kind first)";
}

std::string networkCards(const Topology& topology) {
  std::vector<std::string> cards;
  cards.reserve(topology.networkCards.size());
  for (const auto& card : topology.networkCards) {
    cards.push_back(fmt::format("{} ({})", join(card.interfaces, "/"), card.kind));
  }
  return join(cards, ", ");
}

std::string amounts(std::int64_t cpus, MiB memory, std::int64_t gpus, bool withGpus) {
  return fmt::format("{}, {}{}", counted(cpus, "CPU"), formatSize(memory),
                     withGpus ? ", " + counted(gpus, "GPU") : "");
}

}  // namespace

std::vector<TreeLine> outlinePool(const Survey& survey, const std::vector<NodeKind>& kinds) {
  return TreeWalk(survey, kinds).lines();
}

std::string describeCapacity(const Survey& survey) {
  Capacity all;
  for (const auto& node : survey.nodes) all.add(node);
  return fmt::format("{} with {}; free: {}", counted(all.nodes, "node"),
                     amounts(all.cpus, all.memory, all.gpus, all.gpus > 0),
                     amounts(all.freeCpus, all.freeMemory, all.freeGpus, all.gpus > 0));
}

NodeOutline outlineNode(const SurveyedNode& node) {
  const Topology& topology = node.topology();
  NodeOutline outline;
  const auto fact = [&](const char* label, const std::string& words) {
    if (!words.empty()) outline.facts.emplace_back(label, words);
  };
  fact("State", node.status + (node.pretend ? ", a pretend node on " + node.host : ""));
  fact("Reason", node.reason);
  fact("Reserved", node.reservedFor.empty() ? "" : "for " + node.reservedFor);
  if (node.drainAhead) fact("Drain", formatTime(node.drainAhead->first) + ": " + node.drainAhead->second);
  fact("Switch", node.switchName);
  fact("Processor", topology.cpuModel);
  fact("Shape", describeShape(topology));
  fact("Hybrid", coreKinds(topology));
  fact("Caches", describeCaches(topology));
  fact("Memory", formatSize(node.hardware.memory));
  fact("No cores", memoryAlone(topology));
  fact("Network", networkCards(topology));
  fact("Free", amounts(node.freeCpus, node.freeMemory, node.freeGpus, !topology.gpus.empty()));

  outline.packages.resize(topology.packages);
  for (std::uint32_t index = 0; index < topology.cpus.size(); ++index) {
    const Cpu& cpu = topology.cpus[index];
    auto& groups = outline.packages[cpu.package];
    const Cpu* before = groups.empty() ? nullptr : &topology.cpus[groups.back().cpus.back()];
    const bool opensNuma = before == nullptr || before->numa != cpu.numa;
    if (opensNuma || (before->cache != cpu.cache && sharesCaches(topology)))
      groups.push_back({groupTitle(topology, cpu, opensNuma)});
    groups.back().cpus.push_back(index);
  }
  return outline;
}

TextRows gpuRows(const SurveyedNode& node) {
  TextRows rows{{"GPU", "MODEL", "MEMORY", "NUMA", "JOB"}};
  const auto holders = node.gpuHolders();
  for (std::size_t index = 0; index < holders.size(); ++index) {
    const Gpu& gpu = node.topology().gpus[index];
    rows.push_back({gpu.device, gpu.model, gpu.memory.count > 0 ? formatSize(gpu.memory) : "",
                    foldNumbers(gpu.nearNuma),
                    holders[index] != nullptr ? holderLabel(node, *holders[index]) : "·"});
  }
  return rows;
}

TextRows rankRows(const std::vector<RankPlace>& places) {
  const bool switches =
      std::ranges::any_of(places, [](const RankPlace& place) { return !place.switchName.empty(); });
  const bool gpus = std::ranges::any_of(places, [](const RankPlace& place) { return !place.gpus.empty(); });
  TextRows rows{{"RANK", "NODE", "SWITCH", "PACKAGE", "NUMA", "CORES", "OS THREADS", "MEMORY", "GPUS"}};
  for (const auto& place : places) {
    const auto known = [&](const std::vector<std::uint32_t>& numbers) {
      return place.known ? foldNumbers(numbers) : "?";
    };
    rows.push_back({std::to_string(place.rank), place.node, place.switchName, known(place.packages),
                    known(place.numa), foldNumbers(place.cores), known(place.threads),
                    formatSize(place.memory), join(place.gpus, ",")});
  }
  for (auto& row : rows) {
    if (!gpus) row.pop_back();
    if (!switches) row.erase(row.begin() + 2);
  }
  return rows;
}

std::string holderLabel(const SurveyedNode& node, const HeldSlot& slot) {
  const bool ranked = slot.rank > 0 || std::ranges::count(node.slots, slot.job, &HeldSlot::job) > 1;
  return ranked && slot.hasRank ? fmt::format("{}:{}", slot.job, slot.rank) : slot.job;
}

}  // namespace gangway
