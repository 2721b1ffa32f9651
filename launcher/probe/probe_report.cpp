#include "launcher/probe/probe_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/table.hpp"
#include "launcher/page/page.hpp"

namespace gangway::probe {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t mostNodeRows = 32;

std::string withChange(const std::string& figure, double now, double before) {
  return before > 0 && now > 0 ? fmt::format("{} ({:+.0f}%)", figure, 100 * (now / before - 1)) : figure;
}

std::vector<std::string> rowOf(const ProbedNode& node, const ProbedNode& earlier) {
  std::vector<std::string> memory;
  memory.reserve(node.domains.size());
  for (const Domain& domain : node.domains) memory.push_back(fmt::format("{:.1f}", domain.memory));
  std::vector<std::string> row{
      node.name,
      withChange(fmt::format("{:.1f}", node.arithmetic()), node.arithmetic(), earlier.arithmetic()),
      withChange(join(memory, " + "), node.memoryBandwidth(), earlier.memoryBandwidth())};
  if (node.links.empty()) return row;
  const Link best = node.bestLink();
  const auto& [peer, worst] =
      *std::ranges::min_element(node.links, {}, [](const auto& to) { return to.second.bandwidth; });
  row.insert(row.end(),
             {formatLatency(best.latency),
              withChange(formatBandwidth(best.bandwidth), best.bandwidth, earlier.bestLink().bandwidth),
              fmt::format("{} to {}", formatBandwidth(worst.bandwidth), peer)});
  return row;
}

std::vector<std::string> medianRow(const std::vector<ProbedNode>& nodes) {
  const auto median = [&](const auto& figureOf) {
    std::vector<double> values;
    values.reserve(nodes.size());
    for (const ProbedNode& node : nodes) values.push_back(figureOf(node));
    return medianOf(std::move(values));
  };
  return {fmt::format("median of {}", nodes.size()),
          fmt::format("{:.1f}", median([](const ProbedNode& node) { return node.arithmetic(); })),
          fmt::format("{:.1f}", median([](const ProbedNode& node) { return node.memoryBandwidth(); })),
          formatLatency(median([](const ProbedNode& node) { return node.bestLink().latency; })),
          formatBandwidth(median([](const ProbedNode& node) { return node.bestLink().bandwidth; }))};
}

std::string tableText(const Rows& rows, const std::vector<ProbeFinding>& findings) {
  Table table(std::vector<Heading>(rows.front().begin(), rows.front().end()));
  for (std::size_t at = 1; at < rows.size(); ++at)
    table.add(std::vector<Cell>(rows[at].begin(), rows[at].end()));
  std::string text = table.text();
  if (!findings.empty()) text += "\n";
  for (const ProbeFinding& finding : findings) text += paint(Colour::yellow, "! " + finding.text) + "\n";
  return text;
}

std::vector<ProbedNode> nodesIn(const KeptResults& kept) {
  std::vector<ProbedNode> nodes;
  for (const auto& [name, node] : kept) nodes.push_back(node);
  std::ranges::sort(nodes, nodeNameLess, &ProbedNode::name);
  return nodes;
}

std::string keptHeadline(const std::vector<ProbedNode>& nodes) {
  const ProbedNode& latest = *std::ranges::max_element(nodes, {}, &ProbedNode::time);
  const Time oldest = std::ranges::min_element(nodes, {}, &ProbedNode::time)->time;
  return fmt::format("Probed at {} by {}{}", formatTime(latest.time), latest.user,
                     oldest < latest.time ? ", and some nodes as early as " + formatTime(oldest) : "");
}

}  // namespace

Rows nodeRows(const std::vector<ProbedNode>& nodes, const std::vector<ProbeFinding>& findings,
              const KeptResults& kept) {
  Rows rows{{"NODE", "GFLOP/S A CORE", "MEMORY GB/S", "LATENCY", "BEST LINK", "WORST LINK"}};
  std::set<std::string> named;
  for (const ProbeFinding& finding : findings) {
    if (finding.nodes.size() == 1) named.insert(finding.nodes.front());
  }
  if (nodes.size() > mostNodeRows) rows.push_back(medianRow(nodes));
  for (const ProbedNode& node : nodes) {
    if (nodes.size() > mostNodeRows && !named.contains(node.name)) continue;
    const auto earlier = kept.find(node.name);
    rows.push_back(rowOf(node, earlier != kept.end() ? earlier->second : ProbedNode()));
  }
  for (auto& row : rows) row.resize(rows.front().size(), "-");
  return rows;
}

std::string headlineOf(const Probe& probe) {
  std::int64_t ends = 0;
  for (const ProbedNode& node : probe.nodes) ends += std::ssize(node.links);
  return fmt::format("Job {} probed {}, and {} in {}", probe.job, counted(std::ssize(probe.nodes), "node"),
                     counted(ends / 2, "link"), counted(static_cast<std::int64_t>(probe.rounds), "round"));
}

std::string probeText(const Probe& probe) {
  const Diagnosis& diagnosis = probe.diagnosis;
  std::string text = paint(Colour::bold, headlineOf(probe)) + "\n\n" +
                     tableText(nodeRows(probe.nodes, diagnosis.findings, probe.kept), diagnosis.findings);
  if (diagnosis.findings.empty()) text += "\nNo node or link is slow against its like.\n";
  if (probe.pretend) text += "These pretend nodes are one machine, so the figures say little.\n";
  if (!diagnosis.switchTable.empty())
    text += "\nIn pool.toml, this would fit what was measured:\n\n" + printableLines(diagnosis.switchTable);
  return text;
}

nlohmann::json probeJson(const Probe& probe) {
  using nlohmann::json;
  const Diagnosis& diagnosis = probe.diagnosis;
  json shown{{"job", probe.job},
             {"rounds", probe.rounds},
             {"nodes", json::array()},
             {"findings", json::array()},
             {"groups", diagnosis.groups},
             {"switches", diagnosis.switchTable.empty() ? json() : json(diagnosis.switchTable)}};
  for (const ProbedNode& node : probe.nodes) {
    json& entry = shown["nodes"].emplace_back(toJson(node));
    const auto earlier = probe.kept.find(node.name);
    if (earlier == probe.kept.end()) continue;
    entry["earlier"] = toJson(earlier->second);
    entry["earlier"]["time"] = unixSeconds(earlier->second.time);
  }
  for (const ProbeFinding& finding : diagnosis.findings) shown["findings"].push_back(toJson(finding));
  return shown;
}

std::string keptText(const KeptResults& kept) {
  if (kept.empty()) return "";
  const std::vector<ProbedNode> nodes = nodesIn(kept);
  const std::vector<ProbeFinding> findings = findingsOf(kept);
  return "\n" + paint(Colour::bold, keptHeadline(nodes)) + "\n" +
         tableText(nodeRows(nodes, findings, {}), findings);
}

nlohmann::json keptJson(const KeptResults& kept) {
  nlohmann::json shown{{"nodes", nlohmann::json::array()}, {"findings", nlohmann::json::array()}};
  for (const ProbedNode& node : nodesIn(kept))
    shown["nodes"].emplace_back(toJson(node)).update({{"time", unixSeconds(node.time)}, {"user", node.user}});
  for (const ProbeFinding& finding : findingsOf(kept)) shown["findings"].push_back(toJson(finding));
  return shown;
}

std::string keptHtml(const KeptResults& kept) {
  if (kept.empty()) return "";
  const std::vector<ProbedNode> nodes = nodesIn(kept);
  const std::vector<ProbeFinding> findings = findingsOf(kept);
  const Rows rows = nodeRows(nodes, findings, {});
  std::string html = "<h2>" + escapeHtml(keptHeadline(nodes)) + "</h2>\n" +
                     htmlTable(rows.front(), {rows.begin() + 1, rows.end()});
  for (const ProbeFinding& finding : findings)
    html += "<p class=\"warn\">" + escapeHtml(finding.text) + "</p>\n";
  return html;
}

}  // namespace gangway::probe
