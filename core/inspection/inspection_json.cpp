#include "core/inspection/inspection_json.hpp"

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "core/inspection/groups.hpp"

namespace gangway {
namespace {

using inspection::RankView;
using inspection::Shares;

nlohmann::json stepJson(std::uint32_t step) {
  return step == inspection::launchedStep ? nlohmann::json() : nlohmann::json(step);
}

double toHundredths(double figure) {
  return std::round(100 * figure) / 100;
}

}  // namespace

nlohmann::json inspectionJson(JobId job, const inspection::Inspection& seen, bool stacks) {
  using nlohmann::json;
  json shown{{"job", job.text()},
             {"ranks", json::array()},
             {"steps", json::array()},
             {"findings", json::array()},
             {"problems", seen.problems}};
  for (const std::uint32_t step : seen.steps) shown["steps"].push_back(stepJson(step));
  for (const RankView& rank : seen.ranks) {
    json& entry = shown["ranks"].emplace_back(json{{"rank", rank.rank},
                                                   {"step", stepJson(rank.step)},
                                                   {"node", rank.node},
                                                   {"pid", rank.pid},
                                                   {"program", rank.program},
                                                   {"cores", rank.cores},
                                                   {"cpu", toHundredths(rank.cpu)},
                                                   {"busy_threads", rank.busyThreads},
                                                   {"memory", rank.memory.count},
                                                   {"bytes_read", rank.bytesRead},
                                                   {"bytes_written", rank.bytesWritten},
                                                   {"read_rate", std::llround(rank.readRate)},
                                                   {"write_rate", std::llround(rank.writeRate)}});
    if (!stacks) continue;
    const Shares& shares = rank.shares;
    entry["samples"] = shares.total();
    entry["shares"] = {{"computing", toHundredths(shares.of(shares.computing))},
                       {"mpi", toHundredths(shares.of(shares.mpi))},
                       {"io", toHundredths(shares.of(shares.io))},
                       {"idle", toHundredths(shares.of(shares.idle))}};
  }
  for (const GangFinding& finding : seen.findings)
    shown["findings"].push_back(
        {{"kind", nameOf(finding.kind)}, {"ranks", finding.ranks}, {"text", finding.text}});
  if (!stacks) return shown;
  shown["stacks"] = json::array();
  for (const inspection::PlaceGroup& group : inspection::groupByPlace(seen.ranks)) {
    shown["stacks"].push_back({{"ranks", group.ranks},
                               {"frames", group.place.frames},
                               {"source", group.place.source.empty() ? json() : json(group.place.source)},
                               {"text", group.sentence()}});
  }
  const auto late = inspection::findStragglers(seen.ranks);
  shown["waited_for"] = late ? json{{"ranks", late->ranks}, {"text", late->text}} : json();
  return shown;
}

}  // namespace gangway
