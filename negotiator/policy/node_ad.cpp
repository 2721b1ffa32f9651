#include "negotiator/policy/node_ad.hpp"

#include <algorithm>

#include "core/attributes/node.hpp"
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
  if (ad.find(node_attr::start) == nullptr) ad.set(node_attr::start, classad::Value(true));
  const auto set = [&ad](std::string_view name, classad::Value value) { ad.set(name, std::move(value)); };
  const auto count = [&set](const std::string& name, std::int64_t amount) {
    set(name, amount);
    set("Total" + name, amount);
  };
  for (const auto& [name, amount] : offer.resources) count(name, amount);
  count(node_attr::cpus, static_cast<std::int64_t>(topology.cpus.size()));
  count(node_attr::memory, offer.memory.count);
  count(node_attr::disk, offer.disk.count * kibPerMib);
  count(node_attr::gpus, static_cast<std::int64_t>(topology.gpus.size()));
  set(node_attr::totalSlotCpus, topology.cpus.size());
  set(node_attr::totalSlotMemory, offer.memory.count);
  set(node_attr::totalSlotDisk, offer.disk.count * kibPerMib);
  set(node_attr::totalSlotGpus, topology.gpus.size());
  set(node_attr::slotWeight, topology.cpus.size());
  set(node_attr::detectedDisk, offer.disk.count * kibPerMib);
  set(node_attr::detectedCpus, topology.threads);
  set(node_attr::detectedCores, topology.cores);
  set(node_attr::detectedMemory, offer.memory.count);
  set(node_attr::numPackages, topology.packages);
  set(node_attr::numNumaNodes, topology.numaNodes.size());
  if (!topology.cpuModel.empty()) set(node_attr::cpuModelName, topology.cpuModel);
  if (!leafSwitch.empty()) set(node_attr::leafSwitch, leafSwitch);
  describeGpus(ad, topology.gpus);

  set(node_attr::myType, "Machine");
  set(node_attr::targetType, "Job");
  ad.set(node_attr::requirements, classad::Expr(*ad.find(node_attr::start)));
  set(node_attr::totalSlots, 1);
  set(node_attr::machine, offer.name);
  set(node_attr::name, "slot1@" + offer.name);
  set(node_attr::slotId, 1);
  set(node_attr::slotType, "Partitionable");
  set(node_attr::partitionableSlot, true);
  set(node_attr::state, "Unclaimed");
  set(node_attr::activity, "Idle");
  return ad;
}

Ad currentAd(const Node& node, const std::vector<std::string>& resources) {
  Ad ad(node.ad);
  const auto set = [&ad](std::string_view name, classad::Value value) { ad.set(name, std::move(value)); };
  const auto left = [&set](std::string_view name, std::int64_t amount) {
    set(name, std::max<std::int64_t>(amount, 0));
  };
  left(node_attr::cpus, node.free.cpus);
  left(node_attr::memory, node.free.memory);
  left(node_attr::disk, node.free.disk * kibPerMib);
  left(node_attr::gpus, node.free.gpus);
  for (std::size_t i = 0; i < node.total.named.size(); ++i) {
    if (node.total.named[i] > 0) left(resources[i], node.free.namedAt(i));
  }
  left(node_attr::slotWeight, node.free.cpus);
  const bool busy = !node.allocations.empty();
  set(node_attr::numJobs, node.allocations.size());
  set(node_attr::totalSlots, node.allocations.size() + 1);
  set(node_attr::state, !node.up ? "Absent" : !node.inService ? "Drained" : busy ? "Claimed" : "Unclaimed");
  set(node_attr::activity, !busy ? "Idle" : node.up && !node.inService ? "Retiring" : "Busy");
  set(node_attr::reserved, node.reservationTerms.has_value());
  for (const LiveReservation* reservation : node.advanceReservations) {
    if (reservation->inForce) set(node_attr::reservedFor, reservation->terms.name);
  }
  if (!node.unhealthyReason.empty()) set(node_attr::unhealthyReason, node.unhealthyReason);
  if (node.drain) {
    if (node.up && node.unhealthyReason.empty() && !node.inService) set(node_attr::draining, true);
    set(node_attr::drainReason, node.drain->reason);
    set(node_attr::drainStart, unixSeconds(node.drain->from));
    if (node.drain->until) set(node_attr::drainEnd, unixSeconds(*node.drain->until));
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
