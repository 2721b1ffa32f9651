#include <array>
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/scale/journal.hpp"
#include "launcher/scale/report.hpp"

namespace gangway::scale {
namespace {

using nlohmann::json;

constexpr std::array columns{"nodes",         "seconds",        "speedup",   "efficiency", "serial_fraction",
                             "metric",        "least",          "most",      "spread",     "run_seconds",
                             "queue_seconds", "launch_seconds", "succeeded", "failed",     "mpi_share"};

json rowOf(const StudyPlan& plan, const Result& result) {
  json row{{"nodes", result.nodes}, {"succeeded", result.succeeded}, {"failed", result.failed}};
  for (const char* column : columns) row.emplace(column, nullptr);
  if (!result.measured) return row;
  const Measured& measured = *result.measured;
  row.update({{"seconds", plan.rate ? measured.runSeconds : measured.median},
              {"speedup", measured.speedup},
              {"efficiency", measured.efficiency},
              {"least", measured.least},
              {"most", measured.most},
              {"spread", measured.spread()},
              {"run_seconds", measured.runSeconds},
              {"queue_seconds", measured.queueSeconds},
              {"launch_seconds", measured.launchSeconds}});
  if (measured.mpiShare) row["mpi_share"] = *measured.mpiShare;
  if (plan.metric) row["metric"] = measured.median;
  if (measured.serialFraction) row["serial_fraction"] = *measured.serialFraction;
  return row;
}

}  // namespace

std::string reportCsv(const Study& study, const Analysis& analysis) {
  auto text = join({columns.begin(), columns.end()}, ",") + "\n";
  for (const auto& result : analysis.results) {
    const auto row = rowOf(study.plan, result);
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const char* column : columns) cells.push_back(row[column].is_null() ? "" : row[column].dump());
    text += join(cells, ",") + "\n";
  }
  return text;
}

json reportJson(const Study& study, const Analysis& analysis) {
  json report{{"title", study.title},
              {"scaling", study.plan.weak ? "weak" : "strong"},
              {"slots_per_node", study.plan.slotsPerNode},
              {"hardware", study.hardware},
              {"shared_cores", study.sharedCores},
              {"baseline", analysis.baseline > 0 ? json(analysis.baseline) : json()},
              {"serial_fraction", analysis.serialFraction ? json(*analysis.serialFraction) : json()},
              {"worth_asking", analysis.worthAsking > 0 ? json(analysis.worthAsking) : json()},
              {"warnings", warnings(study, analysis)},
              {"results", json::array()},
              {"runs", json::array()}};
  for (const auto& result : analysis.results) report["results"].push_back(rowOf(study.plan, result));
  for (const auto& run : study.runs) report["runs"].push_back(toJson(run));
  return report;
}

}  // namespace gangway::scale
