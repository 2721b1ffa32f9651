#include "core/topology/devices.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "core/os/files.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// The prefixes of the OS devices that compute, those whose numbers CUDA_VISIBLE_DEVICES uses first. hwloc
// types displays ("card0", ":0.0") as GPUs too, so the type does not tell.
constexpr std::array<std::string_view, 5> computeBackends{"cuda", "nvml", "rsmi", "ze", "opencl"};

struct ComputeDevice {
  hwloc_obj_t object = nullptr;
  std::size_t backend = 0;
  std::int64_t number = 0;
};

std::optional<ComputeDevice> asComputeDevice(hwloc_obj_t object) {
  const std::string_view name = object->name == nullptr ? "" : object->name;
  for (std::size_t backend = 0; backend < computeBackends.size(); ++backend) {
    if (!name.starts_with(computeBackends[backend])) continue;
    auto digits = name.substr(computeBackends[backend].size());
    if (computeBackends[backend] == "opencl") {
      if (infoOf(object, "OpenCLDeviceType") != "GPU") return std::nullopt;
      digits = digits.substr(digits.find('d') + 1);
    }
    if (const auto number = parseInteger(digits)) return ComputeDevice{object, backend, *number};
  }
  return std::nullopt;
}

std::vector<std::uint32_t> nearNuma(const HwlocTree& tree, hwloc_obj_t device) {
  const hwloc_obj* host = hwloc_get_non_io_ancestor_obj(tree.get(), device);
  std::vector<std::uint32_t> near;
  for (const hwloc_obj* numa : tree.objects(HWLOC_OBJ_NUMANODE)) {
    if (hwloc_bitmap_isset(host->nodeset, numa->os_index) != 0) near.push_back(numa->logical_index);
  }
  return near;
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

Gpu describeGpu(const HwlocTree& tree, std::string device, const std::vector<hwloc_obj_t>& views) {
  Gpu gpu{.device = std::move(device), .nearNuma = nearNuma(tree, views.front())};
  for (hwloc_obj_t view : views) {
    if (gpu.model.empty()) gpu.model = infoOf(view, "GPUModel");
    if (gpu.model.empty()) gpu.model = infoOf(view, "LevelZeroModel");
    if (gpu.memory.count == 0) gpu.memory = statedMemory(view);
  }
  if (gpu.memory.count == 0) gpu.memory = memoryInName(gpu.model);
  gpu.capability = capabilityOf(gpu.model);
  return gpu;
}

// Each GPU's OS devices with the preferred one first, the GPUs in order of that one's number.
std::vector<std::vector<ComputeDevice>> groupComputeDevices(const HwlocTree& tree) {
  // A topology that was saved without PCI devices leaves only the number to tell two GPUs apart.
  std::map<std::pair<std::uint64_t, std::int64_t>, std::vector<ComputeDevice>> byCard;
  for (hwloc_obj_t object : tree.objects(HWLOC_OBJ_OS_DEVICE)) {
    const auto device = asComputeDevice(object);
    if (!device || object->parent->type == HWLOC_OBJ_OS_DEVICE) continue;
    const bool onPci = object->parent->type == HWLOC_OBJ_PCI_DEVICE;
    byCard[{object->parent->gp_index, onPci ? 0 : device->number}].push_back(*device);
  }
  const auto preference = [](const ComputeDevice& device) {
    return std::pair(device.backend, device.number);
  };
  std::vector<std::vector<ComputeDevice>> groups;
  for (auto& [card, devices] : byCard) {
    std::ranges::sort(devices, {}, preference);
    groups.push_back(std::move(devices));
  }
  std::ranges::stable_sort(groups, {}, [&](const auto& devices) { return preference(devices.front()); });
  return groups;
}

}  // namespace

std::vector<Gpu> findGpus(const HwlocTree& tree) {
  std::vector<Gpu> gpus;
  std::vector<hwloc_obj_t> cards;
  for (const auto& devices : groupComputeDevices(tree)) {
    std::vector<hwloc_obj_t> views;
    views.reserve(devices.size());
    for (const auto& device : devices) views.push_back(device.object);
    gpus.push_back(describeGpu(tree, std::to_string(devices.front().number), views));
    cards.push_back(views.front()->parent);
  }
  for (hwloc_obj_t card : tree.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const auto uuid = infoOf(card, "NVIDIAUUID");
    if (!uuid.empty() && std::ranges::find(cards, card) == cards.end()) {
      gpus.push_back(describeGpu(tree, uuid, {card}));
    }
  }
  return gpus;
}

std::vector<NetworkCard> findNetworkCards(const HwlocTree& tree) {
  constexpr unsigned infinibandClass = 0x0207;
  constexpr unsigned infinibandBusClass = 0x0c06;
  std::vector<NetworkCard> cards;
  std::map<hwloc_obj_t, std::size_t> cardOf;
  for (hwloc_obj_t device : tree.objects(HWLOC_OBJ_OS_DEVICE)) {
    const auto type = device->attr->osdev.type;
    if (device->name == nullptr || (type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS)) {
      continue;
    }
    const bool onPci = device->parent->type == HWLOC_OBJ_PCI_DEVICE;
    const auto [entry, isNew] = cardOf.try_emplace(onPci ? device->parent : device, cards.size());
    if (isNew) cards.push_back({.kind = "Ethernet", .nearNuma = nearNuma(tree, device)});
    auto& card = cards[entry->second];
    card.interfaces.emplace_back(device->name);
    const unsigned pciClass = onPci ? device->parent->attr->pcidev.class_id : 0;
    if (pciClass == infinibandClass || pciClass == infinibandBusClass ||
        card.interfaces.back().starts_with("ib")) {
      card.kind = "InfiniBand";
    } else if (type == HWLOC_OBJ_OSDEV_OPENFABRICS && card.kind == "Ethernet") {
      card.kind = "Fabric";
    }
  }
  return cards;
}

void annotateNvidiaDevices(const HwlocTree& tree) {
  for (hwloc_obj_t card : tree.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const auto& pci = card->attr->pcidev;
    const auto path = fmt::format("/proc/driver/nvidia/gpus/{:04x}:{:02x}:{:02x}.{:x}/information",
                                  pci.domain, pci.bus, pci.dev, pci.func);
    if (::access(path.c_str(), R_OK) != 0) continue;
    const auto facts = readFile(path);
    const auto uuid = valueIn(facts, "GPU UUID", ':');
    // A container lists all of the host's GPUs, but has device files only for its own.
    const auto deviceFile = "/dev/nvidia" + valueIn(facts, "Device Minor", ':');
    if (!uuid.starts_with("GPU-") || ::access(deviceFile.c_str(), R_OK) != 0) continue;
    hwloc_obj_add_info(card, "NVIDIAUUID", uuid.c_str());
    hwloc_obj_add_info(card, "GPUModel", valueIn(facts, "Model", ':').c_str());
  }
}

}  // namespace gangway
