#include "negotiator/queue/memory_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/model/node_fault.hpp"
#include "negotiator/queue/job_rules.hpp"

namespace gangway {
namespace {

constexpr std::int64_t mostShortageRetries = 5;

// The peak memory of each slot on the node that killed the job.
MiB peakOfSlot(const Attempt& attempt, const AttemptEnd& end, const std::string& node) {
  const std::int64_t slots = std::ranges::count(attempt.placement, node, &Slot::node);
  return {end.reports.at(node).progress->usage.peakMemory.count / std::max<std::int64_t>(slots, 1)};
}

// The memory for each slot that proved too little, if any did.
std::optional<MiB> insufficientMemory(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const MiB asked{attr::requestMemory.of(ad)};
  const auto* faulted = std::get_if<Faulted>(&end.verdict);
  if (faulted == nullptr) {
    const MiB used{usageOf(end.reports).peakMemory.count /
                   std::max<std::int64_t>(std::ssize(attempt.placement), 1)};
    return !exitedWell(ad) && used > asked ? std::optional(asked) : std::nullopt;
  }
  if (!isMemoryFault(faulted->fault)) return std::nullopt;
  if (!attr::defaultRequestMemory.of(ad)) return asked;
  return std::max(asked, peakOfSlot(attempt, end, faulted->node));
}

std::optional<MiB> largerMemory(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const auto tooLittle = insufficientMemory(ad, attempt, end);
  if (!tooLittle) return std::nullopt;
  const classad::Value steps = ad.get(attr::retryRequestMemory);
  const auto* list = std::get_if<classad::List>(&steps.data());
  for (const classad::Value& step : list != nullptr ? **list : std::vector{steps}) {
    if (step.integer() > tooLittle->count) return MiB{*step.integer()};
  }
  return std::nullopt;
}

// What a slot that states no memory may use on that node, and so the most that it can need there.
MiB shareOfSlot(const Attempt& attempt, const std::string& node, const Policy& policy) {
  const auto slot = std::ranges::find(attempt.placement, node, &Slot::node);
  if (slot == attempt.placement.end() || !policy.hasNode(node)) return {};
  const classad::Ad machine = policy.nodeAd(node);
  return {node_attr::totalMemory.of(machine) * std::max<std::int64_t>(std::ssize(slot->cpus), 1) /
          std::max<std::int64_t>(machine.get(node_attr::totalCpus).integer().value_or(1), 1)};
}

std::optional<MemoryRetry> retryAfterShortage(const classad::Ad& ad, const Attempt& attempt,
                                              const AttemptEnd& end, const Policy& policy) {
  const auto& faulted = std::get<Faulted>(end.verdict);
  const std::int64_t earlier = attr::numMemoryShortages.of(ad);
  if (earlier >= mostShortageRetries) return std::nullopt;
  MemoryRetry retry{.reason = fmt::format("on {}: {}; it runs again", faulted.node, faulted.fault.reason)};
  retry.changes.set(attr::numMemoryShortages, std::max<std::int64_t>(earlier, 0) + 1);
  // Half as much again, since it was probably still growing.
  const MiB room = std::min(MiB{peakOfSlot(attempt, end, faulted.node).count * 3 / 2},
                            shareOfSlot(attempt, faulted.node, policy));
  if (!attr::defaultRequestMemory.of(ad) || room.count <= attr::requestMemory.of(ad)) return retry;
  retry.changes.set(attr::requestMemory, room.count);
  // Its owner still states none, so it may go on to use its cores' share.
  retry.changes.set(attr::defaultRequestMemory, true);
  retry.reason += fmt::format(" with {} set aside{}", formatSize(room),
                              attempt.placement.size() > 1 ? " for each slot" : "");
  return retry;
}

}  // namespace

std::optional<MemoryRetry> retryForMemory(const classad::Ad& ad, const Attempt& attempt,
                                          const AttemptEnd& end, const Policy& policy) {
  const auto* faulted = std::get_if<Faulted>(&end.verdict);
  if (faulted != nullptr && isMemoryShortage(faulted->fault))
    return retryAfterShortage(ad, attempt, end, policy);
  const auto memory = largerMemory(ad, attempt, end);
  if (!memory) return std::nullopt;
  MemoryRetry retry{.reason = "it used more memory than it asked for, and is tried again with " +
                              formatSize(*memory)};
  retry.changes.set(attr::requestMemory, memory->count);
  return retry;
}

std::string memoryAdvice(const classad::Ad& ad, const Attempt& attempt, const AttemptEnd& end) {
  const Fault& fault = std::get<Faulted>(end.verdict).fault;
  if (isMemoryShortage(fault)) {
    return fmt::format(
        "; that has happened more than {} times; {}, and release it", mostShortageRetries,
        attr::defaultRequestMemory.of(ad)
            ? fmt::format("state its need with \"gangway edit {} RequestMemory=SIZE\"", end.job.text())
            : "ask the pool's admin what else holds the node's memory, such as files in /dev/shm");
  }
  if (!isMemoryFault(fault)) return "";
  if (const MiB perNode{attr::memoryPerNode.of(ad)}; perNode.count > 0) {
    return fmt::format(
        "; it asked for {} on each node; ask for more, or run \"gangway edit {} {}={}\" and release it",
        formatSize(perNode), end.job.text(), std::string_view(attr::memoryPerNode), 2 * perNode.count);
  }
  const MiB had = insufficientMemory(ad, attempt, end).value_or(MiB{});
  const std::string twice = fmt::format("{}M", 2 * had.count);
  const char* each = attempt.placement.size() > 1 ? " for each slot" : "";
  const std::string change =
      attr::defaultRequestMemory.of(ad)
          ? fmt::format(
                "it states no memory, so it had its cores' share of the node; add the line "
                "\"request_memory = {}\" or more{}",
                twice, each)
          : fmt::format("it asked for {}{}; change that line to \"request_memory = {}\" or more",
                        formatSize(had), each, twice);
  return fmt::format("; {}, or run \"gangway edit {} RequestMemory={}\" and release it", change,
                     end.job.text(), twice);
}

}  // namespace gangway
