#include "negotiator/queue/attempt_numbers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr const char* restoresFact = "restores";

}  // namespace

AttemptNumbers::AttemptNumbers(const Facts& facts) {
  const auto fact = facts.find(restoresFact);
  if (fact == facts.end()) return;
  const auto words = split(fact->second, " ");
  if (words.size() != 2) return;
  restores_ = static_cast<std::uint32_t>(parseInteger(words[0]).value_or(0));
  lastRestoredCluster_ = static_cast<std::uint32_t>(parseInteger(words[1]).value_or(0));
}

Facts::value_type AttemptNumbers::afterRestore(const Stored& backup, const Stored& replaced) {
  const std::uint32_t before =
      std::max(AttemptNumbers(backup.facts).restores_, AttemptNumbers(replaced.facts).restores_);
  const std::uint32_t restores = std::min(before + 1, UINT32_MAX / skippedByRestore - 1);
  return {restoresFact, fmt::format("{} {}", restores, backup.counters.lastCluster)};
}

bool AttemptNumbers::missedByBackup(ClusterId cluster, bool nothingStarted) const {
  return restores_ > 0 && number(cluster) > lastRestoredCluster_ &&
         (nothingStarted || number(cluster) - lastRestoredCluster_ <= skippedByRestore);
}

std::uint32_t AttemptNumbers::next(const Span& job) const {
  const std::uint32_t last = job.state->attempt ? job.state->attempt->number : 0;
  if (number(job.range.cluster) > lastRestoredCluster_) return last + 1;
  return std::max(last, restores_ * skippedByRestore + count(last)) + 1;
}

}  // namespace gangway
