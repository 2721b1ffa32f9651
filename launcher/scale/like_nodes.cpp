#include "launcher/scale/like_nodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/node.hpp"
#include "core/survey/hardware.hpp"
#include "core/survey/survey_json.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/jobs.hpp"

namespace gangway::scale {
namespace {

// Whether the node could run the job if it were empty.
bool suits(const SurveyedNode& node, classad::Ad machine, const classad::Ad& job, std::int64_t slots) {
  const auto gpus = std::ssize(node.topology().gpus);
  machine.set(node_attr::cpus, node.cpus());
  machine.set(node_attr::memory, node.hardware.memory.count);
  machine.set(node_attr::gpus, gpus);
  const classad::Context against{.target = &machine};
  const auto asked = [&](std::string_view name) { return job.get(name, against).integer().value_or(0); };
  const auto memory = attr::defaultRequestMemory.of(job) ? 0 : asked(attr::requestMemory);
  const auto allows = [](const classad::Ad& ad, std::string_view name, const classad::Ad& other) {
    return ad.find(name) == nullptr || ad.get(name, {.target = &other}).isTrue();
  };
  return node.open && std::max<std::int64_t>(asked(attr::requestCpus), 1) <= node.cpus() / slots &&
         memory <= node.hardware.memory.count / slots && asked(attr::requestGpus) <= gpus / slots &&
         allows(job, node_attr::requirements, machine) && allows(machine, node_attr::start, job);
}

}  // namespace

LikeNodes findLikeNodes(const Client& client, const classad::Ad& job, std::int64_t slotsPerNode) {
  const auto survey = SurveyReader().read(client.get("/v1/topology"));
  std::map<std::string, classad::Ad> machines;
  for (auto& machine : listNodes(client)) {
    auto name = node_attr::machine.of(machine);
    machines.emplace(std::move(name), std::move(machine));
  }
  std::vector<const SurveyedNode*> suitable;
  for (const auto& node : survey.nodes) {
    if (suits(node, machines[node.name], job, slotsPerNode)) suitable.push_back(&node);
  }
  if (suitable.empty()) {
    throw Error(
        fmt::format("no open node meets the job's requirements and can hold {} of it; ask for less, or see "
                    "\"gangway topology\"",
                    counted(slotsPerNode, "slot")));
  }
  const auto kind = sortIntoKinds(suitable).front();
  const Topology& topology = *kind.hardware().topology;
  LikeNodes like{.names = namesOf(kind.nodes),
                 .pretend = std::ranges::any_of(kind.nodes, &SurveyedNode::pretend)};
  like.requirement =
      fmt::format("stringListMember(TARGET.Machine, {})", classad::Value(join(like.names, ",")).text());
  like.hardware =
      fmt::format("{} and {}", counted(topology.cores, "core"), formatSize(kind.hardware().memory));
  if (!topology.cpuModel.empty()) like.hardware += " (" + topology.cpuModel + ")";
  return like;
}

}  // namespace gangway::scale
