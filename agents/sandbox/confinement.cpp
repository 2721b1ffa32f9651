#include "agents/sandbox/confinement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/node.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

std::set<std::uint32_t> gpusOf(const wire::Start& order) {
  std::set<std::uint32_t> gpus;
  for (const Slot& slot : order.slots) gpus.insert(slot.gpus.begin(), slot.gpus.end());
  return gpus;
}

std::int64_t nodeTotal(const wire::Start& order, std::string_view name) {
  const auto found = order.machine.find(std::string(name));
  return found == order.machine.end() ? 0 : parseInteger(found->second).value_or(0);
}

MiB allowanceOf(const wire::Start& order, const SlotSetup& setup) {
  if (!attr::defaultRequestMemory.of(*setup.job)) return setup.slot.memory;
  const MiB share{nodeTotal(order, node_attr::totalMemory) * std::ssize(setup.slot.cpus) /
                  std::max<std::int64_t>(nodeTotal(order, node_attr::totalCpus), 1)};
  return std::max(setup.slot.memory, share);
}

}  // namespace

isolation::Limits limitsOf(const Site& site, const Sandbox& sandbox) {
  // A gang's spawn layer is in its cgroup, but was not asked for.
  constexpr MiB spawnLayerMemory{32};
  const MiB extra = sandbox.order->gang ? spawnLayerMemory : MiB{};
  isolation::Limits limits{.memory = extra,
                           .requested = extra,
                           .nodeMemory = MiB{nodeTotal(*sandbox.order, node_attr::totalMemory)},
                           .killLargestOnly = sandbox.order->gang.has_value()};
  for (const SlotSetup& setup : sandbox.slots) {
    limits.memory += allowanceOf(*sandbox.order, setup);
    limits.requested += setup.slot.memory;
    for (const std::uint32_t cpu : setup.slot.cpus) {
      if (cpu < site.threadsOfCpu.size())
        std::ranges::copy(site.threadsOfCpu[cpu], std::back_inserter(limits.threads));
    }
  }
  const std::set<std::uint32_t> own = gpusOf(*sandbox.order);
  for (std::uint32_t gpu = 0; gpu < site.gpuDevices.size(); ++gpu) {
    if (!own.contains(gpu)) limits.denied.push_back(site.gpuDevices[gpu]);
  }
  return limits;
}

void describeIsolation(AdText& ad, const Site& site, const isolation::Ability& ability) {
  std::vector<std::string> gaps;
  if (!ability.obstacle.empty())
    gaps.push_back("no cgroups, so cores, memory and GPUs are not enforced: " + ability.obstacle);
  if (ability.version != 0 && !ability.cores && !site.threadsOfCpu.empty())
    gaps.emplace_back("cores are not enforced: give the agent's cgroup the cpuset controller");
  if (ability.version != 0 && !site.gpus.empty() && !site.guardsGpus) {
    gaps.emplace_back(ability.devices
                          ? "GPUs are not enforced: name their device files with gpu_devices in host.toml"
                          : "GPUs are not enforced: the agent may not restrict devices, which takes root");
  }
  if (site.wantsPrivateTmp && !site.privateTmp)
    gaps.emplace_back(
        "jobs share /tmp and /dev/shm: the agent may not make mount namespaces, which takes root");
  ad[node_attr::isolation] =
      classad::Value(ability.version == 0 ? "none" : fmt::format("cgroup v{}", ability.version)).text();
  ad.erase(node_attr::isolationNote);
  if (!gaps.empty()) ad[node_attr::isolationNote] = classad::Value(join(gaps, "; ")).text();
}

}  // namespace gangway::agent
