#include "negotiator/policy/run_times.hpp"

#include <algorithm>

namespace gangway::policy {
namespace {

// FNV-1a, with a separator after the text.
std::uint64_t hashed(std::uint64_t hash, std::string_view text) {
  constexpr std::uint64_t prime = 0x100000001b3;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * prime;
  return hash * prime;
}

}  // namespace

Lineage lineageOf(const std::string& user, const std::string& program, std::optional<Duration> limit,
                  std::int64_t cpus) {
  const auto ofProgram = hashed(hashed(0xcbf29ce484222325, user), program);
  const auto ofLimit = hashed(ofProgram, limit ? std::to_string(limit->count()) : "");
  return {hashed(ofLimit, std::to_string(cpus)), ofLimit, ofProgram};
}

void RunTimes::learn(const Lineage& lineage, Duration ran) {
  for (const auto hash : lineage) {
    const auto known = families_.find(hash);
    restore({hash, ran, known == families_.end() ? ran : known->second.last});
  }
}

std::optional<Duration> RunTimes::guess(const Lineage& lineage) const {
  for (const auto hash : lineage) {
    if (const auto known = families_.find(hash); known != families_.end()) {
      return (known->second.last + known->second.beforeLast) / 2;
    }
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
