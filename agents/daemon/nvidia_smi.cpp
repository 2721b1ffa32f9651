#include "agents/daemon/nvidia_smi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "agents/sandbox/node_tools.hpp"
#include "core/os/log.hpp"
#include "core/process/environment.hpp"
#include "core/text/error.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

std::string runNvidiaSmi(std::vector<std::string> arguments) {
  const std::string program = findTool("nvidia-smi");
  if (program.empty()) throw Error("it is not installed");
  return runTool({program, std::move(arguments), {"LD_LIBRARY_PATH=" + ownVariable("LD_LIBRARY_PATH")}},
                 stopAfter(std::chrono::seconds(10)));
}

// The tool writes "00000000:3B:00.0" for the kernel's "0000:3b:00.0".
std::string shortAddress(std::string_view address) {
  return lowerCase(address.substr(std::min(address.find_first_not_of('0'), address.size())));
}

// Of "12.4". Nothing for "[N/A]".
std::optional<std::pair<std::int64_t, std::int64_t>> versionIn(std::string_view text) {
  const std::vector<std::string> parts = split(text, ". ");
  if (parts.size() != 2) return std::nullopt;
  const auto first = parseInteger(parts[0]);
  const auto second = parseInteger(parts[1]);
  return first && second ? std::optional(std::pair(*first, *second)) : std::nullopt;
}

void completeCards(std::vector<GpuCard>& cards) {
  enum Field : std::size_t { address, memory, capability, migMode, count };
  const std::string table = runNvidiaSmi(
      {"--query-gpu=pci.bus_id,memory.total,compute_cap,mig.mode.current", "--format=csv,noheader,nounits"});
  for (const std::string& line : split(table, "\n")) {
    const std::vector<std::string> fields = split(line, ",");
    if (fields.size() != count) continue;
    const auto card = std::ranges::find(cards, shortAddress(fields[address]),
                                        [](const GpuCard& each) { return shortAddress(each.address); });
    if (card == cards.end()) continue;
    card->memory = MiB{parseInteger(trim(fields[memory])).value_or(0)};
    if (const auto version = versionIn(fields[capability]))
      card->capability = static_cast<double>(version->first * 10 + version->second) / 10;
    if (trim(fields[migMode]) != "Enabled" || !card->obstacle.empty()) continue;
    card->offered = false;
    card->obstacle = fmt::format(
        "the {0} at {1} is in MIG mode, in which jobs cannot use it; run `nvidia-smi -i {1} -mig 0`, and "
        "restart the agent",
        card->model, card->address);
  }
}

}  // namespace

AdText askNvidiaSmi(std::vector<GpuCard>& cards) {
  if (std::ranges::count(cards, GpuVendor::nvidia, &GpuCard::vendor) == 0) return {};
  AdText ad;
  try {
    if (const auto cuda = versionIn(valueIn(runNvidiaSmi({"-q", "-d", "COMPUTE"}), "CUDA Version", ':'))) {
      ad["CUDADriverVersion"] = fmt::format("{}.{}", cuda->first, cuda->second);
      ad["CUDAMaxSupportedVersion"] = std::to_string(cuda->first * 1000 + cuda->second * 10);
    }
    completeCards(cards);
  } catch (const Error& failure) {
    logWarning("the GPUs' memory and capability are guessed from their names, since nvidia-smi fails: {}",
               failure.what());
  }
  return ad;
}

}  // namespace gangway::agent
