#include "core/survey/rank_map.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/survey/survey_json.hpp"

namespace gangway {
namespace {

void sortDistinct(std::vector<std::uint32_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

bool fits(const HeldSlot& slot, const Topology& topology) {
  return std::ranges::all_of(slot.cpus, [&](auto cpu) { return cpu < topology.cpus.size(); }) &&
         std::ranges::all_of(slot.gpus, [&](auto gpu) { return gpu < topology.gpus.size(); });
}

void locate(const HeldSlot& slot, const Topology& topology, RankPlace& place) {
  for (const auto index : slot.cpus) {
    const Cpu& cpu = topology.cpus[index];
    place.packages.push_back(cpu.package);
    place.numa.push_back(cpu.numa);
    place.cores.push_back(cpu.core);
    place.threads.insert(place.threads.end(), cpu.threads.begin(), cpu.threads.end());
  }
  for (const auto index : slot.gpus) place.gpus.push_back(topology.gpus[index].device);
}

}  // namespace

std::vector<RankPlace> mapRanks(const nlohmann::json& job, const Survey& survey) {
  const auto started = job.at("job").value(std::string(attr::jobCurrentStartDate), std::int64_t{0});
  std::vector<RankPlace> places;
  const SurveyedNode* node = nullptr;
  for (const auto& entry : job.at("slots")) {
    const auto slot = heldSlotFromJson(entry);
    RankPlace place{.rank = slot.rank, .node = entry.at("node"), .memory = slot.memory};
    if (node == nullptr || node->name != place.node) node = survey.find(place.node);
    const Topology* topology = nullptr;
    if (node != nullptr) {
      place.switchName = node->switchName;
      const bool before = node->earlier && started < unixSeconds(node->changed);
      topology = before ? node->earlier->topology.get() : &node->topology();
    }
    place.known = topology != nullptr && fits(slot, *topology);
    if (place.known) {
      locate(slot, *topology, place);
    } else {
      place.cores = slot.cpus;
    }
    for (auto* numbers : {&place.packages, &place.numa, &place.cores, &place.threads}) sortDistinct(*numbers);
    places.push_back(std::move(place));
  }
  return places;
}

nlohmann::json toJson(const std::vector<RankPlace>& places) {
  auto ranks = nlohmann::json::array();
  for (const auto& place : places) {
    ranks.push_back({{"rank", place.rank},
                     {"node", place.node},
                     {"switch", place.switchName},
                     {"packages", place.packages},
                     {"numa_nodes", place.numa},
                     {"cores", place.cores},
                     {"pus", place.threads},
                     {"gpus", place.gpus},
                     {"memory", place.memory.count}});
  }
  return ranks;
}

std::string foldNumbers(const std::vector<std::uint32_t>& numbers) {
  std::string text;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += (first == 0 ? "" : ",") + std::to_string(numbers[first]);
    if (last > first) text += "-" + std::to_string(numbers[last]);
    first = last + 1;
  }
  return text;
}

}  // namespace gangway
