#include "core/topology/gpu_cards.hpp"

#include <fmt/format.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// Both are fixed in the kernel's list of devices.
constexpr unsigned nvidiaMajor = 195;
constexpr unsigned drmMajor = 226;

bool isThere(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::int64_t numberIn(std::string_view text, std::string_view name, char separator) {
  return parseInteger(valueIn(text, name, separator)).value_or(0);
}

// The numbers N of the entries that are named `prefix` and N, in order.
std::vector<std::int64_t> numberedIn(const std::string& directory, std::string_view prefix) {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : namesIn(directory)) {
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parseInteger(name.substr(prefix.size()))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// A host's /dev is the kernel's own. A container gets another file system there, with only its own devices.
bool hasAllDevices(const std::string& root) {
  std::string type;
  for (const std::string& line : split(readIfThere(root + "/proc/self/mounts"), "\n")) {
    const auto fields = split(line, " ");
    if (fields.size() > 2 && fields[1] == "/dev") type = fields[2];
  }
  return type == "devtmpfs";
}

// On a host, /dev/nvidiaN is made only when a program first uses the card, and until then the driver gives
// "GPU-????????-…" as the UUID.
std::vector<GpuCard> nvidiaCards(const std::string& root) {
  const std::string driver = root + "/proc/driver/nvidia";
  std::vector<std::string> addresses = namesIn(driver + "/gpus");
  std::ranges::sort(addresses);
  std::vector<GpuCard> cards;
  for (const std::string& address : addresses) {
    const std::string facts = readIfThere(fmt::format("{}/gpus/{}/information", driver, address));
    const auto number = parseInteger(valueIn(facts, "Device Minor", ':'));
    if (!number || valueIn(facts, "GPU Excluded", ':') == "Yes") continue;
    if (!isThere(fmt::format("{}/dev/nvidia{}", root, *number)) && !hasAllDevices(root)) continue;
    GpuCard card{.vendor = GpuVendor::nvidia,
                 .address = address,
                 .uuid = valueIn(facts, "GPU UUID", ':'),
                 .model = valueIn(facts, "Model", ':'),
                 .device = makedev(nvidiaMajor, static_cast<unsigned>(*number))};
    if (!numberedIn(fmt::format("{}/capabilities/gpu{}/mig", driver, *number), "gi").empty()) {
      card.offered = false;
      card.obstacle = fmt::format(
          "the {} at {} is split into MIG instances, which jobs cannot be given; remove them, run "
          "`nvidia-smi -i {} -mig 0`, and restart the agent",
          card.model, address, address);
    }
    cards.push_back(std::move(card));
  }
  // CUDA takes UUIDs or numbers, but not both in one list.
  if (!std::ranges::all_of(cards, [](const GpuCard& card) {
        return card.uuid.starts_with("GPU-") &&
               card.uuid.find_first_not_of("0123456789abcdef-", 4) == std::string::npos;
      })) {
    for (GpuCard& card : cards) card.uuid.clear();
  }
  return cards;
}

// Only the graphics of a desktop processor report a northbridge's voltage. The MI300A does not.
bool isAmdGraphics(const std::string& device) {
  return std::ranges::any_of(numberedIn(device + "/hwmon", "hwmon"), [&](std::int64_t number) {
    return isThere(fmt::format("{}/hwmon/hwmon{}/in1_input", device, number));
  });
}

// ROCm numbers the nodes of the compute driver's topology that have SIMD units, in the driver's order.
std::vector<GpuCard> amdCards(const std::string& root) {
  const std::string nodes = root + "/sys/class/kfd/kfd/topology/nodes";
  std::vector<GpuCard> cards;
  for (const std::int64_t node : numberedIn(nodes, "")) {
    const std::string facts = readIfThere(fmt::format("{}/{}/properties", nodes, node));
    const auto fact = [&](std::string_view name) { return numberIn(facts, name, ' '); };
    const std::int64_t render = fact("drm_render_minor");
    if (fact("simd_count") == 0 || !isThere(fmt::format("{}/dev/dri/renderD{}", root, render))) continue;
    const std::string device = fmt::format("{}/sys/class/drm/renderD{}/device", root, render);
    const std::int64_t location = fact("location_id");
    const std::int64_t target = fact("gfx_target_version");
    const std::string bank = readIfThere(fmt::format("{}/{}/mem_banks/0/properties", nodes, node));
    cards.push_back(
        {.vendor = GpuVendor::amd,
         // A partition has its number where the PCI function would be.
         .address =
             fmt::format("{:04x}:{:02x}:{:02x}.0", fact("domain"), location >> 8, (location >> 3) & 0x1F),
         .model = fmt::format("AMD gfx{}{:x}{:x}", target / 10'000, target / 100 % 100, target % 100),
         .memory = {numberIn(bank, "size_in_bytes", ' ') >> 20},
         .device = makedev(drmMajor, static_cast<unsigned>(render)),
         .offered = !isAmdGraphics(device)});
  }
  return cards;
}

// The driver xe lists a card's tiles, and i915 their graphics units.
std::size_t intelTiles(const std::string& device) {
  std::size_t tiles = numberedIn(device, "tile").size();
  for (const std::int64_t card : numberedIn(device + "/drm", "card"))
    tiles += numberedIn(fmt::format("{}/drm/card{}/gt", device, card), "gt").size();
  return std::max<std::size_t>(tiles, 1);
}

std::vector<GpuCard> intelCards(const std::string& root) {
  std::vector<GpuCard> cards;
  for (const std::int64_t render : numberedIn(root + "/sys/class/drm", "renderD")) {
    const std::string device = fmt::format("{}/sys/class/drm/renderD{}/device", root, render);
    const std::string facts = readIfThere(device + "/uevent");
    const std::string driver = valueIn(facts, "DRIVER", '=');
    if ((driver != "i915" && driver != "xe") || !isThere(fmt::format("{}/dev/dri/renderD{}", root, render)))
      continue;
    const std::string address = valueIn(facts, "PCI_SLOT_NAME", '=');
    const bool builtIn = address == "0000:00:02.0";
    cards.push_back({.vendor = GpuVendor::intel,
                     .address = address,
                     .model = "Intel " + lowerCase(valueIn(facts, "PCI_ID", '=')),
                     // The second unit of built-in graphics is for video, and no tile.
                     .tiles = builtIn ? 1 : static_cast<std::uint32_t>(intelTiles(device)),
                     .device = makedev(drmMajor, static_cast<unsigned>(render)),
                     .offered = !builtIn});
  }
  std::ranges::sort(cards, {}, &GpuCard::address);
  return cards;
}

}  // namespace

std::vector<GpuCard> readGpuCards(const std::string& root) {
  std::vector<GpuCard> cards = nvidiaCards(root);
  std::ranges::move(amdCards(root), std::back_inserter(cards));
  std::ranges::move(intelCards(root), std::back_inserter(cards));
  return cards;
}

}  // namespace gangway
