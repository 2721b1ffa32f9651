// The sums behind "gangway usage". They outlast the history, and a report reads few of them however long its
// period and however many its jobs.
//
// An attempt is two events: at its begin some flows rise, and at its end they fall again. What has flowed by
// time T is the sum of rise × (T − t) over all events at t < T. The events of one stretch of time can be
// added up first, as their rises and their rises × (t − the stretch's start). So there is a row for each
// payer and each second with an event, and again for each minute, hour, day and 32 days. The total before 1
// March 12:30:05 is that of some 32-day rows, some days, 12 hours, 30 minutes and 5 seconds, and a period is
// the difference of two such totals. That cuts each attempt exactly at the period's edges.
//
// Only the latest rows of the three finest levels are kept. An older edge moves to the next coarser level.
// Everything here blocks, throws Error, and belongs within a transaction of the caller's.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/store/charges.hpp"
#include "negotiator/store/sqlite.hpp"

namespace gangway {

// The order is stored.
enum Tally : std::uint8_t { jobsBegun, jobsEnded, attemptsBegun, attemptsEnded, secondsWaited, longWaits };
inline constexpr std::size_t tallyCount = 6;
inline constexpr Duration longWait = std::chrono::hours(1);

// All that happened before some moment.
struct UsageSoFar {
  Flows amounts{};
  std::array<double, tallyCount> tallies{};

  UsageSoFar& operator+=(const UsageSoFar& other);
};

// How many rows of seconds, minutes and hours to keep.
using UsageRowLimits = std::array<std::int64_t, 3>;
inline constexpr UsageRowLimits usageRowLimits{30'000, 30'000, 200'000};

// Adds the charges to the sums.
void addToUsage(Database& database, const std::vector<Charge>& charges,
                const UsageRowLimits& limits = usageRowLimits);

// Does that for a slice of the charges that batches have stored, and of the history that was stored before
// there were charges. Says whether there is more. It writes nothing if there is nothing to do.
bool foldUsage(Database& database);

// The sums with all charges, folded or not. Times are Unix seconds.
class UsageSums {
 public:
  // `running` are charges that the store does not have yet.
  UsageSums(Database& database, std::vector<Charge> running);

  // The nearest time at which the sums can be cut, or with `upward` the next.
  std::int64_t edgeNear(std::int64_t time, bool upward = false) const;
  // At or shortly before the first attempt's begin.
  std::optional<std::int64_t> firstUse() const;
  // Both take an edge. The first is by Payer::key().
  std::map<std::string, UsageSoFar> byPayerBefore(std::int64_t edge) const;
  UsageSoFar poolBefore(std::int64_t edge) const;

  // A user's attempts whose slots were alike.
  struct Shape {
    std::int64_t attempts = 0;
    // Held and not used, times seconds.
    double idleCpus = 0;
    double idleMemory = 0;
    // The most that a slot of any used.
    double busyCpus = 0;
    std::int64_t peakMemory = 0;
  };
  // By a slot's CPUs and MiB. Attempts are not cut here, and those of a day at the edge may count.
  std::map<std::pair<std::int64_t, std::int64_t>, Shape> shapesOf(const std::string& user, std::int64_t since,
                                                                  std::int64_t until) const;

 private:
  void addBefore(std::int64_t edge, bool ofPool,
                 const std::function<UsageSoFar&(std::string_view)>& totalOf) const;

  Database& database_;
  std::vector<Charge> unfolded_;
  // For each of the finest levels, from when on it is whole.
  std::array<std::int64_t, 3> horizons_{};
};

}  // namespace gangway
