#include "launcher/scale/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway::scale {
namespace {

// Beyond these, a warning says that the figures are not to be trusted.
constexpr double noisySpread = 0.1;
constexpr double shortestUsefulSeconds = 0.1;

double median(const std::vector<const Run*>& runs, double Run::* member) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Run* run : runs) values.push_back(run->*member);
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Result measure(const Study& study, std::int64_t nodes) {
  Result result{.nodes = nodes};
  std::vector<const Run*> good;
  for (const auto& run : study.runs) {
    if (run.nodes != nodes) continue;
    ++(run.failure.empty() ? result.succeeded : result.failed);
    if (run.failure.empty()) good.push_back(&run);
  }
  if (good.empty()) return result;
  const auto [least, most] = std::ranges::minmax(good, {}, &Run::figure);
  result.measured = {.median = median(good, &Run::figure),
                     .least = least->figure,
                     .most = most->figure,
                     .runSeconds = median(good, &Run::runSeconds),
                     .queueSeconds = median(good, &Run::queueSeconds),
                     .launchSeconds = median(good, &Run::launchSeconds)};
  std::erase_if(good, [](const Run* run) { return !run->mpiShare; });
  for (const Run* run : good) {
    std::optional<double>& mean = result.measured->mpiShare;
    mean = mean.value_or(0) + *run->mpiShare / static_cast<double>(good.size());
  }
  return result;
}

// Both laws make the serial fraction f the slope of a line through the origin, y = f x. With b nodes as the
// baseline and n nodes giving the speedup s:
//   Amdahl:    s = (f + (1-f)/b) / (f + (1-f)/n)
//   Gustafson: s = (f + (1-f) n) / (f + (1-f) b)
struct LawPoint {
  double x;
  double y;
};

LawPoint lawPoint(bool weak, double b, double n, double s) {
  if (weak) return {(n - 1) - s * (b - 1), n - s * b};
  return {(1 - 1 / n) - (1 - 1 / b) / s, 1 / (b * s) - 1 / n};
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.1 ? 1 : 0);
}

}  // namespace

Analysis analyse(const Study& study) {
  const StudyPlan& plan = study.plan;
  Analysis analysis;
  double baseFigure = 0;
  double bestSpeedup = 0;
  double sumXY = 0;
  double sumXX = 0;
  bool anyPoint = false;
  for (const auto nodes : plan.counts) {
    auto& measured = analysis.results.emplace_back(measure(study, nodes)).measured;
    if (!measured) continue;
    if (analysis.baseline == 0) {
      analysis.baseline = nodes;
      baseFigure = measured->median;
    }
    const auto base = static_cast<double>(analysis.baseline);
    const double growth = static_cast<double>(nodes) / base;
    // A rate already counts the larger problem of a weak study.
    measured->speedup =
        plan.rate ? measured->median / baseFigure : baseFigure / measured->median * (plan.weak ? growth : 1);
    measured->efficiency = measured->speedup / growth;
    if (measured->efficiency >= plan.worthwhile && measured->speedup > bestSpeedup)
      analysis.worthAsking = nodes;
    bestSpeedup = std::max(bestSpeedup, measured->speedup);
    if (nodes == analysis.baseline) continue;

    anyPoint = true;
    const auto [x, y] = lawPoint(plan.weak, base, static_cast<double>(nodes), measured->speedup);
    // Past x = 0 the speedup is beyond what the law can express: far above the ideal, or far below 1.
    if (x <= 0) continue;
    measured->serialFraction = y / x;
    sumXY += x * y;
    sumXX += x * x;
  }
  if (anyPoint)
    analysis.serialFraction = sumXX > 0 ? std::clamp(sumXY / sumXX, 0.0, 1.0) : bestSpeedup > 1 ? 0 : 1;
  return analysis;
}

std::vector<std::string> conclusions(const Study& study, const Analysis& analysis) {
  if (!analysis.serialFraction)
    return {"Fewer than two node counts have a figure, so there is nothing to compare."};
  const double serial = *analysis.serialFraction;
  auto law = fmt::format("Serial fraction: {}, by {}'s law", percent(serial),
                         study.plan.weak ? "Gustafson" : "Amdahl");
  if (!study.plan.weak && serial >= 0.001 && serial < 1)
    law += fmt::format("; the speedup over one node stays below {:.3g}", 1 / serial);
  return {law + ".", fmt::format("Worth asking for: {}, the most that {} at least {:.0f}% efficient.",
                                 counted(analysis.worthAsking, "node"),
                                 analysis.worthAsking == 1 ? "is" : "are", 100 * study.plan.worthwhile)};
}

std::vector<std::string> warnings(const Study& study, const Analysis& analysis) {
  std::vector<std::string> found;
  if (study.sharedCores)
    found.emplace_back("These pretend nodes share real cores, so the speedups mean little.");
  if (analysis.baseline > study.plan.counts.front()) {
    found.push_back(
        fmt::format("No smaller count has a figure, so speedups are against {} nodes.", analysis.baseline));
  }
  const auto any = [&](auto test) {
    return std::ranges::any_of(analysis.results,
                               [&](const Result& row) { return row.measured && test(*row.measured); });
  };
  if (any([](const Measured& measured) { return measured.spread() > noisySpread; })) {
    found.push_back(
        fmt::format("Some repeats differ by more than ±{}; use a larger --repeat.", percent(noisySpread)));
  }
  if (!study.plan.metric &&
      any([](const Measured& measured) { return measured.median < shortestUsefulSeconds; })) {
    found.push_back(
        fmt::format("Some runs took less than {} s, too short to time well.", shortestUsefulSeconds));
  }
  for (const SlowPart& slow : study.slowParts) {
    std::set<std::int64_t> counts;
    for (const auto& run : study.runs) {
      const std::vector<std::string> used = expandNodeList(run.nodeNames);
      const auto isUsed = [&](const std::string& node) { return std::ranges::count(used, node) > 0; };
      if (run.nodes >= slow.fromNodes && std::ranges::all_of(slow.nodes, isUsed)) counts.insert(run.nodes);
    }
    if (!counts.empty())
      found.push_back(
          fmt::format("Runs on {} nodes included what probes slow: {}.", fmt::join(counts, ", "), slow.text));
  }
  for (const auto& run : study.runs) {
    if (run.failure.empty()) continue;
    found.push_back(fmt::format("A run on {} is left out: {}", counted(run.nodes, "node"), run.failure));
  }
  return found;
}

}  // namespace gangway::scale
