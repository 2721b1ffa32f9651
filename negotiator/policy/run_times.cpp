#include "negotiator/policy/run_times.hpp"

#include <algorithm>
#include <cmath>

#include "core/text/stable_hash.hpp"

namespace gangway::policy {
namespace {

// The widest family keeps its run times as if every limit were a day.
double scaleOf(const Lineage& lineage, std::uint64_t family, std::optional<Duration> limit) {
  if (!limit || family != lineage.back()) return 1;
  return std::chrono::duration<double>(*limit) / std::chrono::hours(24);
}

}  // namespace

Lineage lineageOf(const std::string& user, const std::string& program, std::optional<Duration> limit,
                  std::int64_t cpus) {
  const auto ofProgram = stableHash(program, stableHash(user));
  const auto ofLimit = stableHash(limit ? std::to_string(limit->count()) : "", ofProgram);
  return {stableHash(std::to_string(cpus), ofLimit), ofLimit, stableHash(limit ? "any" : "none", ofProgram)};
}

void RunTimes::learn(const Lineage& lineage, std::optional<Duration> limit, Duration ran) {
  for (const auto& hash : lineage) {
    const Duration kept(std::llround(static_cast<double>(ran.count()) / scaleOf(lineage, hash, limit)));
    const auto known = families_.find(hash);
    restore({hash, kept, known == families_.end() ? kept : known->second.last});
  }
}

std::optional<Duration> RunTimes::guess(const Lineage& lineage, std::optional<Duration> limit) const {
  for (const auto& hash : lineage) {
    const auto known = families_.find(hash);
    if (known == families_.end()) continue;
    // The geometric mean, as run times differ by factors.
    const double mean = std::sqrt(static_cast<double>(known->second.last.count()) *
                                  static_cast<double>(known->second.beforeLast.count()));
    const Duration guessed(std::llround(mean * scaleOf(lineage, hash, limit)));
    return std::max(std::min(guessed, limit.value_or(guessed)), Duration(1));
  }
  return std::nullopt;
}

std::vector<RunTimes::Family> RunTimes::families() const {
  std::vector<Family> all;
  all.reserve(families_.size());
  for (const auto& entry : families_) all.push_back(entry.second);
  std::ranges::sort(all, {}, &Family::taughtAt);
  return all;
}

void RunTimes::restore(Family family) {
  family.taughtAt = ++lessons_;
  families_[family.hash] = family;
  if (families_.size() <= maxFamilies) return;
  const auto oldestKept = families()[maxFamilies / 4].taughtAt;
  std::erase_if(families_, [oldestKept](const auto& entry) { return entry.second.taughtAt < oldestKept; });
}

}  // namespace gangway::policy
