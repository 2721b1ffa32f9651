#include "agents/loadgen/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"

namespace gangway::loadgen {
namespace {

constexpr const char* rowFormat = "{:<10}{:>8}{:>9}{:>9}{:>8}{:>8}{:>8}{:>8}{:>8}{:>7}{:>7}{:>7}\n";

std::string cellOf(const nlohmann::json& summary, const char* name) {
  if (!summary.contains(name)) return "-";
  return summary[name].is_null() ? "long" : fmt::format("{:.1f}", summary[name].get<double>());
}

}  // namespace

nlohmann::json Samples::summary() const {
  nlohmann::json summary;
  summary["count"] = milliseconds_.size();
  if (milliseconds_.empty()) return summary;
  std::vector<double> sorted = milliseconds_;
  std::ranges::sort(sorted);
  const auto percentile = [&](std::size_t percent) {
    return sorted[(sorted.size() * percent + 99) / 100 - 1];
  };
  summary["p50"] = percentile(50);
  summary["p99"] = percentile(99);
  summary["max"] = sorted.back();
  return summary;
}

Histogram::Histogram(const std::string& metrics, std::string_view name) {
  for (const std::string& line : split(metrics, "\n")) {
    if (!line.starts_with(name)) continue;
    const std::string rest = line.substr(name.size());
    const double value = std::stod(rest.substr(rest.rfind(' ')));
    if (rest.starts_with("_bucket")) atMost_[std::stod(split(rest, "\"").at(1))] = value;
    if (rest.starts_with("_count")) count_ = value;
    if (rest.starts_with("_sum")) sum_ = value;
  }
}

nlohmann::json Histogram::summarySince(const Histogram& earlier) const {
  const double count = count_ - earlier.count_;
  nlohmann::json summary;
  summary["count"] = std::llround(count);
  if (count <= 0) return summary;
  const auto boundOf = [&](double part) -> nlohmann::json {
    for (const auto& [bound, atMost] : atMost_) {
      const auto before = earlier.atMost_.find(bound);
      if (std::isfinite(bound) &&
          atMost - (before == earlier.atMost_.end() ? 0 : before->second) >= part * count)
        return bound * 1000;
    }
    return nullptr;
  };
  summary["mean"] = (sum_ - earlier.sum_) / count * 1000;
  summary["p99"] = boundOf(0.99);
  summary["max"] = boundOf(1);
  return summary;
}

std::string tableHeading() {
  return fmt::format(rowFormat, "PHASE", "SECONDS", "QUEUED", "STARTED", "REFILL", "PASS", "COMMIT", "STALL",
                     "CPU", "MIB", "STORE", "FDS");
}

std::string tableRow(const nlohmann::json& phase) {
  const auto count = [&](const char* name) { return phase.at(name).get<std::int64_t>(); };
  return fmt::format(rowFormat, phase.at("name").get<std::string>(),
                     fmt::format("{:.2f}", phase.at("seconds").get<double>()), count("queued"),
                     count("started"), cellOf(phase.at("refill_ms"), "p99"),
                     cellOf(phase.at("pass_ms"), "p99"), cellOf(phase.at("commit_ms"), "p99"),
                     cellOf(phase.at("answer_ms"), "max"),
                     fmt::format("{:.2f}", phase.at("cpu_seconds").get<double>()),
                     count("resident_bytes") >> 20, count("store_bytes") >> 20, count("descriptors"));
}

std::string tableLegend() {
  return R"(
REFILL  from a job's end on a node to the next start order there: p99, in ms
PASS    99% of the passes, and COMMIT of the commits, took at most this many ms
STALL   the longest wait for the answer to a trivial request, in ms
CPU     the negotiator's seconds; MIB its memory; STORE its MiB on disk; FDS its descriptors
)";
}

}  // namespace gangway::loadgen
