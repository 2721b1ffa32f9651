#include "negotiator/queue/memory_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/node_fault.hpp"
#include "negotiator/queue/job_rules.hpp"

namespace gangway {
namespace {

// The memory for each slot that proved too little, if any did.
std::optional<MiB> insufficientMemory(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const MiB asked{ad.get("RequestMemory").integer().value_or(0)};
  const auto* faulted = std::get_if<Faulted>(&end.verdict);
  if (faulted == nullptr) {
    const MiB used{usageOf(end.reports).peakMemory.count /
                   std::max<std::int64_t>(std::ssize(attempt.placement), 1)};
    return !exitedWell(ad) && used > asked ? std::optional(asked) : std::nullopt;
  }
  if (!isMemoryFault(faulted->fault)) return std::nullopt;
  if (!ad.get("DefaultRequestMemory").isTrue()) return asked;
  const std::int64_t slots = std::ranges::count(attempt.placement, faulted->node, &Slot::node);
  const MiB peak = end.reports.at(faulted->node).progress->usage.peakMemory;
  return std::max(asked, MiB{peak.count / std::max<std::int64_t>(slots, 1)});
}

}  // namespace

std::optional<MiB> largerMemory(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const auto tooLittle = insufficientMemory(ad, attempt, end);
  if (!tooLittle) return std::nullopt;
  const classad::Value steps = ad.get("RetryRequestMemory");
  const auto* list = std::get_if<classad::List>(&steps.data());
  for (const classad::Value& step : list != nullptr ? **list : std::vector{steps}) {
    if (step.integer() > tooLittle->count) return MiB{*step.integer()};
  }
  return std::nullopt;
}

std::string memoryAdvice(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const MiB had = insufficientMemory(ad, attempt, end).value_or(MiB{});
  const std::string twice = fmt::format("{}M", 2 * had.count);
  const char* each = attempt.placement.size() > 1 ? " for each slot" : "";
  const std::string change =
      ad.get("DefaultRequestMemory").isTrue()
          ? fmt::format(
                "it states no memory, so it had its cores' share of the node; add the line "
                "\"request_memory = {}\" or more{}",
                twice, each)
          : fmt::format("it asked for {}{}; change that line to \"request_memory = {}\" or more",
                        formatSize(had), each, twice);
  return fmt::format("{}, or run \"gangway edit {} RequestMemory={}\" and release it", change, end.job.text(),
                     twice);
}

}  // namespace gangway
