#include "core/survey/survey_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/survey/findings.hpp"
#include "core/text/node_list.hpp"

namespace gangway {
namespace {

using nlohmann::json;

void countFree(SurveyedNode& node) {
  if (!node.open) return;
  node.freeCpus = std::ranges::count(node.cpuHolders(), nullptr);
  node.freeGpus = std::ranges::count(node.gpuHolders(), nullptr);
  node.freeMemory = node.hardware.memory;
  for (const auto& slot : node.slots) node.freeMemory -= slot.memory;
  node.freeMemory = std::max(node.freeMemory, MiB{});
}

json countsOf(const Hardware& hardware) {
  const Topology& topology = *hardware.topology;
  return {{"packages", topology.packages},  {"numa_nodes", topology.numaNodes.size()},
          {"cores", topology.cores},        {"pus", topology.threads},
          {"cpus", topology.cpus.size()},   {"offline_pus", topology.offlineThreads},
          {"gpus", topology.gpus.size()},   {"network_cards", topology.networkCards.size()},
          {"memory", hardware.memory.count}};
}

json modelsOf(const Topology& topology) {
  auto caches = json::array();
  for (const auto& set : topology.caches) {
    caches.push_back({{"level", set.level}, {"bytes", set.bytes}, {"count", set.count}});
  }
  return {{"cpu_model", topology.cpuModel},
          {"caches", caches},
          {"words",
           {{"shape", describeShape(topology)},
            {"caches", describeCaches(topology)},
            {"gpus", describeGpus(topology)},
            {"network", describeNetwork(topology)}}}};
}

json summaryOf(const SurveyedNode& node) {
  auto facts = countsOf(node.hardware);
  facts.update({{"name", node.name},
                {"host", node.host},
                {"pretend", node.pretend},
                {"state", node.state},
                {"open", node.open},
                {"switch", node.switchName},
                {"free_cpus", node.freeCpus},
                {"free_gpus", node.freeGpus},
                {"free_memory", node.freeMemory.count}});
  return facts;
}

json roomFacts(const Room& room) {
  return {{"largest_slot",
           {{"node", room.slotNode},
            {"cpus", room.slotCpus},
            {"gpus", room.slotGpus},
            {"memory", room.slotMemory.count}}},
          {"largest_gang",
           {{"slots", room.gangSlots},
            {"nodes", room.gangNodes},
            {"whole_nodes", room.wholeNodes},
            {"whole_nodes_on_one_switch", room.wholeNodesOnOneSwitch}}},
          {"scattered_cpus", room.scatteredCpus},
          {"stranded_cpus", room.strandedCpus},
          {"words", describeRoom(room)}};
}

json heldBy(const HeldSlot* slot, json facts) {
  facts["job"] = slot != nullptr ? json(slot->job) : json();
  facts["rank"] = slot != nullptr ? json(slot->rank) : json();
  return facts;
}

}  // namespace

HeldSlot heldSlotFromJson(const json& slot) {
  return {.job = slot.value("job", ""),
          .rank = slot.at("rank"),
          .cpus = slot.at("cpus"),
          .gpus = slot.at("gpus"),
          .memory = {slot.at("memory").get<std::int64_t>()}};
}

Survey SurveyReader::read(const json& answer) {
  decltype(parsed_) stillUsed;
  std::map<std::pair<std::size_t, bool>, std::shared_ptr<const Topology>> byIndex;
  const auto hardwareOf = [&](const json& entry) {
    const std::size_t index = entry.at("topology");
    const bool countThreads = entry.at("count_threads");
    auto& topology = byIndex[{index, countThreads}];
    if (!topology) {
      std::pair key(answer.at("topologies").at(index).get<std::string>(), countThreads);
      const auto known = parsed_.find(key);
      topology = known != parsed_.end() ? known->second
                                        : std::make_shared<Topology>(readTopology(key.first, countThreads));
      stillUsed.emplace(std::move(key), topology);
    }
    return Hardware{topology, {entry.at("memory").get<std::int64_t>()}};
  };

  Survey survey{.switchParents = answer.at("switches")};
  for (const auto& entry : answer.at("nodes")) {
    SurveyedNode node{.name = entry.at("name"),
                      .host = entry.at("host"),
                      .pretend = entry.at("pretend"),
                      .state = entry.at("state"),
                      .open = entry.at("open"),
                      .switchName = entry.at("switch"),
                      .hardware = hardwareOf(entry)};
    if (const auto earlier = entry.find("earlier"); earlier != entry.end()) {
      node.earlier = hardwareOf(*earlier);
      node.changed = Time(std::chrono::seconds(earlier->at("until").get<std::int64_t>()));
    }
    for (const auto& slot : entry.at("slots")) node.slots.push_back(heldSlotFromJson(slot));
    countFree(node);
    survey.nodes.push_back(std::move(node));
  }
  std::ranges::sort(survey.nodes, nodeNameLess, &SurveyedNode::name);
  parsed_ = std::move(stillUsed);
  return survey;
}

json poolFacts(const Survey& survey) {
  json facts{{"nodes", json::array()},
             {"kinds", json::array()},
             {"findings", json::array()},
             {"switches", survey.switchParents},
             {"room", roomFacts(findRoom(survey))}};
  for (const auto& node : survey.nodes) facts["nodes"].push_back(summaryOf(node));
  const auto kinds = sortIntoKinds(survey);
  for (const auto& kind : kinds) {
    auto entry = countsOf(kind.hardware());
    entry.update(modelsOf(*kind.hardware().topology));
    entry.update(
        {{"kind", kind.label}, {"count", kind.nodes.size()}, {"nodes", foldNodeList(namesOf(kind.nodes))}});
    facts["kinds"].push_back(std::move(entry));
    for (const SurveyedNode* node : kind.nodes) {
      facts["nodes"][static_cast<std::size_t>(node - survey.nodes.data())]["kind"] = kind.label;
    }
  }
  for (const auto& finding : findOddities(survey, kinds)) {
    facts["findings"].push_back(
        {{"kind", finding.kind}, {"nodes", foldNodeList(finding.nodes)}, {"words", finding.words}});
  }
  return facts;
}

json nodeFacts(const SurveyedNode& node) {
  const Topology& topology = node.topology();
  auto facts = summaryOf(node);
  facts.update(modelsOf(topology));
  for (const char* list : {"cpu_list", "numa_list", "gpu_list", "network_list"}) facts[list] = json::array();
  const auto cpuHolders = node.cpuHolders();
  for (std::size_t index = 0; index < topology.cpus.size(); ++index) {
    const Cpu& cpu = topology.cpus[index];
    facts["cpu_list"].push_back(heldBy(cpuHolders[index], {{"core", cpu.core},
                                                           {"pus", cpu.threads},
                                                           {"cache", cpu.cache},
                                                           {"numa_node", cpu.numa},
                                                           {"package", cpu.package},
                                                           {"core_kind", cpu.kind}}));
  }
  for (const auto& numa : topology.numaNodes) {
    facts["numa_list"].push_back({{"os_index", numa.osIndex}, {"memory", numa.memory.count}});
  }
  const auto gpuHolders = node.gpuHolders();
  for (std::size_t index = 0; index < topology.gpus.size(); ++index) {
    const Gpu& gpu = topology.gpus[index];
    facts["gpu_list"].push_back(heldBy(gpuHolders[index], {{"device", gpu.device},
                                                           {"model", gpu.model},
                                                           {"memory", gpu.memory.count},
                                                           {"numa_nodes", gpu.nearNuma}}));
  }
  for (const auto& card : topology.networkCards) {
    facts["network_list"].push_back(
        {{"interfaces", card.interfaces}, {"kind", card.kind}, {"numa_nodes", card.nearNuma}});
  }
  return facts;
}

}  // namespace gangway
