// Guesses how long a job will run from the last runs of the jobs most like it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::policy {

// Hashes of ever wider families that a job belongs to: its user's runs of its program with the same limit and
// size; with the same limit; and with any limit, which tell what part of it they used. They are stored, so
// they never depend on the platform.
using Lineage = std::array<std::uint64_t, 3>;

Lineage lineageOf(const std::string& user, const std::string& program, std::optional<Duration> limit,
                  std::int64_t cpus);

class RunTimes {
 public:
  // The least recently taught families are forgotten beyond this many.
  static constexpr std::size_t maxFamilies = 20'000;

  struct Family {
    std::uint64_t hash = 0;
    Duration last{};
    Duration beforeLast{};
    std::uint64_t taughtAt = 0;
  };

  void learn(const Lineage& lineage, std::optional<Duration> limit, Duration ran);
  // From 1 ms up to the limit.
  std::optional<Duration> guess(const Lineage& lineage, std::optional<Duration> limit) const;

  // The least recently taught first. Given to restore() in that order, they make the same RunTimes.
  std::vector<Family> families() const;
  void restore(Family family);

 private:
  std::unordered_map<std::uint64_t, Family> families_;
  std::uint64_t lessons_ = 0;
};

}  // namespace gangway::policy
