#include "core/survey/survey_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/survey/findings.hpp"
#include "core/text/node_list.hpp"

namespace gangway {
namespace {

using nlohmann::json;

// The answer leaves out what does not apply to a node.
void readStanding(const json& entry, SurveyedNode& node) {
  node.status = entry.value("status", node.state);
  node.reason = entry.value("reason", "");
  node.reservedFor = entry.value("reserved_for", "");
  if (const auto drain = entry.find("drain_ahead"); drain != entry.end()) {
    node.drainAhead = {Time(std::chrono::seconds(drain->at("start").get<std::int64_t>())),
                       drain->at("reason").get<std::string>()};
  }
  if (const auto job = entry.find("whole_for"); job != entry.end())
    node.wholeFor = HeldSlot{.job = job->get<std::string>(), .hasRank = false};
}

NodeShare shareIn(const json& share) {
  return {share.at("cpus").get<std::int64_t>(), share.at("gpus").get<std::int64_t>(),
          MiB{share.at("memory").get<std::int64_t>()}};
}

void countFree(const json& entry, SurveyedNode& node) {
  node.used = shareIn(entry.at("used"));
  if (!node.open) return;
  const NodeShare unused = shareIn(entry.at("unused"));
  node.freeCpus = unused.cpus;
  node.freeGpus = unused.gpus;
  node.freeMemory = unused.memory;
  if (const auto spare = entry.find("unreserved"); spare != entry.end()) node.unreserved = shareIn(*spare);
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
                {"status", node.status},
                {"reason", node.reason},
                {"reserved_for", node.reservedFor},
                {"drain_ahead", node.drainAhead ? json{{"start", unixSeconds(node.drainAhead->first)},
                                                       {"reason", node.drainAhead->second}}
                                                : json()},
                {"open", node.open},
                {"used_cpus", node.used.cpus},
                {"used_gpus", node.used.gpus},
                {"used_memory", node.used.memory.count},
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
          {"reserved_cpus", room.reservedCpus},
          {"stranded_cpus", room.strandedCpus},
          {"words", describeRoom(room)}};
}

json heldBy(const HeldSlot* slot, json facts) {
  facts["job"] = slot != nullptr ? json(slot->job) : json();
  facts["rank"] = slot != nullptr && slot->hasRank ? json(slot->rank) : json();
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
    readStanding(entry, node);
    countFree(entry, node);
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
  std::set<std::string> odd;
  for (const auto& finding : findOddities(survey, kinds)) {
    if (finding.kind != "closed") odd.insert(finding.nodes.begin(), finding.nodes.end());
    facts["findings"].push_back(
        {{"kind", finding.kind}, {"nodes", foldNodeList(finding.nodes)}, {"words", finding.words}});
  }
  for (json& node : facts["nodes"]) node["odd"] = odd.contains(node.at("name").get<std::string>());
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
