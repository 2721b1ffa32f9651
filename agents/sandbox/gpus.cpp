#include "agents/sandbox/gpus.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

Error wrongGpuDevices(std::string_view cause) {
  return Error(fmt::format("host.toml: gpu_devices: {}; name one device file for each GPU", cause));
}

std::vector<dev_t> configuredDevices(const IsolationConfig& config) {
  std::vector<dev_t> devices;
  for (const std::string& path : config.gpuDevices) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0)
      throw wrongGpuDevices(systemError("cannot find the device " + path).what());
    if (!S_ISCHR(status.st_mode)) throw wrongGpuDevices(path + " is not a character device");
    if (std::ranges::count(devices, status.st_rdev) > 0) throw wrongGpuDevices(path + " is named twice");
    devices.push_back(status.st_rdev);
  }
  return devices;
}

bool holdsGpu(const std::vector<Slot>& slots, std::uint32_t gpu) {
  return std::ranges::any_of(slots,
                             [gpu](const Slot& slot) { return std::ranges::count(slot.gpus, gpu) > 0; });
}

// One vendor's devices as its runtime will count them in a job.
struct RuntimeView {
  std::size_t devices = 0;
  // The devices that the process is to use.
  std::vector<std::string> own;
};

// A runtime passes over the cards that it cannot open. So on a guarded node with cards 0 to 3, a gang that
// has 1 and 3 finds them as 0 and 1.
std::map<GpuVendor, RuntimeView> runtimeViews(const Site& site, const std::vector<Slot>& attempt,
                                              const std::vector<Slot>& own, bool countTiles) {
  std::map<GpuVendor, RuntimeView> views;
  std::uint32_t next = 0;
  for (const GpuCard& card : site.gpuCards) {
    RuntimeView& view = views[card.vendor == GpuVendor::unknown ? GpuVendor::nvidia : card.vendor];
    const std::uint32_t gpu = card.offered ? next++ : 0;
    if (card.offered && site.guardsGpus && !holdsGpu(attempt, gpu)) continue;
    for (std::uint32_t tile = 0; tile < (countTiles ? card.tiles : 1); ++tile, ++view.devices) {
      if (card.offered && holdsGpu(own, gpu))
        view.own.push_back(card.uuid.empty() ? std::to_string(view.devices) : card.uuid);
    }
  }
  return views;
}

}  // namespace

std::vector<GpuCard> chooseGpus(std::vector<GpuCard> cards, const IsolationConfig& config) {
  if (config.gpuDevices.empty()) return cards;
  for (GpuCard& card : cards) card.offered = false;
  for (const dev_t device : configuredDevices(config)) {
    const auto card = std::ranges::find(cards, device, &GpuCard::device);
    if (card == cards.end()) {
      cards.push_back({.device = device});
    } else {
      card->offered = card->obstacle.empty();
    }
  }
  return cards;
}

std::vector<GpuCard> cardsOfTopology(const Topology& topology, const IsolationConfig& config) {
  std::vector<dev_t> devices = configuredDevices(config);
  if (!devices.empty() && devices.size() != topology.gpus.size()) {
    throw wrongGpuDevices(fmt::format("it names {}, but the node has {}",
                                      counted(std::ssize(devices), "file"),
                                      counted(std::ssize(topology.gpus), "GPU")));
  }
  devices.resize(topology.gpus.size());
  std::vector<GpuCard> cards;
  cards.reserve(devices.size());
  for (const Gpu& gpu : topology.gpus) {
    cards.push_back({.vendor = gpu.vendor,
                     .uuid = parseInteger(gpu.device) ? "" : gpu.device,
                     .device = devices[cards.size()]});
  }
  return cards;
}

std::vector<isolation::Device> gpuDevicesOf(const std::vector<GpuCard>& cards) {
  std::vector<isolation::Device> devices;
  for (const GpuCard& card : cards) {
    if (!card.offered) continue;
    if (card.device == 0) return {};
    devices.push_back({major(card.device), minor(card.device)});
  }
  return devices;
}

std::vector<std::string> gpuVariables(const Site& site, const std::vector<Slot>& attempt,
                                      const std::vector<Slot>& own, const Environment& job) {
  const auto mustBeHidden = [](const GpuCard& card) { return card.offered || !card.obstacle.empty(); };
  if (std::ranges::none_of(site.gpuCards, mustBeHidden)) return {};
  const std::string stated = job.find("ZE_FLAT_DEVICE_HIERARCHY").value_or("");
  const std::string hierarchy = stated == "COMPOSITE" || stated == "COMBINED" ? stated : "FLAT";
  Environment variables;
  variables.set("CUDA_VISIBLE_DEVICES", "");
  // CUDA would put the fastest card first.
  variables.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  const auto views = runtimeViews(site, attempt, own, hierarchy != "COMPOSITE");
  for (const auto& [vendor, view] : views) {
    const std::string list = join(view.own, ",");
    if (vendor == GpuVendor::nvidia) {
      variables.set("CUDA_VISIBLE_DEVICES", list);
    } else if (vendor == GpuVendor::amd) {
      // HIP and AMD's OpenCL choose among what ROCr has left, and so count from 0 again. Without a list of
      // its own HIP would take CUDA's, and some programs insist that the two agree.
      std::vector<std::string> left(view.own.size());
      for (std::size_t index = 0; index < left.size(); ++index) left[index] = std::to_string(index);
      variables.set("ROCR_VISIBLE_DEVICES", list);
      for (const char* name : {"HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"})
        variables.set(name, join(left, ","));
      if (!views.contains(GpuVendor::nvidia)) variables.set("CUDA_VISIBLE_DEVICES", join(left, ","));
    } else {
      // To Level Zero an empty mask means all devices, and a number past the last one none.
      variables.set("ZE_AFFINITY_MASK", list.empty() ? std::to_string(view.devices) : list);
      variables.set("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
      variables.set("ZE_FLAT_DEVICE_HIERARCHY", hierarchy);
    }
  }
  return variables.entries();
}

}  // namespace gangway::agent
