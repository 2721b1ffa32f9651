#include "negotiator/sim/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>

namespace gangway::sim {
namespace {

using nlohmann::json;

constexpr double slowdownBound = 10;

// In CPU seconds.
double capacityOf(const Replay& replay) {
  Duration last{};
  for (const Outcome& job : replay.jobs) last = std::max(last, job.submit + job.wait + job.run);
  return static_cast<double>(replay.nodes * replay.cpus) * inSeconds(last - replay.jobs.front().submit);
}

class Sums {
 public:
  void add(const Outcome& job) {
    ++jobs_;
    wait_ += inSeconds(job.wait);
    maxWait_ = std::max(maxWait_, inSeconds(job.wait));
    slowdown_ += std::max(1.0, inSeconds(job.wait + job.run) / std::max(inSeconds(job.run), slowdownBound));
    work_ += static_cast<double>(job.processors) * inSeconds(job.run);
  }

  Figures figures(double capacity) const {
    const auto count = static_cast<double>(jobs_);
    return {jobs_, wait_ / count, maxWait_, slowdown_ / count, work_ / capacity};
  }

 private:
  std::int64_t jobs_ = 0;
  double wait_ = 0;
  double maxWait_ = 0;
  double slowdown_ = 0;
  double work_ = 0;
};

json toJson(const Figures& figures) {
  return {{"jobs", figures.jobs},
          {"mean_wait", figures.meanWait},
          {"max_wait", figures.maxWait},
          {"mean_bounded_slowdown", figures.meanBoundedSlowdown},
          {"utilization", figures.utilization}};
}

// How far the predicted run times of some jobs were off. As in the slowdown, no time counts as less than 10
// s.
class Errors {
 public:
  static double factor(Duration one, Duration other) {
    const double ratio = std::max(inSeconds(one), slowdownBound) / std::max(inSeconds(other), slowdownBound);
    return std::max(ratio, 1 / ratio);
  }

  void add(const Prediction& prediction, Duration run) {
    factors_.push_back(factor(prediction.median, run));
    below_ += run < prediction.low ? 1 : 0;
    above_ += run > prediction.high ? 1 : 0;
  }

  // Adds a row to `rows` unless there were no jobs.
  void report(const char* range, json& rows) {
    if (factors_.empty()) return;
    std::ranges::sort(factors_);
    const auto jobs = static_cast<double>(factors_.size());
    const auto withinTwo = static_cast<double>(std::ranges::upper_bound(factors_, 2.0) - factors_.begin());
    rows.push_back({{"range", range},
                    {"jobs", factors_.size()},
                    {"median_error_factor", factors_[factors_.size() / 2]},
                    {"within_factor_2", withinTwo / jobs},
                    {"below_range", below_ / jobs},
                    {"above_range", above_ / jobs}});
  }

 private:
  std::vector<double> factors_;
  double below_ = 0;
  double above_ = 0;
};

// For all jobs that had a prediction, and by how sure it was: the factor between the ends of its range.
json predictionErrors(const Replay& replay) {
  constexpr std::array ranges{"all", "up to 2x", "2x to 20x", "over 20x"};
  std::array<Errors, ranges.size()> errors;
  for (const Outcome& job : replay.jobs) {
    if (!job.prediction) continue;
    const double spread = Errors::factor(job.prediction->high, job.prediction->low);
    errors[0].add(*job.prediction, job.run);
    errors[spread <= 2 ? 1 : spread <= 20 ? 2 : 3].add(*job.prediction, job.run);
  }
  json rows = json::array();
  for (std::size_t at = 0; at < ranges.size(); ++at) errors[at].report(ranges[at], rows);
  return rows;
}

}  // namespace

Figures figuresOf(const Replay& replay) {
  Sums all;
  for (const Outcome& job : replay.jobs) all.add(job);
  return all.figures(capacityOf(replay));
}

json scheduleOf(const Replay& replay) {
  json jobs = json::array();
  for (const Outcome& job : replay.jobs) {
    jobs.push_back({{"user", job.user},
                    {"processors", job.processors},
                    {"submit", inSeconds(job.submit)},
                    {"wait", inSeconds(job.wait)},
                    {"run", inSeconds(job.run)}});
  }
  return jobs;
}

json summaryOf(const Replay& replay) {
  // By the power of two at or above the width.
  std::map<std::uint64_t, Sums> byWidth;
  std::map<std::string, Sums> byUser;
  for (const Outcome& job : replay.jobs) {
    byWidth[std::bit_ceil(static_cast<std::uint64_t>(job.processors))].add(job);
    byUser[job.user].add(job);
  }
  const double capacity = capacityOf(replay);
  json summary = toJson(figuresOf(replay));
  summary["nodes"] = replay.nodes;
  summary["cpus"] = replay.cpus;
  summary["evictions"] = replay.evictions;
  summary["predictions"] = predictionErrors(replay);
  std::int64_t dropped = 0;
  for (const auto& entry : replay.dropped) dropped += entry.second;
  summary["dropped"] = dropped;
  summary["dropped_by_reason"] = replay.dropped;
  for (const auto& [most, sums] : byWidth) {
    json& row = summary["by_width"].emplace_back(toJson(sums.figures(capacity)));
    row["width"] = most <= 2 ? std::to_string(most) : fmt::format("{}-{}", most / 2 + 1, most);
  }
  std::vector<std::pair<std::string, Figures>> users;
  users.reserve(byUser.size());
  for (const auto& [user, sums] : byUser) users.emplace_back(user, sums.figures(capacity));
  std::ranges::stable_sort(users, std::greater{}, [](const auto& entry) { return entry.second.utilization; });
  for (const auto& [user, figures] : users) summary["by_user"].emplace_back(toJson(figures))["user"] = user;
  return summary;
}

}  // namespace gangway::sim
