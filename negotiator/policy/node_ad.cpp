#include "negotiator/policy/node_ad.hpp"

#include <algorithm>

#include "core/model/ad_text.hpp"

namespace gangway::policy {
namespace {

using classad::Ad;

constexpr std::int64_t kibPerMib = 1024;

// HTCondor publishes at the top of a node's ad what all its GPUs have in common.
void describeGpus(Ad& ad, const std::vector<Gpu>& gpus) {
  const auto common = [&](auto member) {
    return std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.*member == gpus.front().*member; });
  };
  const auto offer = [&](const char* name, const classad::Value& value) {
    for (const std::string prefix : {"CUDA", "GPUs_"}) {
      if (ad.find(prefix + name) == nullptr) ad.set(prefix + name, value);
    }
  };
  if (gpus.empty()) return;
  const Gpu& first = gpus.front();
  if (!first.model.empty() && common(&Gpu::model)) offer("DeviceName", first.model);
  if (first.memory.count > 0 && common(&Gpu::memory)) offer("GlobalMemoryMb", first.memory.count);
  if (first.capability > 0 && common(&Gpu::capability)) offer("Capability", first.capability);
}

}  // namespace

Ad idleAd(const NodeOffer& offer, const Topology& topology, const std::string& leafSwitch) {
  Ad ad = adFromText(offer.attributes);
  if (ad.find("Start") == nullptr) ad.set("Start", classad::Value(true));
  const auto set = [&ad](std::string_view name, classad::Value value) { ad.set(name, std::move(value)); };
  const auto count = [&set](const std::string& name, std::int64_t amount) {
    set(name, amount);
    set("Total" + name, amount);
  };
  for (const auto& [name, amount] : offer.resources) count(name, amount);
  count("Cpus", static_cast<std::int64_t>(topology.cpus.size()));
  count("Memory", offer.memory.count);
  count("Disk", offer.disk.count * kibPerMib);
  count("GPUs", static_cast<std::int64_t>(topology.gpus.size()));
  set("TotalSlotCpus", topology.cpus.size());
  set("TotalSlotMemory", offer.memory.count);
  set("DetectedCpus", topology.threads);
  set("DetectedCores", topology.cores);
  set("DetectedMemory", offer.memory.count);
  set("NumPackages", topology.packages);
  set("NumNumaNodes", topology.numaNodes.size());
  if (!topology.cpuModel.empty()) set("CpuModelName", topology.cpuModel);
  if (!leafSwitch.empty()) set("Switch", leafSwitch);
  describeGpus(ad, topology.gpus);

  set("MyType", "Machine");
  set("Machine", offer.name);
  set("Name", "slot1@" + offer.name);
  set("SlotID", 1);
  set("SlotType", "Partitionable");
  set("PartitionableSlot", true);
  set("State", "Unclaimed");
  set("Activity", "Idle");
  return ad;
}

Ad currentAd(const Node& node, const std::vector<std::string>& resources) {
  Ad ad(node.ad);
  const auto set = [&ad](std::string_view name, classad::Value value) { ad.set(name, std::move(value)); };
  const auto left = [&set](std::string_view name, std::int64_t amount) {
    set(name, std::max<std::int64_t>(amount, 0));
  };
  left("Cpus", node.free.cpus);
  left("Memory", node.free.memory);
  left("Disk", node.free.disk * kibPerMib);
  left("GPUs", node.free.gpus);
  for (std::size_t i = 0; i < node.total.named.size(); ++i) {
    if (node.total.named[i] > 0) left(resources[i], node.free.namedAt(i));
  }
  const bool busy = !node.holds.empty();
  set("NumJobs", node.holds.size());
  set("State", !node.up ? "Absent" : !node.inService ? "Drained" : busy ? "Claimed" : "Unclaimed");
  set("Activity", !busy ? "Idle" : node.up && !node.inService ? "Retiring" : "Busy");
  set("Reserved", node.claim.has_value());
  if (!node.trouble.empty()) set("UnhealthyReason", node.trouble);
  if (node.drain) {
    set("DrainReason", node.drain->reason);
    set("DrainStart", unixSeconds(node.drain->from));
    if (node.drain->until) set("DrainEnd", unixSeconds(*node.drain->until));
  }
  return ad;
}

Ad gpuAd(const Node& node, const Gpu& gpu) {
  Ad ad;
  // Where hwloc does not know, the node's agent or admin may.
  for (const std::string name :
       {"DriverVersion", "MaxSupportedVersion", "Capability", "GlobalMemoryMb", "DeviceName"}) {
    for (const std::string prefix : {"CUDA", "GPUs_"}) {
      if (const auto* value = node.ad->find(prefix + name)) ad.set(name, *value);
    }
  }
  ad.set("Id", classad::Value(gpu.device));
  if (gpu.vendor != GpuVendor::unknown) ad.set("Vendor", classad::Value(vendorName(gpu.vendor)));
  if (!gpu.model.empty()) ad.set("DeviceName", classad::Value(gpu.model));
  if (gpu.memory.count > 0) ad.set("GlobalMemoryMb", classad::Value(gpu.memory.count));
  if (gpu.capability > 0) ad.set("Capability", classad::Value(gpu.capability));
  return ad;
}

}  // namespace gangway::policy
