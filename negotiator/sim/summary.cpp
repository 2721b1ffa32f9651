#include "negotiator/sim/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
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
