#include "negotiator/store/usage_report.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "negotiator/store/usage_sums.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr double secondsInHour = 3600;
constexpr double mibInGib = 1024;

// What lies between two totals.
struct UsageInPeriod {
  Flows amounts{};
  // Those that overlap it.
  std::int64_t jobs = 0;
  std::int64_t attempts = 0;
  // Of the attempts that began in it.
  double starts = 0;
  double waited = 0;
  std::int64_t waitedLong = 0;

  UsageInPeriod(const UsageSoFar& before, const UsageSoFar& after)
      : attempts(std::llround(after.tallies[attemptsBegun] - before.tallies[attemptsEnded])),
        starts(after.tallies[attemptsBegun] - before.tallies[attemptsBegun]),
        waited(std::max(after.tallies[secondsWaited] - before.tallies[secondsWaited], 0.0)),
        waitedLong(std::llround(after.tallies[longWaits] - before.tallies[longWaits])) {
    // Rounding must not leave a trace where nothing ran.
    if (attempts <= 0) return;
    // A job that has changed its queue between attempts began under the other.
    jobs = std::clamp<std::int64_t>(std::llround(after.tallies[jobsBegun] - before.tallies[jobsEnded]), 1,
                                    attempts);
    for (std::size_t flow = 0; flow < flowCount; ++flow)
      amounts[flow] = std::max(after.amounts[flow] - before.amounts[flow], 0.0);
  }
};

double withoutNoise(double figure) {
  return std::round(figure * 1e9) / 1e9;
}

json shareOf(double part, double whole) {
  return whole > 1e-6 ? json(std::round(part / whole * 1e6) / 1e6) : json();
}

// The CPUs and GPUs of the pool's nodes over time. What it had before that was first stored counts as the
// same.
class CapacityLog {
 public:
  CapacityLog(Database& database, std::optional<std::int64_t> firstUse, Time now) : now_(now) {
    for (Rows rows = database.query("SELECT time, cpus, gpus FROM capacity ORDER BY time"); rows.next();) {
      if (steps_.empty() && rows.integer(1) == 0) continue;
      steps_.push_back({fromUnixMilliseconds(rows.integer(0)), rows.integer(1), rows.integer(2)});
    }
    // The first use is known only to the second.
    if (firstUse && !steps_.empty() && *firstUse < unixSeconds(steps_.front().time))
      steps_.front().time = Time(std::chrono::seconds(*firstUse));
  }

  // CPU seconds and GPU seconds.
  std::pair<double, double> between(std::int64_t since, std::int64_t until) const {
    std::pair<double, double> offered;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Time next = index + 1 < steps_.size() ? steps_[index + 1].time : now_;
      const Time end = std::min({next, now_, Time(std::chrono::seconds(until))});
      const double seconds =
          std::max(inSeconds(end - std::max(steps_[index].time, Time(std::chrono::seconds(since)))), 0.0);
      offered.first += seconds * static_cast<double>(steps_[index].cpus);
      offered.second += seconds * static_cast<double>(steps_[index].gpus);
    }
    return offered;
  }

 private:
  Time now_;
  std::vector<PoolCapacity> steps_;
};

json describeUsage(const UsageInPeriod& usage, std::pair<double, double> offered) {
  const Flows& amounts = usage.amounts;
  return {{"jobs", usage.jobs},
          {"attempts", usage.attempts},
          {"cpu_hours", withoutNoise(amounts[heldCpus] / secondsInHour)},
          {"gpu_hours", withoutNoise(amounts[heldGpus] / secondsInHour)},
          {"memory_gib_hours", withoutNoise(amounts[heldMemory] / secondsInHour / mibInGib)},
          {"cpu_efficiency", shareOf(amounts[busyCpus], amounts[heldCpus])},
          {"memory_efficiency", shareOf(amounts[peakMemory], amounts[heldMemory])},
          {"mean_wait_seconds", shareOf(usage.waited, usage.starts)},
          {"long_waits", usage.waitedLong},
          {"cpu_utilization", shareOf(amounts[heldCpus], offered.first)},
          {"gpu_utilization", shareOf(amounts[heldGpus], offered.second)}};
}

using UsageByName = std::vector<std::pair<std::string, UsageInPeriod>>;

// The most CPU hours first.
UsageByName gatherUsage(const std::map<std::string, UsageSoFar>& before,
                        const std::map<std::string, UsageSoFar>& after, UsageQuery::By by) {
  const auto nameIn = [by](const std::string& key) {
    Payer payer = Payer::ofKey(key);
    return by == UsageQuery::By::user ? payer.user : by == UsageQuery::By::group ? payer.group : payer.queue;
  };
  std::map<std::string, std::pair<UsageSoFar, UsageSoFar>> totals;
  for (const auto& [key, total] : before) totals[nameIn(key)].first += total;
  for (const auto& [key, total] : after) totals[nameIn(key)].second += total;
  UsageByName rows;
  for (const auto& [name, pair] : totals) {
    if (const UsageInPeriod usage(pair.first, pair.second); usage.attempts > 0)
      rows.emplace_back(name, usage);
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.amounts[heldCpus]; });
  return rows;
}

// A fifth above the peak, in a round figure.
std::int64_t memoryThatWouldDo(std::int64_t peak) {
  const std::int64_t wanted = peak + peak / 5;
  const std::int64_t step = wanted < 2048 ? 64 : 512;
  return (wanted / step + 1) * step;
}

// Of the user's requests that were too large, the one that left most unused.
json adviceFor(const UsageSums& sums, const std::string& user, Flow held, std::int64_t since,
               std::int64_t until) {
  // A busy core is measured a little above 1 now and then.
  constexpr double slack = 0.05;
  json advice;
  double most = -1;
  for (const auto& [slot, shape] : sums.shapesOf(user, since, until)) {
    const bool cpus = held == heldCpus;
    const std::int64_t asked = cpus ? slot.first : slot.second;
    const std::int64_t enough =
        cpus ? std::max<std::int64_t>(std::llround(std::ceil(shape.busyCpus - slack)), 1)
             : memoryThatWouldDo(shape.peakMemory);
    const double idle = cpus ? shape.idleCpus : shape.idleMemory;
    if (enough >= asked || idle <= most) continue;
    most = idle;
    advice = {{"attempts", shape.attempts}, {"held", asked}, {"enough", enough}};
  }
  return advice;
}

void addWaste(json& waste, const UsageSums& sums, UsageByName users, Flow held, std::int64_t since,
              std::int64_t until) {
  constexpr int mostNamed = 3;
  constexpr double goodEfficiency = 0.75;
  // Nobody is blamed for the memory of jobs that asked for none.
  constexpr std::int64_t defaultMemory = 128;
  const Flow used = held == heldCpus ? busyCpus : peakMemory;
  const auto unused = [&](const auto& row) { return row.second.amounts[held] - row.second.amounts[used]; };
  std::ranges::stable_sort(users, std::greater(), unused);
  for (int named = 0; const auto& row : users) {
    const Flows& amounts = row.second.amounts;
    if (amounts[used] >= goodEfficiency * amounts[held]) continue;
    if (held == heldMemory && amounts[held] <= 1.001 * defaultMemory * amounts[heldCpus]) continue;
    waste.push_back(
        {{"user", row.first},
         {"resource", held == heldCpus ? "cpu" : "memory"},
         {"unused_hours", withoutNoise(unused(row) / secondsInHour / (held == heldCpus ? 1 : mibInGib))},
         {"efficiency", shareOf(amounts[used], amounts[held])},
         {"request", adviceFor(sums, row.first, held, since, until)}});
    if (++named == mostNamed) return;
  }
}

json usageOverTime(const UsageSums& sums, const CapacityLog& capacity, std::int64_t since,
                   std::int64_t until) {
  constexpr std::int64_t mostSteps = 31;
  constexpr std::int64_t day = 86'400;
  std::int64_t step = (until - since) / mostSteps + 1;
  for (const std::int64_t round :
       std::initializer_list<std::int64_t>{1, 5, 15, 60, 300, 900, 3600, 10'800, 21'600, day, 2 * day,
                                           7 * day, 14 * day, 28 * day, 91 * day}) {
    // An hour more, for a month in which the clocks go back.
    if (round * mostSteps + (round >= day ? 3600 : 0) < until - since) continue;
    step = round;
    break;
  }
  json series = json::array();
  UsageSoFar before = sums.poolBefore(since);
  for (std::int64_t from = since, wanted = since + step; from < until; wanted += step) {
    const std::int64_t to = wanted + step / 4 >= until ? until : std::min(sums.edgeNear(wanted), until);
    if (to <= from) continue;
    const UsageSoFar after = sums.poolBefore(to);
    json& point = series.emplace_back(describeUsage({before, after}, capacity.between(from, to)));
    point["since"] = std::exchange(from, to);
    point["until"] = to;
    before = after;
  }
  return series;
}

// Gives each point of the report's series the CPU hours of the first rows, in their order.
void splitSeries(json& report, const UsageSums& sums, UsageQuery::By by) {
  constexpr std::size_t mostSplit = 8;
  const json& rows = report.at("rows");
  auto before = sums.byPayerBefore(report.at("since"));
  for (json& point : report.at("series")) {
    auto after = sums.byPayerBefore(point.at("until"));
    const UsageByName parts = gatherUsage(before, after, by);
    json& hours = point["cpu_hours_of_rows"] = json::array();
    for (std::size_t row = 0; row < std::min(rows.size(), mostSplit); ++row) {
      const auto part =
          std::ranges::find(parts, rows[row].at("name").get<std::string>(), &UsageByName::value_type::first);
      hours.push_back(part == parts.end() ? 0 : withoutNoise(part->second.amounts[heldCpus] / secondsInHour));
    }
    before = std::move(after);
  }
}

// Those whose end the store has not seen. The others' charges are in it.
std::vector<Charge> chargesOfRunning(Database& database, const UsageQuery& query) {
  std::vector<Charge> charges;
  for (const auto& [job, used] : query.running) {
    if (database.integer(
            "SELECT record ->> '$.attempt.number' FROM spans WHERE cluster = ? AND first = ? AND "
            "json_type(record, '$.attempt.result') IS NULL",
            {number(job.range.cluster), job.range.first}) == job.state->attempt->number)
      charges.push_back(chargeOf(job, used, query.now));
  }
  return charges;
}

}  // namespace

json reportUsage(Database& database, const UsageQuery& query) {
  json report;
  database.transact([&] {
    const UsageSums sums(database, chargesOfRunning(database, query));
    const auto firstUse = sums.firstUse();
    // Past the last event that there can be: the shortest charge takes a millisecond.
    const std::int64_t present = unixSeconds(query.now + Duration(1)) + 1;
    const std::int64_t until =
        query.until && *query.until < present ? sums.edgeNear(*query.until) : sums.edgeNear(present, true);
    const std::int64_t since =
        std::min(query.since ? sums.edgeNear(*query.since) : firstUse.value_or(until), until);
    const CapacityLog capacity(database, firstUse, query.now);
    const auto offered = capacity.between(since, until);
    // An empty period would otherwise list the jobs that ran at that instant.
    const auto before = since < until ? sums.byPayerBefore(since) : std::map<std::string, UsageSoFar>();
    const auto after = since < until ? sums.byPayerBefore(until) : before;

    report = {{"since", since}, {"until", until}, {"rows", json::array()}, {"waste", json::array()}};
    for (const auto& [name, usage] : gatherUsage(before, after, query.by))
      report["rows"].emplace_back(describeUsage(usage, offered))["name"] = name;
    const UsageInPeriod total =
        since < until ? UsageInPeriod(sums.poolBefore(since), sums.poolBefore(until)) : UsageInPeriod({}, {});
    report["total"] = describeUsage(total, offered);
    report["offered"] = {{"cpu_hours", withoutNoise(offered.first / secondsInHour)},
                         {"gpu_hours", withoutNoise(offered.second / secondsInHour)}};
    report["series"] = usageOverTime(sums, capacity, since, until);
    if (query.split) splitSeries(report, sums, query.by);
    const UsageByName users = gatherUsage(before, after, UsageQuery::By::user);
    for (const Flow held : {heldCpus, heldMemory}) addWaste(report["waste"], sums, users, held, since, until);
  });
  return report;
}

}  // namespace gangway
