// usage-year STORE JOBS: makes a store whose sums have that many jobs of 500 users, spread over the last
// year, by the code that folds a negotiator's charges. It prints the CPU hours that they held.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "core/os/system.hpp"
#include "negotiator/store/sqlite_store.hpp"
#include "negotiator/store/usage_sums.hpp"

namespace gangway {
namespace {

constexpr Duration year = std::chrono::days(365);

Charge jobEndingAt(Time end, std::mt19937_64& random) {
  const std::uint64_t user = random() % 500;
  const auto cpus = std::int64_t{1} << (random() % 5);
  // From a second to a day.
  const Duration length(std::llround(1000 * std::pow(86'400, std::uniform_real_distribution()(random))));
  const double held = static_cast<double>(cpus) * inSeconds(length);
  const double efficiency = static_cast<double>(user % 10 + 1) / 10;
  return {.payer = Payer{fmt::format("user{}", user), fmt::format("group{}", user % 20),
                         fmt::format("queue{}", random() % 3)}
                       .key(),
          .begin = end - length,
          .end = end,
          .amounts = {held, 0, held * 2048, held * efficiency, held * 500},
          .waitSeconds = static_cast<double>(random() % 600),
          .slotCpus = cpus,
          .slotMemory = cpus * 2048,
          .slotBusyCpus = static_cast<double>(cpus) * efficiency,
          .slotPeakMemory = cpus * 500};
}

double fill(const std::string& path, std::int64_t jobs) {
  constexpr std::int64_t jobsInSlice = 100'000;
  SqliteStore store(path);
  Database& database = store.database();
  const Time start = currentTime() - year;
  // Rows of seconds and minutes that would only be made to be dropped again are left out from the start.
  for (const std::int64_t level : {0, 1}) {
    const double kept =
        std::min(2.0 * static_cast<double>(usageRowLimits[0]) / static_cast<double>(jobs), 1.0);
    const std::int64_t horizon =
        unixSeconds(start + std::chrono::duration_cast<Duration>(year * (1 - kept))) / 3600 * 3600;
    if (kept < 1) database.run("REPLACE INTO usage_marks VALUES (?, ?)", {level, horizon});
  }
  database.run("INSERT INTO capacity VALUES (?, ?, 0)", {unixMilliseconds(start), jobs / 500 + 16});
  std::mt19937_64 random(1);
  double cpuSeconds = 0;
  std::vector<Charge> slice;
  for (std::int64_t job = 1; job <= jobs; ++job) {
    cpuSeconds += slice.emplace_back(jobEndingAt(start + year / jobs * job, random)).amounts[heldCpus];
    if (job % jobsInSlice != 0 && job != jobs) continue;
    database.transact([&] { addToUsage(database, slice); });
    slice.clear();
  }
  return cpuSeconds / 3600;
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: usage-year STORE JOBS\n");
    return 2;
  }
  fmt::print("{}\n", gangway::fill(argv[1], std::stoll(argv[2])));
}
