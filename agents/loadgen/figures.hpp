// Times that were measured, and how they are reported. All JSON is in milliseconds.
#pragma once

#include <chrono>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::loadgen {

using Clock = std::chrono::steady_clock;

class Samples {
 public:
  void add(Clock::duration time) {
    milliseconds_.push_back(std::chrono::duration<double, std::milli>(time).count());
  }
  // "count", and unless that is 0, "p50", "p99" and "max".
  nlohmann::json summary() const;

 private:
  std::vector<double> milliseconds_;
};

// One of the negotiator's histograms, from the text of /metrics.
class Histogram {
 public:
  Histogram() = default;
  Histogram(const std::string& metrics, std::string_view name);

  // A summary of what was added since `earlier`: "count", and unless that is 0, "mean", "p99" and "max". The
  // last two are the upper bounds of their buckets, and null past the last bucket.
  nlohmann::json summarySince(const Histogram& earlier) const;

 private:
  std::map<double, double> atMost_;
  double count_ = 0;
  double sum_ = 0;
};

// The table that is printed without --json, a row for each phase as it ends.
std::string tableHeading();
std::string tableRow(const nlohmann::json& phase);
std::string tableLegend();

}  // namespace gangway::loadgen
