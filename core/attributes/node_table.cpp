// Each built-in attribute of a node, once. Named resources and the properties of GPUs come on top.
#include "core/attributes/containers.hpp"
#include "core/attributes/node.hpp"
#include "core/attributes/table.hpp"

namespace gangway::attr {
namespace {

constexpr Facts nodeRows[] = {
    // Identity and state
    {node_attr::machine},
    {node_attr::name},
    {node_attr::myType},
    {node_attr::targetType},
    {node_attr::slotId},
    {node_attr::slotType},
    {node_attr::partitionableSlot},
    {node_attr::state},
    {node_attr::activity},
    {node_attr::status},
    {node_attr::numJobs},
    {node_attr::totalSlots},
    {node_attr::reserved},
    {node_attr::reservedFor},
    {node_attr::batchQueues},
    {node_attr::start},
    {node_attr::requirements},
    {node_attr::unhealthyReason},
    {node_attr::draining},
    {node_attr::drainReason},
    {node_attr::drainStart},
    {node_attr::drainEnd},
    // Resources
    {node_attr::cpus},
    {node_attr::memory},
    {node_attr::disk},
    {node_attr::gpus},
    {node_attr::totalCpus},
    {node_attr::totalMemory},
    {node_attr::totalDisk},
    {node_attr::totalGpus},
    {node_attr::totalSlotCpus},
    {node_attr::totalSlotMemory},
    {node_attr::totalSlotDisk},
    {node_attr::totalSlotGpus},
    {node_attr::detectedCpus},
    {node_attr::detectedCores},
    {node_attr::detectedMemory},
    {node_attr::detectedDisk},
    {node_attr::slotWeight},
    {node_attr::assignedGpus},
    {node_attr::unusableGpus},
    // Hardware and system
    {node_attr::arch},
    {node_attr::microarch},
    {node_attr::cpuModelName},
    {node_attr::cpuFamily},
    {node_attr::cpuModelNumber},
    {node_attr::cpuCacheSize},
    {node_attr::numPackages},
    {node_attr::numNumaNodes},
    {node_attr::leafSwitch},
    {node_attr::opSys},
    {node_attr::opSysLegacy},
    {node_attr::opSysName},
    {node_attr::opSysShortName},
    {node_attr::opSysLongName},
    {node_attr::opSysMajorVer},
    {node_attr::opSysVer},
    {node_attr::opSysAndVer},
    {node_attr::kernelVersion},
    {node_attr::fileSystemDomain},
    {node_attr::uidDomain},
    {node_attr::hasFileTransfer},
    {node_attr::hasMpi},
    {node_attr::hasContainer},
    {node_attr::hasDocker},
    {node_attr::hasDockerUrl},
    {node_attr::hasSandboxImage},
    {node_attr::hasSif},
    {node_attr::hasSingularity},
    {node_attr::singularityVersion},
    {node_attr::containerNote},
    {node_attr::isolation},
    {node_attr::isolationNote},
};

}  // namespace

std::span<const Facts> nodeTable() {
  return nodeRows;
}

}  // namespace gangway::attr
