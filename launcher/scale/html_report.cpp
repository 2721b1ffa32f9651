#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "launcher/page/page.hpp"
#include "launcher/scale/report.hpp"

namespace gangway::scale {
namespace {

constexpr std::string_view style = R"(
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr)); gap: 1rem; }
figure { margin: 1rem 0 0; } figcaption { font-weight: 600; }
svg text { fill: var(--faint); font-size: 12px; }
svg .grid { stroke: var(--line); }
svg .ideal { stroke: var(--faint); stroke-dasharray: 5 4; stroke-width: 1.5; fill: none; }
svg .measured { stroke: var(--accent); stroke-width: 2; fill: none; }
svg circle { fill: var(--accent); }
)";

// The plot's edges within a 360 by 250 picture.
constexpr double left = 48;
constexpr double right = 344;
constexpr double top = 12;
constexpr double bottom = 210;

struct Point {
  double nodes;
  double value;
  double ideal;
  double least;
  double most;
};

// 1, 2 or 5 times a power of ten, so that `highest` takes at most five steps.
double tickStep(double highest) {
  const double power = std::pow(10, std::floor(std::log10(highest / 5)));
  for (const double factor : {1, 2, 5}) {
    if (power * factor * 5 >= highest) return power * factor;
  }
  return power * 10;
}

// Node counts lie on a logarithmic axis, since they usually double.
std::string chart(const std::string& title, const std::vector<Point>& points) {
  double highest = 0;
  for (const auto& point : points) highest = std::max({highest, point.ideal, point.most});
  const double step = tickStep(highest);
  const int steps = static_cast<int>(std::ceil(highest / step));
  const double span = std::max(std::log(points.back().nodes / points.front().nodes), 1e-9);
  const auto x = [&](double nodes) {
    return left + (right - left) * std::log(nodes / points.front().nodes) / span;
  };
  const auto y = [&](double value) { return bottom - (bottom - top) * value / (step * steps); };

  std::string svg;
  for (int tick = 0; tick <= steps; ++tick) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        left, y(tick * step), right, left - 8, tick * step);
  }
  std::string ideal;
  std::string measured;
  double labelled = -right;
  for (const auto& point : points) {
    const double at = x(point.nodes);
    ideal += fmt::format("{:.1f},{:.1f} ", at, y(point.ideal));
    measured += fmt::format("{:.1f},{:.1f} ", at, y(point.value));
    svg += fmt::format(R"(<path class="measured" d="M{0:.1f} {1:.1f}V{2:.1f}"/>)"
                       R"(<circle cx="{0:.1f}" cy="{3:.1f}" r="3.5"><title>{4:g}: {5}</title></circle>)",
                       at, y(point.least), y(point.most), y(point.value), point.nodes,
                       formatFigure(point.value));
    if (at - labelled < 24) continue;
    labelled = at;
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)", at, bottom + 18,
                       point.nodes);
  }
  return fmt::format(R"(<figure><figcaption>{0}</figcaption>
<svg viewBox="0 0 360 250" role="img" aria-label="{0} by node count, against the ideal">{1}
<polyline class="ideal" points="{2}"/><polyline class="measured" points="{3}"/>
<text x="{4}" y="246" text-anchor="middle">nodes</text></svg></figure>
)",
                     escapeHtml(title), svg, ideal, measured, (left + right) / 2);
}

std::string charts(const StudyPlan& plan, const Analysis& analysis) {
  std::vector<Point> figures;
  std::vector<Point> speedups;
  std::vector<Point> efficiencies;
  for (const auto& result : analysis.results) {
    if (!result.measured) continue;
    const Measured& measured = *result.measured;
    const auto nodes = static_cast<double>(result.nodes);
    const double growth = nodes / static_cast<double>(analysis.baseline);
    const double base = figures.empty() ? measured.median : figures.front().value;
    const double ideal = plan.rate ? base * growth : plan.weak ? base : base / growth;
    const double percent = 100 * measured.efficiency;
    figures.push_back({nodes, measured.median, ideal, measured.least, measured.most});
    speedups.push_back({nodes, measured.speedup, growth, measured.speedup, measured.speedup});
    efficiencies.push_back({nodes, percent, 100, percent, percent});
  }
  if (figures.empty()) return "";
  return "<div class=\"charts\">" + chart(plan.metric ? "Metric" : "Run time (s)", figures) +
         chart("Speedup", speedups) + chart("Efficiency (%)", efficiencies) +
         "</div>\n<p class=\"faint\">Dashed lines are the ideal. Upright bars span the repeats.</p>\n";
}

std::string runTable(const Study& study) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(study.runs.size());
  for (const auto& run : study.runs) {
    rows.push_back({run.job, std::to_string(run.nodes), run.nodeNames,
                    run.failure.empty() ? formatFigure(run.figure) : "failed: " + run.failure});
  }
  return htmlTable({"JOB", "NODES", "ON", study.plan.metric ? "METRIC" : "SECONDS"}, rows);
}

}  // namespace

std::string reportPage(const Study& study, const Analysis& analysis) {
  auto body = fmt::format("<p class=\"faint\">{}. On {}.</p>\n", escapeHtml(headline(study)),
                          escapeHtml(study.hardware));
  for (const auto& sentence : conclusions(study, analysis)) body += "<p>" + escapeHtml(sentence) + "</p>\n";
  for (const auto& sentence : warnings(study, analysis))
    body += "<p class=\"warn\">" + escapeHtml(sentence) + "</p>\n";
  const auto rows = resultRows(study, analysis);
  body += charts(study.plan, analysis) + htmlTable(rows.front(), {rows.begin() + 1, rows.end()});
  return htmlPage("Scaling study", style, body + "<h2>Every run</h2>\n" + runTable(study));
}

}  // namespace gangway::scale
