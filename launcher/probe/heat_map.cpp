// The page of `gangway probe --html`: the findings, the links as two heat maps, and the nodes' figures.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "launcher/page/page.hpp"
#include "launcher/probe/probe_report.hpp"

namespace gangway::probe {
namespace {

// In the drawing's own units.
constexpr std::size_t cellSize = 28;
constexpr std::size_t mostLabels = 48;
// The darkest cell is so many times worse than the best link, or more.
constexpr double darkestRatio = 16;

constexpr std::string_view heatStyle = R"(
.maps { display: flex; flex-wrap: wrap; gap: 0 2rem; }
.maps > div { flex: 1 1 20rem; max-width: 34rem; }
svg { width: 100%; height: auto; }
svg text { fill: var(--faint); }
.unmeasured { fill: var(--panel); }
.key { display: flex; justify-content: space-between; border-top: .7rem solid; color: var(--faint);
  border-image: linear-gradient(90deg, hsl(50 90% 85%), hsl(25 90% 57%), hsl(0 90% 30%)) 1; }
pre { background: var(--panel); padding: .75rem; overflow-x: auto; }
)";

struct Figure {
  const char* title;
  double Link::* value;
  bool higherIsBetter;
  std::string (*format)(double);
};

// On a scale that is fixed against the best link, so that a healthy pool's noise stays pale.
std::string heatMap(const std::vector<ProbedNode>& nodes, const Figure& figure) {
  std::map<std::string, std::size_t> indexOf;
  double best = 0;
  std::size_t longestName = 0;
  for (const ProbedNode& node : nodes) {
    indexOf.emplace(node.name, indexOf.size());
    longestName = std::max(longestName, node.name.size());
    const double own = node.bestLink().*figure.value;
    if (best == 0 || (own > 0 && (own > best) == figure.higherIsBetter)) best = own;
  }
  const std::size_t every = (nodes.size() + mostLabels - 1) / mostLabels;
  const std::size_t side = cellSize * nodes.size();
  const std::size_t font = std::max<std::size_t>(side / 36, 6);
  const std::size_t margin = font * (2 * longestName / 3 + 2);
  std::string svg = fmt::format(
      R"(<svg viewBox="-{0} -{0} {1} {1}" font-size="{2}" role="img" aria-label="{3} between each two nodes">)"
      R"(<rect class="unmeasured" width="{4}" height="{4}"/>)",
      margin, margin + side, font, figure.title, side);
  for (std::size_t row = 0; row < nodes.size(); ++row) {
    const std::string name = escapeHtml(nodes[row].name);
    if (row % every == 0) {
      svg += fmt::format(R"svg(<text x="-{0}" y="{1}" text-anchor="end">{2}</text>)svg"
                         R"svg(<text x="{0}" y="{1}" transform="rotate(-90)">{2}</text>)svg",
                         font / 2, row * cellSize + cellSize / 2 + font / 3, name);
    }
    for (const auto& [peer, link] : nodes[row].links) {
      const double value = link.*figure.value;
      const double heat = std::min(std::abs(std::log(value / best)) / std::log(darkestRatio), 1.0);
      svg += fmt::format(R"svg(<rect x="{}" y="{}" width="{}" height="{}" fill="hsl({:.0f} 90% {:.0f}%)">)svg"
                         "<title>{} and {}: {}</title></rect>\n",
                         indexOf.at(peer) * cellSize, row * cellSize, cellSize - 1, cellSize - 1,
                         50 - 50 * heat, 85 - 55 * heat, name, escapeHtml(peer), figure.format(value));
    }
  }
  return fmt::format(
      "<div><h2>{}</h2>{}</svg>\n<div class=\"key\"><span>{}</span><span>{} or worse</span></div></div>\n",
      figure.title, svg, figure.format(best),
      figure.format(figure.higherIsBetter ? best / darkestRatio : best * darkestRatio));
}

}  // namespace

std::string probePage(const Probe& probe) {
  const Diagnosis& diagnosis = probe.diagnosis;
  std::string body = "<p class=\"faint\">" + escapeHtml(headlineOf(probe)) + ".</p>\n";
  for (const ProbeFinding& finding : diagnosis.findings)
    body += "<p class=\"warn\">" + escapeHtml(finding.text) + "</p>\n";
  if (diagnosis.findings.empty()) body += "<p>No node or link is slow against its like.</p>\n";
  if (probe.rounds > 0) {
    body += "<div class=\"maps\">" +
            heatMap(probe.nodes, {"Bandwidth", &Link::bandwidth, true, formatBandwidth}) +
            heatMap(probe.nodes, {"Latency", &Link::latency, false, formatLatency}) + "</div>\n";
  }
  if (!diagnosis.switchTable.empty())
    body += "<h2>Switches that would fit</h2>\n<pre>" + escapeHtml(diagnosis.switchTable) + "</pre>\n";
  const auto rows = nodeRows(probe.nodes, diagnosis.findings, probe.kept);
  body += "<h2>Nodes</h2>\n" + htmlTable(rows.front(), {rows.begin() + 1, rows.end()});
  return htmlPage("Probe of the pool", heatStyle, body);
}

}  // namespace gangway::probe
