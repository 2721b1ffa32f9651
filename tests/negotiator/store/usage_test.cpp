// The sums of usage, against adding up every attempt.
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "negotiator/store/snapshot.hpp"
#include "negotiator/store/sqlite_store.hpp"
#include "negotiator/store/usage_report.hpp"
#include "negotiator/store/usage_sums.hpp"
#include "tests/negotiator/store/sample_jobs.hpp"

namespace gangway {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

// Noon.
constexpr std::int64_t usageEpoch = 1'800'014'400;

class UsageSumsTest : public SampleJobs {
 protected:
  static Time at(std::int64_t seconds) { return Time(std::chrono::seconds(usageEpoch + seconds)); }

  json reportOf(SqliteStore& of, std::int64_t since, std::int64_t until,
                std::vector<UsageQuery::Running> running = {}) {
    return reportUsage(of.database(), {.since = usageEpoch + since,
                                       .until = usageEpoch + until,
                                       .now = now,
                                       .running = std::move(running)});
  }

  std::vector<Charge> randomCharges(int count) {
    std::vector<Charge> charges;
    for (int made = 0; made < count; ++made) {
      const Time begin = at(0) + Duration(random() % (std::uint64_t{1} << (random() % 34)));
      const Duration length(1 + random() % (std::uint64_t{1} << (random() % 33)));
      charges.push_back({.payer = Payer{"u" + std::to_string(random() % 3)}.key(),
                         .begin = begin,
                         .end = begin + length,
                         .amounts = {static_cast<double>(1 + random() % 64) * inSeconds(length)}});
    }
    return charges;
  }

  // Gives how many edges had to move.
  int checkRandomPeriods(const std::vector<Charge>& charges) {
    int moved = 0;
    for (int trial = 0; trial < 25; ++trial) {
      const auto from = static_cast<std::int64_t>(random() % (std::uint64_t{1} << (random() % 24)));
      const auto length = static_cast<std::int64_t>(1 + random() % (std::uint64_t{1} << (random() % 24)));
      const json report = reportOf(store, from, from + length);
      const Time since(std::chrono::seconds(report["since"].get<std::int64_t>()));
      const Time until(std::chrono::seconds(report["until"].get<std::int64_t>()));
      moved += since != at(from) ? 1 : 0;
      EXPECT_LE(std::chrono::abs(since - at(from)), 12h);
      std::map<std::string, std::pair<double, int>> expected;
      double total = 0;
      for (const Charge& charge : charges) {
        if (charge.begin >= until || charge.end < since || since == until) continue;
        const double hours = charge.amounts[heldCpus] *
                             inSeconds(std::min(charge.end, until) - std::max(charge.begin, since)) /
                             inSeconds(charge.end - charge.begin) / 3600;
        auto& [sum, jobs] = expected[Payer::ofKey(charge.payer).user];
        sum += hours;
        total += hours;
        ++jobs;
      }
      EXPECT_EQ(report["rows"].size(), expected.size());
      for (const json& row : report["rows"]) {
        EXPECT_NEAR(row["cpu_hours"], expected[row["name"]].first, 1e-6);
        EXPECT_EQ(row["jobs"], expected[row["name"]].second);
      }
      for (const json& point : report["series"]) total -= point["cpu_hours"].get<double>();
      EXPECT_NEAR(total, 0, 1e-5);
    }
    return moved;
  }

  // The job's attempt holds 4 CPUs and 8 GiB, and keeps one CPU busy.
  Span attemptOf(std::uint32_t number, std::int64_t begin, std::optional<std::int64_t> end) {
    cluster->common = std::make_shared<classad::Ad>(adFromText({{"Owner", "\"ana\""}}));
    auto attempt = std::make_shared<Attempt>(
        Attempt{.number = number, .matched = at(begin), .placement = {{.node = "n"}}});
    attempt->granted = {.cpus = 4, .memory = MiB{8192}};
    attempt->earlier.cpus = number > 1 ? 4 : 0;
    if (end) attempt->result = AttemptResult{.ended = at(*end), .used = usedFor(at(*end) - at(begin))};
    return {cluster,
            {cluster->id, 0, 1},
            std::make_shared<JobState>(JobState{.attempt = attempt, .placed = !end})};
  }
  static AttemptUsage usedFor(Duration time) {
    return {{.userCpu = time, .peakMemory = MiB{500}}, time, time};
  }

  void change(const Span& from, const Span& to) {
    store.commit(
        {.spans = {to},
         .transitions = {{.number = ++transitions, .jobs = to, .attemptBefore = from.state->attempt}}});
  }

  SqliteStore store{path};
  Time now = at(100'000'000);
  std::mt19937_64 random{7};
  std::uint64_t transitions = 0;
};

TEST_F(UsageSumsTest, EveryPeriodIsExactWhetherChargesAreFoldedOrNot) {
  std::vector<Charge> all;
  for (int batch = 0; batch < 3; ++batch) {
    const auto charges = randomCharges(40);
    store.apply({{Edit::Kind::addCharges, {toRecord(charges)}}});
    all.insert(all.end(), charges.begin(), charges.end());
    EXPECT_EQ(checkRandomPeriods(all), 0);
    store.prune({});
  }
  EXPECT_EQ(store.database().integer("SELECT count(*) FROM charges"), 0);
}

TEST_F(UsageSumsTest, DroppingFineRowsMovesEdgesAndLosesNothing) {
  std::vector<Charge> all;
  for (int batch = 0; batch < 4; ++batch) {
    const auto charges = randomCharges(40);
    store.database().transact([&] { addToUsage(store.database(), charges, {20, 30, 50}); });
    all.insert(all.end(), charges.begin(), charges.end());
  }
  EXPECT_GT(checkRandomPeriods(all), 0);
  EXPECT_LE(store.database().integer("SELECT count(*) FROM usage WHERE level = 0"), 20);
}

TEST_F(UsageSumsTest, ASnapshotReplacesAStandbysSumsWithAll) {
  store.database().transact([&] { addToUsage(store.database(), randomCharges(60), {20, 30, 50}); });
  store.apply({{Edit::Kind::addCharges, {toRecord(randomCharges(5))}}});
  store.commit({.capacity = PoolCapacity{at(0), 100, 0}});
  SqliteStore standby(directory + "/standby.db");
  standby.database().transact([&] { addToUsage(standby.database(), randomCharges(5)); });
  standby.apply(snapshotOf(store.database()).edits);
  EXPECT_EQ(reportOf(standby, 777, 5'000'000), reportOf(store, 777, 5'000'000));
}

TEST_F(UsageSumsTest, AJobCountsOnceAndEachOfItsAttemptsByItsGrant) {
  store.commit({.capacity = PoolCapacity{at(0), 8, 0}});
  change(attemptOf(1, 0, std::nullopt), attemptOf(1, 0, 3600));
  change(attemptOf(1, 0, 3600), attemptOf(2, 7200, std::nullopt));
  change(attemptOf(2, 7200, std::nullopt), attemptOf(2, 7200, 9000));
  // Such as a release, after the end.
  change(attemptOf(2, 7200, 9000), attemptOf(2, 7200, 9000));
  const json report = reportOf(store, 0, 10'800);
  const json& row = report["rows"].at(0);
  EXPECT_EQ(json::array({row["jobs"], row["attempts"], row["cpu_hours"], row["cpu_efficiency"],
                         row["cpu_utilization"]}),
            json::array({1, 2, 6, 0.25, 0.25}));
  EXPECT_EQ(report["waste"].at(0)["request"], json({{"attempts", 2}, {"held", 4}, {"enough", 1}}));
  EXPECT_EQ(report["waste"].at(1)["request"], json({{"attempts", 2}, {"held", 8192}, {"enough", 640}}));
  store.prune({});
  EXPECT_EQ(reportOf(store, 0, 10'800), report);
  EXPECT_EQ(reportOf(store, 8100, 20'000)["total"]["cpu_hours"], 1);
  EXPECT_TRUE(reportOf(store, 4000, 5000)["rows"].empty());
}

TEST_F(UsageSumsTest, AnAttemptThatEndsDuringAReportCountsOnce) {
  now = at(1800);
  const Span running = attemptOf(1, 0, std::nullopt);
  store.commit({.spans = {running}});
  EXPECT_EQ(reportOf(store, 0, 5000, {{running, usedFor(30min)}})["total"]["cpu_hours"], 2);
  change(running, attemptOf(1, 0, 1800));
  EXPECT_EQ(reportOf(store, 0, 5000, {{running, usedFor(30min)}})["total"]["cpu_hours"], 2);
}

}  // namespace
}  // namespace gangway
