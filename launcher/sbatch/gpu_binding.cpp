#include "launcher/sbatch/gpu_binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/cluster.hpp"
#include "core/text/strings.hpp"

namespace gangway::slurm {
namespace {

constexpr std::int64_t mostGpusOnANode = 64;

// "3" of a map, or "0x0f" or "f" of a mask.
std::optional<std::uint64_t> gpuMaskOf(std::string_view text, bool isMap) {
  if (isMap) {
    const std::int64_t gpu = parseInteger(text).value_or(-1);
    return gpu >= 0 && gpu < mostGpusOnANode ? std::optional(std::uint64_t{1} << gpu) : std::nullopt;
  }
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t mask = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), mask, 16);
  return failure == std::errc() && end == text.data() + text.size() && mask != 0 ? std::optional(mask)
                                                                                 : std::nullopt;
}

std::vector<std::uint64_t> gpuMasksOf(const Option& option, const std::string& list, bool isMap) {
  std::vector<std::uint64_t> masks;
  for (const std::string& item : split(list, ",")) {
    const std::size_t star = item.find('*');
    const auto mask = gpuMaskOf(std::string_view(item).substr(0, star), isMap);
    const std::int64_t times =
        star == std::string::npos ? 1 : parseInteger(item.substr(star + 1)).value_or(0);
    if (!mask || times < 1) {
      option.refuse(fmt::format("\"{:.40}\" names no GPU; write a list such as {}", item,
                                isMap ? "map_gpu:0,1*2" : "mask_gpu:0x3,0xc*2"));
    }
    if (times > maxGangSlots - std::ssize(masks))
      option.refuse(fmt::format("the list is for more than {} tasks; a short one is repeated", maxGangSlots));
    masks.insert(masks.end(), static_cast<std::size_t>(times), *mask);
  }
  if (masks.empty()) option.refuse("the list is empty; name a GPU for each task of a node");
  return masks;
}

}  // namespace

std::optional<steps::GpuBinding> gpuBindingOf(const Option& option) {
  using Kind = steps::GpuBinding::Kind;
  std::string text = lowerCase(option.value);
  if (text == "verbose") return std::nullopt;
  if (constexpr std::string_view verbose = "verbose,"; text.starts_with(verbose))
    text.erase(0, verbose.size());
  if (text == "none") return steps::GpuBinding{};
  if (text == "closest") return steps::GpuBinding{Kind::closest};
  const std::string type = text.substr(0, text.find(':'));
  const std::string rest = text.substr(std::min(type.size() + 1, text.size()));
  if (type == "map_gpu" || type == "mask_gpu")
    return steps::GpuBinding{Kind::masks, gpuMasksOf(option, rest, type == "map_gpu")};
  if (type != "per_task" && type != "single")
    option.refuse(
        "there is no such binding; use closest, map_gpu:LIST, mask_gpu:LIST, per_task:N, single:N or none");
  const std::int64_t count = Option{option.name, rest, option.place}.count(1, maxGangSlots);
  return steps::GpuBinding{.kind = type == "single" ? Kind::single : Kind::perRank,
                           .count = static_cast<std::uint32_t>(count)};
}

}  // namespace gangway::slurm
