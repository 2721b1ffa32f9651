#include "core/topology/gpus.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "core/topology/devices.hpp"

namespace gangway {
namespace {

constexpr std::array knownVendors{GpuVendor::nvidia, GpuVendor::amd, GpuVendor::intel};
// hwloc's own word for such a NUMA node.
constexpr const char* gpuMemoryType = "GPUMemory";

// A word of a vendor's name, or of a whole one such as "Intel(R) Corporation".
GpuVendor vendorIn(const std::string& name) {
  if (name.starts_with("Advanced Micro")) return GpuVendor::amd;
  for (const GpuVendor vendor : knownVendors) {
    if (name.starts_with(vendorName(vendor))) return vendor;
  }
  return GpuVendor::unknown;
}

// What one of hwloc's backends shows of a GPU.
struct GpuView {
  hwloc_obj_t object = nullptr;
  GpuVendor vendor = GpuVendor::unknown;
  // Its number in that backend, and OpenCL's platform where the vendor does not tell platforms apart.
  std::int64_t number = 0;
  std::string platform;
};

// hwloc types displays ("card0", ":0.0") as GPUs too, so only the name tells which OS devices compute.
std::vector<GpuView> gpuViews(const HwlocTree& tree) {
  static const std::vector<std::pair<std::string, GpuVendor>> backends{{"cuda", GpuVendor::nvidia},
                                                                       {"nvml", GpuVendor::nvidia},
                                                                       {"rsmi", GpuVendor::amd},
                                                                       {"ze", GpuVendor::intel}};
  std::vector<GpuView> views;
  std::vector<GpuView> openCl;
  for (hwloc_obj_t object : tree.objects(HWLOC_OBJ_OS_DEVICE)) {
    if (object->name == nullptr || object->parent->type == HWLOC_OBJ_OS_DEVICE) continue;
    const std::string name = object->name;
    for (const auto& [prefix, vendor] : backends) {
      if (!name.starts_with(prefix)) continue;
      if (const auto number = parseInteger(name.substr(prefix.size())))
        views.push_back({object, vendor, *number});
    }
    // "opencl1d0" is device 0 of platform 1.
    if (!name.starts_with("opencl") || infoOf(object, "OpenCLDeviceType") != "GPU") continue;
    const GpuVendor vendor = vendorIn(infoOf(object, "GPUVendor"));
    const auto mark = name.find('d');
    if (const auto number = parseInteger(name.substr(mark + 1)))
      openCl.push_back({object, vendor, *number, vendor == GpuVendor::unknown ? name.substr(0, mark) : ""});
  }
  views.insert(views.end(), openCl.begin(), openCl.end());
  return views;
}

MiB statedMemory(hwloc_obj_t device) {
  for (const char* name : {"CUDAGlobalMemorySize", "RSMIVRAMSize", "LevelZeroHBMSize", "LevelZeroDDRSize",
                           "OpenCLGlobalMemorySize"}) {
    if (const auto kib = parseInteger(infoOf(device, name))) return {*kib / 1024};
  }
  return {};
}

// NVML states no size, but most models carry it in their name, as in "Tesla V100-SXM3-32GB-H".
MiB memoryInName(const std::string& model) {
  // That of "GH200 480GB" is its processor's.
  if (model.find("GH200") != std::string::npos) return {};
  for (const std::string_view word : split(model, " -")) {
    if (!word.ends_with("GB") || word.size() > 6) continue;
    if (const auto gib = parseInteger(word.substr(0, word.size() - 2))) return {*gib * 1024};
  }
  return {};
}

// hwloc does not record the CUDA compute capability. These are those of the data-centre models.
double capabilityOf(const std::string& model) {
  static const std::map<std::string, double> known{
      {"K80", 3.7},  {"P100", 6.0}, {"P40", 6.1},  {"V100", 7.0},  {"V100S", 7.0}, {"T4", 7.5},
      {"A100", 8.0}, {"A30", 8.0},  {"A10", 8.6},  {"A40", 8.6},   {"L4", 8.9},    {"L40", 8.9},
      {"L40S", 8.9}, {"H100", 9.0}, {"H200", 9.0}, {"GH200", 9.0}, {"B200", 10.0}};
  for (const auto& word : split(model, " -")) {
    if (const auto found = known.find(word); found != known.end()) return found->second;
  }
  return 0;
}

// Adds to `gpu` where it is attached, and what the backends below `card` know better than the driver.
Gpu completed(const HwlocTree& tree, Gpu gpu, hwloc_obj_t card, const std::vector<hwloc_obj_t>& views) {
  gpu.nearNuma = nearNuma(tree, card);
  std::string model;
  for (hwloc_obj_t view : views) {
    if (model.empty()) model = infoOf(view, "GPUModel");
    if (model.empty()) model = infoOf(view, "LevelZeroModel");
    if (gpu.memory.count == 0) gpu.memory = statedMemory(view);
  }
  if (!model.empty()) gpu.model = model;
  if (gpu.memory.count == 0) gpu.memory = memoryInName(gpu.model);
  if (gpu.capability == 0) gpu.capability = capabilityOf(gpu.model);
  return gpu;
}

std::string gpuInfoName(std::size_t index, std::string_view field) {
  return fmt::format("Gpu{}{}", index, field);
}

std::vector<Gpu> recordedGpus(const HwlocTree& tree, const std::vector<GpuView>& allViews) {
  hwloc_obj_t root = hwloc_get_root_obj(tree.get());
  std::vector<Gpu> gpus;
  const auto field = [&](std::string_view name) {
    return infoOf(root, gpuInfoName(gpus.size(), name).c_str());
  };
  while (!field("Name").empty()) {
    hwloc_obj_t card = hwloc_get_pcidev_by_busidstring(tree.get(), field("Address").c_str());
    std::vector<hwloc_obj_t> views;
    for (const GpuView& view : allViews) {
      if (view.object->parent == card) views.push_back(view.object);
    }
    const Gpu gpu{.device = field("Name"),
                  .vendor = vendorIn(field("Vendor")),
                  .model = field("Model"),
                  .memory = {parseInteger(field("MiB")).value_or(0)},
                  .capability = std::strtod(field("Capability").c_str(), nullptr)};
    gpus.push_back(completed(tree, gpu, card != nullptr ? card : root, views));
  }
  return gpus;
}

// CUDA's own numbers put the fastest card first, but jobs are told to count along the bus.
std::vector<Gpu> shownGpus(const HwlocTree& tree, const std::vector<GpuView>& allViews) {
  // A topology that was saved without PCI devices leaves only the number to tell two GPUs apart.
  using Place = std::tuple<GpuVendor, std::string, std::int64_t>;
  std::map<Place, std::vector<hwloc_obj_t>> cards;
  std::map<hwloc_obj_t, Place> placeOnBus;
  for (const auto& [object, vendor, number, platform] : allViews) {
    Place place{vendor, platform, number};
    if (object->parent->type == HWLOC_OBJ_PCI_DEVICE) {
      const auto& pci = object->parent->attr->pcidev;
      const auto address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
      place = placeOnBus.try_emplace(object->parent, vendor, address, 0).first->second;
    }
    cards[place].push_back(object);
  }
  std::vector<Gpu> gpus;
  gpus.reserve(cards.size());
  for (const auto& [place, views] : cards) {
    const Gpu gpu{.device = std::to_string(gpus.size()), .vendor = std::get<GpuVendor>(place)};
    gpus.push_back(completed(tree, gpu, views.front(), views));
  }
  // A topology in a store of version 2 may name NVIDIA's cards on their PCI devices.
  for (hwloc_obj_t card : tree.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const auto uuid = infoOf(card, "NVIDIAUUID");
    if (!uuid.empty() && !placeOnBus.contains(card))
      gpus.push_back(completed(tree, {.device = uuid, .vendor = GpuVendor::nvidia}, card, {card}));
  }
  return gpus;
}

}  // namespace

std::string vendorName(GpuVendor vendor) {
  constexpr std::array names{"", "NVIDIA", "AMD", "Intel"};
  return names.at(static_cast<std::size_t>(vendor));
}

std::vector<Gpu> findGpus(const HwlocTree& tree) {
  const bool recorded = infoOf(hwloc_get_root_obj(tree.get()), "GpuSource") == "drivers";
  return recorded ? recordedGpus(tree, gpuViews(tree)) : shownGpus(tree, gpuViews(tree));
}

void recordGpus(const HwlocTree& tree, const std::vector<GpuCard>& cards) {
  if (cards.empty()) return;
  hwloc_obj_t root = hwloc_get_root_obj(tree.get());
  hwloc_obj_add_info(root, "GpuSource", "drivers");
  std::size_t index = 0;
  for (const GpuCard& card : cards) {
    if (!card.offered) continue;
    const auto note = [&](std::string_view field, const std::string& value) {
      hwloc_obj_add_info(root, gpuInfoName(index, field).c_str(), value.c_str());
    };
    note("Name", card.uuid.empty() ? std::to_string(index) : card.uuid);
    note("Vendor", vendorName(card.vendor));
    note("Address", card.address);
    note("Model", card.model);
    note("MiB", std::to_string(card.memory.count));
    if (card.capability > 0) note("Capability", fmt::format("{}", card.capability));
    ++index;
  }
}

bool isGpuMemory(const hwloc_obj* numa) {
  return numa->subtype != nullptr && std::string_view(numa->subtype) == gpuMemoryType;
}

void markGpuMemory(const HwlocTree& tree, const std::string& root) {
  const auto nodesWith = [&](const std::string& what) {
    std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> nodes(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    const std::string path = root + "/sys/devices/system/node/has_" + what;
    if (::access(path.c_str(), R_OK) == 0)
      hwloc_bitmap_list_sscanf(nodes.get(), std::string(trim(readFile(path))).c_str());
    return nodes;
  };
  const auto ofDevices = nodesWith("generic_initiator");
  hwloc_bitmap_andnot(ofDevices.get(), ofDevices.get(), nodesWith("cpu").get());
  for (hwloc_obj_t numa : tree.objects(HWLOC_OBJ_NUMANODE)) {
    if (hwloc_bitmap_isset(ofDevices.get(), numa->os_index) == 0) continue;
    std::free(numa->subtype);
    numa->subtype = ::strdup(gpuMemoryType);
  }
}

}  // namespace gangway
