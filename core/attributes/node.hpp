// The names of a node's attributes.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::node_attr {

// Identity and state
inline constexpr attr::Text machine{"Machine"};
inline constexpr attr::Text name{"Name"};
inline constexpr attr::Text myType{"MyType"};
inline constexpr attr::Text targetType{"TargetType"};
inline constexpr attr::Integer slotId{"SlotID"};
inline constexpr attr::Text slotType{"SlotType"};
inline constexpr attr::Flag partitionableSlot{"PartitionableSlot"};
inline constexpr attr::Text state{"State"};
inline constexpr attr::Text activity{"Activity"};
inline constexpr attr::Text status{"Status"};
inline constexpr attr::Integer numJobs{"NumJobs"};
inline constexpr attr::Integer totalSlots{"TotalSlots"};
inline constexpr attr::Flag reserved{"Reserved"};
inline constexpr attr::Text reservedFor{"ReservedFor"};
inline constexpr attr::Text batchQueues{"BatchQueues"};
inline constexpr attr::Expression start{"Start"};
inline constexpr attr::Expression requirements{"Requirements"};
inline constexpr attr::Text unhealthyReason{"UnhealthyReason"};
inline constexpr attr::Flag draining{"Draining"};
inline constexpr attr::Text drainReason{"DrainReason"};
inline constexpr attr::Integer drainStart{"DrainStart"};
inline constexpr attr::Integer drainEnd{"DrainEnd"};

// Resources
inline constexpr attr::Integer cpus{"Cpus"};
inline constexpr attr::Integer memory{"Memory"};
inline constexpr attr::Integer disk{"Disk"};
inline constexpr attr::Integer gpus{"GPUs"};
inline constexpr attr::Integer totalCpus{"TotalCpus"};
inline constexpr attr::Integer totalMemory{"TotalMemory"};
inline constexpr attr::Integer totalDisk{"TotalDisk"};
inline constexpr attr::Integer totalGpus{"TotalGPUs"};
inline constexpr attr::Integer totalSlotCpus{"TotalSlotCpus"};
inline constexpr attr::Integer totalSlotMemory{"TotalSlotMemory"};
inline constexpr attr::Integer totalSlotDisk{"TotalSlotDisk"};
inline constexpr attr::Integer totalSlotGpus{"TotalSlotGPUs"};
inline constexpr attr::Integer detectedCpus{"DetectedCpus"};
inline constexpr attr::Integer detectedCores{"DetectedCores"};
inline constexpr attr::Integer detectedMemory{"DetectedMemory"};
inline constexpr attr::Integer detectedDisk{"DetectedDisk"};
inline constexpr attr::Integer slotWeight{"SlotWeight"};
inline constexpr attr::Text assignedGpus{"AssignedGPUs"};
inline constexpr attr::Text unusableGpus{"UnusableGPUs"};

// Hardware and system
inline constexpr attr::Text arch{"Arch"};
inline constexpr attr::Text microarch{"Microarch"};
inline constexpr attr::Text cpuModelName{"CpuModelName"};
inline constexpr attr::Integer cpuFamily{"CpuFamily"};
inline constexpr attr::Integer cpuModelNumber{"CpuModelNumber"};
inline constexpr attr::Integer cpuCacheSize{"CpuCacheSize"};
inline constexpr attr::Integer numPackages{"NumPackages"};
inline constexpr attr::Integer numNumaNodes{"NumNumaNodes"};
inline constexpr attr::Text leafSwitch{"Switch"};
inline constexpr attr::Text opSys{"OpSys"};
inline constexpr attr::Text opSysLegacy{"OpSysLegacy"};
inline constexpr attr::Text opSysName{"OpSysName"};
inline constexpr attr::Text opSysShortName{"OpSysShortName"};
inline constexpr attr::Text opSysLongName{"OpSysLongName"};
inline constexpr attr::Integer opSysMajorVer{"OpSysMajorVer"};
inline constexpr attr::Integer opSysVer{"OpSysVer"};
inline constexpr attr::Text opSysAndVer{"OpSysAndVer"};
inline constexpr attr::Text kernelVersion{"KernelVersion"};
inline constexpr attr::Text fileSystemDomain{"FileSystemDomain"};
inline constexpr attr::Text uidDomain{"UidDomain"};
inline constexpr attr::Flag hasFileTransfer{"HasFileTransfer"};
inline constexpr attr::Flag hasMpi{"HasMPI"};
inline constexpr attr::Text isolation{"Isolation"};
inline constexpr attr::Text isolationNote{"IsolationNote"};

}  // namespace gangway::node_attr
