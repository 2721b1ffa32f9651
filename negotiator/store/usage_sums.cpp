#include "negotiator/store/usage_sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <tuple>
#include <utility>

#include "core/text/error.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"

namespace gangway {
namespace {

constexpr std::int64_t secondsInDay = 86'400;
// In seconds, by level.
constexpr std::array<std::int64_t, 5> stretchLengths{1, 60, 3600, secondsInDay, 32 * secondsInDay};
// The rows of the whole pool have no payer, and this is added to their level.
constexpr std::int64_t poolLevels = 10;
// In `usage_marks`, beside each level's horizon: the last position of the history that has been looked at.
constexpr std::int64_t historyMark = -1;
constexpr std::int64_t keptShapes = 100'000;

std::int64_t roundedDown(std::int64_t time, std::int64_t length) {
  return time - time % length;
}

// The events of one stretch of time.
struct Stretch {
  Flows rises{};
  // Each rise times the seconds from the stretch's start to its event.
  Flows moments{};
  std::array<double, tallyCount> tallies{};

  void add(const Stretch& later, double secondsLater) {
    for (std::size_t flow = 0; flow < flowCount; ++flow) {
      rises[flow] += later.rises[flow];
      moments[flow] += later.moments[flow] + later.rises[flow] * secondsLater;
    }
    for (std::size_t tally = 0; tally < tallyCount; ++tally) tallies[tally] += later.tallies[tally];
  }

  UsageSoFar after(double secondsFromStart) const {
    UsageSoFar total{.tallies = tallies};
    for (std::size_t flow = 0; flow < flowCount; ++flow)
      total.amounts[flow] = rises[flow] * secondsFromStart - moments[flow];
    return total;
  }

  std::string text() const {
    return fmt::format("{} {} {}", fmt::join(rises, " "), fmt::join(moments, " "), fmt::join(tallies, " "));
  }

  static Stretch parse(std::string_view text) {
    Stretch stretch;
    const auto read = [&text](auto& numbers) {
      for (double& number : numbers) {
        const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (failure != std::errc{}) throw Error("a sum of usage in the store is damaged; restore a copy");
        text.remove_prefix(std::min(static_cast<std::size_t>(end - text.data()) + 1, text.size()));
      }
    };
    read(stretch.rises);
    read(stretch.moments);
    read(stretch.tallies);
    return stretch;
  }
};

// Calls `use` with each event's time, and the event as a stretch that starts then.
template <class Use>
void forEventsOf(const Charge& charge, Use use) {
  const auto at = [](Time time) { return std::max(time, Time{}); };
  Stretch begin;
  Stretch end;
  if (charge.kind == Charge::Kind::resumption) {
    end.tallies[jobsEnded] = -1;
    return use(at(charge.end), end);
  }
  const double seconds = inSeconds(std::max(at(charge.end) - at(charge.begin), Duration(1)));
  for (std::size_t flow = 0; flow < flowCount; ++flow) {
    begin.rises[flow] = charge.amounts[flow] / seconds;
    end.rises[flow] = -begin.rises[flow];
  }
  begin.tallies[jobsBegun] = charge.kind == Charge::Kind::firstAttempt ? 1 : 0;
  begin.tallies[attemptsBegun] = end.tallies[attemptsEnded] = end.tallies[jobsEnded] = 1;
  begin.tallies[secondsWaited] = charge.waitSeconds;
  begin.tallies[longWaits] = charge.waitSeconds > inSeconds(longWait) ? 1 : 0;
  use(at(charge.begin), begin);
  use(std::max(at(charge.end), at(charge.begin) + Duration(1)), end);
}

double secondsBetween(std::int64_t unixTime, Time later) {
  return inSeconds(later - Time(std::chrono::seconds(unixTime)));
}

std::int64_t usageMark(Database& database, std::int64_t level) {
  return database.integer("SELECT value FROM usage_marks WHERE level = ?", {level});
}

void setUsageMark(Database& database, std::int64_t level, std::int64_t value) {
  database.run("REPLACE INTO usage_marks VALUES (?, ?)", {level, value});
}

std::array<std::int64_t, 3> horizonsOf(Database& database) {
  return {usageMark(database, 0), usageMark(database, 1), usageMark(database, 2)};
}

void dropOldStretches(Database& database, const UsageRowLimits& limits) {
  for (std::size_t index = 0; index < limits.size(); ++index) {
    const auto level = static_cast<std::int64_t>(index);
    const std::int64_t newestUnwanted = database.integer(
        "SELECT time FROM usage WHERE level = ? ORDER BY time DESC LIMIT 1 OFFSET ?", {level, limits[index]});
    if (newestUnwanted == 0) continue;
    const std::int64_t horizon =
        roundedDown(newestUnwanted, stretchLengths[index + 1]) + stretchLengths[index + 1];
    database.run("DELETE FROM usage WHERE level IN (?, ?) AND time < ?",
                 {level, level + poolLevels, horizon});
    setUsageMark(database, level, horizon);
  }
}

void addToShape(UsageSums::Shape& shape, const UsageSums::Shape& more) {
  shape = {shape.attempts + more.attempts, shape.idleCpus + more.idleCpus, shape.idleMemory + more.idleMemory,
           std::max(shape.busyCpus, more.busyCpus), std::max(shape.peakMemory, more.peakMemory)};
}

UsageSums::Shape shapeOfCharge(const Charge& charge) {
  const Flows& amounts = charge.amounts;
  return {1, amounts[heldCpus] - amounts[busyCpus], amounts[heldMemory] - amounts[peakMemory],
          charge.slotBusyCpus, charge.slotPeakMemory};
}

void addShapes(Database& database, const std::vector<Charge>& charges) {
  // By user, the day of the end, CPUs and MiB. With the earliest begin.
  std::map<std::tuple<std::string, std::int64_t, std::int64_t, std::int64_t>,
           std::pair<UsageSums::Shape, std::int64_t>>
      shapes;
  for (const Charge& charge : charges) {
    if (charge.kind == Charge::Kind::resumption) continue;
    const std::int64_t day = roundedDown(unixSeconds(charge.end), secondsInDay);
    auto& [shape, began] = shapes[{Payer::ofKey(charge.payer).user, day, charge.slotCpus, charge.slotMemory}];
    began = shape.attempts == 0 ? unixSeconds(charge.begin) : std::min(began, unixSeconds(charge.begin));
    addToShape(shape, shapeOfCharge(charge));
  }
  const auto whole = [](double figure) {
    return static_cast<std::int64_t>(std::clamp(std::ceil(figure), -1e15, 1e15));
  };
  for (const auto& [key, value] : shapes) {
    const auto& [user, day, cpus, memory] = key;
    const auto& [shape, began] = value;
    database.run(
        "INSERT INTO usage_shapes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "began = min(began, ?5), attempts = attempts + ?6, idle_cpus = idle_cpus + ?7, "
        "idle_memory = idle_memory + ?8, busy_millicpus = max(busy_millicpus, ?9), "
        "peak_memory = max(peak_memory, ?10)",
        {user, day, cpus, memory, began, shape.attempts, whole(shape.idleCpus), whole(shape.idleMemory),
         whole(shape.busyCpus * 1000), shape.peakMemory});
  }
  database.run("DELETE FROM usage_shapes WHERE position <= (SELECT max(position) FROM usage_shapes) - ?",
               {keptShapes});
}

// An attempt without a result ended under format 2. Says whether there may be more.
bool chargeOldHistory(Database& database, std::vector<Charge>& charges) {
  constexpr std::int64_t rowsInSlice = 20'000;
  const std::int64_t seen = usageMark(database, historyMark);
  const std::int64_t newest = database.integer("SELECT max(position) FROM history");
  if (newest <= seen) return false;
  const std::int64_t first = database.integer("SELECT min(position) FROM history WHERE position > ?", {seen});
  const std::int64_t last = std::min(newest, first + rowsInSlice);
  std::shared_ptr<const Cluster> cluster;
  for (Rows rows =
           database.query("SELECT cluster, first, count, record FROM history WHERE position BETWEEN ? AND ? "
                          R"(AND instr(record, '"attempt":{') AND NOT instr(record, '"result":['))",
                          {first, last});
       rows.next();) {
    const JobRange range{ClusterId{rows.count(0)}, rows.count(1), rows.count(2)};
    if (!cluster || cluster->id != range.cluster) cluster = readCluster(database, range.cluster);
    const Span job = checkedSpan({cluster, range, stateFromRecord(rows.text(3))});
    if (job.state->attempt) charges.push_back(chargeOfTotals(job, *job.state->attempt));
  }
  setUsageMark(database, historyMark, last);
  return last < newest;
}

}  // namespace

UsageSoFar& UsageSoFar::operator+=(const UsageSoFar& other) {
  std::ranges::transform(amounts, other.amounts, amounts.begin(), std::plus());
  std::ranges::transform(tallies, other.tallies, tallies.begin(), std::plus());
  return *this;
}

void addToUsage(Database& database, const std::vector<Charge>& charges, const UsageRowLimits& limits) {
  if (charges.empty()) return;
  const auto horizons = horizonsOf(database);
  // By level, start and payer.
  std::map<std::tuple<std::int64_t, std::int64_t, std::string_view>, Stretch> rows;
  for (const Charge& charge : charges) {
    forEventsOf(charge, [&](Time time, const Stretch& event) {
      for (std::size_t index = 0; index < stretchLengths.size(); ++index) {
        const std::int64_t start = roundedDown(unixSeconds(time), stretchLengths[index]);
        if (index < horizons.size() && start < horizons[index]) continue;
        const auto level = static_cast<std::int64_t>(index);
        rows[{level, start, charge.payer}].add(event, secondsBetween(start, time));
        rows[{level + poolLevels, start, ""}].add(event, secondsBetween(start, time));
      }
    });
  }
  for (auto& [key, stretch] : rows) {
    const auto& [level, start, payer] = key;
    if (Rows stored = database.query("SELECT sums FROM usage WHERE level = ? AND time = ? AND payer = ?",
                                     {level, start, payer});
        stored.next())
      stretch.add(Stretch::parse(stored.text(0)), 0);
    database.run("REPLACE INTO usage VALUES (?, ?, ?, ?)", {level, start, payer, stretch.text()});
  }
  dropOldStretches(database, limits);
  addShapes(database, charges);
}

bool foldUsage(Database& database) {
  // Commits wait meanwhile.
  constexpr std::size_t chargesInSlice = 10'000;
  std::vector<Charge> charges;
  const bool moreHistory = chargeOldHistory(database, charges);
  std::int64_t folded = 0;
  for (Rows rows = database.query("SELECT position, record FROM charges ORDER BY position");
       charges.size() < chargesInSlice && rows.next(); folded = rows.integer(0))
    std::ranges::move(chargesFromRecord(rows.text(1)), std::back_inserter(charges));
  if (folded > 0) database.run("DELETE FROM charges WHERE position <= ?", {folded});
  addToUsage(database, charges);
  return moreHistory || charges.size() >= chargesInSlice;
}

UsageSums::UsageSums(Database& database, std::vector<Charge> running)
    : database_(database), unfolded_(std::move(running)), horizons_(horizonsOf(database)) {
  for (Rows rows = database.query("SELECT record FROM charges"); rows.next();)
    std::ranges::move(chargesFromRecord(rows.text(0)), std::back_inserter(unfolded_));
}

std::int64_t UsageSums::edgeNear(std::int64_t time, bool upward) const {
  std::int64_t length = 1;
  for (std::size_t level = 0; level < horizons_.size(); ++level) {
    if (time < horizons_[level]) length = stretchLengths[level + 1];
  }
  return roundedDown(time + (upward ? length - 1 : length / 2), length);
}

std::optional<std::int64_t> UsageSums::firstUse() const {
  std::int64_t level = 0;
  for (std::size_t index = 0; index < horizons_.size(); ++index) {
    if (horizons_[index] > 0) level = static_cast<std::int64_t>(index) + 1;
  }
  std::optional<std::int64_t> first;
  if (Rows rows = database_.query("SELECT time FROM usage WHERE level = ? ORDER BY time LIMIT 1",
                                  {level + poolLevels});
      rows.next())
    first = rows.integer(0);
  for (const Charge& charge : unfolded_) {
    const std::int64_t begin = roundedDown(std::max<std::int64_t>(unixSeconds(charge.begin), 0),
                                           stretchLengths[static_cast<std::size_t>(level)]);
    first = std::min(begin, first.value_or(begin));
  }
  return first;
}

void UsageSums::addBefore(std::int64_t edge, bool ofPool,
                          const std::function<UsageSoFar&(std::string_view)>& totalOf) const {
  for (std::size_t index = 0; index < stretchLengths.size(); ++index) {
    const std::int64_t from =
        index + 1 < stretchLengths.size() ? roundedDown(edge, stretchLengths[index + 1]) : 0;
    for (Rows rows =
             database_.query("SELECT time, payer, sums FROM usage WHERE level = ? AND time >= ? AND time < ?",
                             {static_cast<std::int64_t>(index) + (ofPool ? poolLevels : 0), from,
                              roundedDown(edge, stretchLengths[index])});
         rows.next();)
      totalOf(rows.text(1)) +=
          Stretch::parse(rows.text(2)).after(static_cast<double>(edge - rows.integer(0)));
  }
  for (const Charge& charge : unfolded_) {
    forEventsOf(charge, [&](Time time, const Stretch& event) {
      if (unixSeconds(time) < edge) totalOf(charge.payer) += event.after(-secondsBetween(edge, time));
    });
  }
}

std::map<std::string, UsageSoFar> UsageSums::byPayerBefore(std::int64_t edge) const {
  std::map<std::string, UsageSoFar> totals;
  addBefore(edge, false,
            [&totals](std::string_view payer) -> UsageSoFar& { return totals[std::string(payer)]; });
  return totals;
}

UsageSoFar UsageSums::poolBefore(std::int64_t edge) const {
  UsageSoFar total;
  addBefore(edge, true, [&total](std::string_view /*payer*/) -> UsageSoFar& { return total; });
  return total;
}

std::map<std::pair<std::int64_t, std::int64_t>, UsageSums::Shape> UsageSums::shapesOf(
    const std::string& user, std::int64_t since, std::int64_t until) const {
  std::map<std::pair<std::int64_t, std::int64_t>, Shape> shapes;
  for (Rows rows = database_.query(
           "SELECT cpus, memory, attempts, idle_cpus, idle_memory, busy_millicpus, peak_memory "
           "FROM usage_shapes WHERE user = ? AND day >= ? AND began < ?",
           {user, roundedDown(since, secondsInDay), until});
       rows.next();) {
    const auto real = [&rows](int column) { return static_cast<double>(rows.integer(column)); };
    addToShape(shapes[{rows.integer(0), rows.integer(1)}],
               {rows.integer(2), real(3), real(4), real(5) / 1000, rows.integer(6)});
  }
  const std::string prefix = user + '\t';
  for (const Charge& charge : unfolded_) {
    if (charge.kind != Charge::Kind::resumption && charge.payer.starts_with(prefix) &&
        unixSeconds(charge.end) >= since && unixSeconds(charge.begin) < until)
      addToShape(shapes[{charge.slotCpus, charge.slotMemory}], shapeOfCharge(charge));
  }
  return shapes;
}

}  // namespace gangway
