#include "launcher/topology/html_report.hpp"

#include <fmt/format.h>

#include "core/survey/findings.hpp"
#include "core/text/node_list.hpp"
#include "launcher/page/page.hpp"
#include "launcher/topology/outline.hpp"

namespace gangway {
namespace {

constexpr std::string_view style = R"(
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; }
dt { color: var(--faint); } dd { margin: 0; }
.tree td { white-space: nowrap; } .tree tbody th { white-space: pre; font: 14px ui-monospace, monospace; }
.map, .cores, .packages { display: flex; flex-wrap: wrap; gap: 4px; }
.map i { width: 1.1rem; height: 1.1rem; border: 1px solid var(--line); border-radius: 3px;
  background: linear-gradient(to top, var(--accent) var(--used), var(--panel) var(--used)); }
.map .closed { border: 1px dashed var(--warn); }
.packages { gap: .75rem; margin-bottom: .75rem; }
fieldset { flex: 1 1 22rem; min-width: 0; border: 1px solid var(--line); border-radius: 6px; }
fieldset p { margin: .4rem 0 .2rem; color: var(--faint); font-size: .85rem; }
.cores span { min-width: 2.4rem; padding: .1rem .3rem; border-radius: 4px; background: var(--panel);
  text-align: center; font-size: .8rem; white-space: pre; }
.cores .held { background: var(--accent); color: var(--paper); }
)";

std::string factList(const std::vector<std::pair<std::string, std::string>>& facts) {
  std::string html = "<dl>";
  for (const auto& [label, words] : facts) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>", escapeHtml(label), escapeHtml(words));
  }
  return html + "</dl>\n";
}

std::string rowsTable(const TextRows& rows) {
  return htmlTable(rows.front(), {rows.begin() + 1, rows.end()});
}

std::string findingList(const std::vector<Finding>& findings) {
  std::string html;
  for (const auto& finding : findings) {
    html += fmt::format("<li><b class=\"warn\">{}</b>: {}</li>\n", escapeHtml(foldNodeList(finding.nodes)),
                        escapeHtml(finding.words));
  }
  return html.empty() ? "" : "<h2>Worth a look</h2>\n<ul>" + html + "</ul>\n";
}

std::string nodeMap(const Survey& survey) {
  std::string html =
      "<p class=\"faint\">One square for each node, filled as far as its CPUs are in use.</p>\n";
  html += "<div class=\"map\">";
  for (const auto& node : survey.nodes) {
    const auto used = 100 * node.used.cpus / node.cpus();
    html += fmt::format(R"(<i{} style="--used:{}%" title="{}: {} of {} CPUs free"></i>)",
                        node.open ? "" : " class=\"closed\"", used, escapeHtml(node.name), node.freeCpus,
                        node.cpus());
  }
  return html + "</div>\n";
}

std::string treeTable(const std::vector<TreeLine>& lines) {
  TextRows rows{{"Nodes", "Count", "Kind", "Each has", "Idle", "Free CPUs", "Free memory", "Free GPUs"}};
  for (const auto& [branch, names, kind, capacity] : lines) {
    const auto each = kind == nullptr ? ""
                                      : describeShape(*kind->hardware().topology) + ", " +
                                            formatSize(kind->hardware().memory);
    rows.push_back({branch + names, std::to_string(capacity.nodes), kind == nullptr ? "" : kind->label, each,
                    std::to_string(capacity.idleNodes),
                    fmt::format("{}/{}", capacity.freeCpus, capacity.cpus), formatSize(capacity.freeMemory),
                    capacity.gpus > 0 ? fmt::format("{}/{}", capacity.freeGpus, capacity.gpus) : ""});
  }
  return "<div class=\"tree\">" + rowsTable(rows) + "</div>\n";
}

std::string drawNode(const SurveyedNode& node) {
  const auto outline = outlineNode(node);
  const auto holders = node.cpuHolders();
  auto html = factList(outline.facts) + "<div class=\"packages\">\n";
  for (std::size_t package = 0; package < outline.packages.size(); ++package) {
    html += fmt::format("<fieldset><legend>Package {}</legend>", package);
    for (const auto& group : outline.packages[package]) {
      html += fmt::format("<p>{}</p><div class=\"cores\">", escapeHtml(group.title));
      for (const auto index : group.cpus) {
        const Cpu& cpu = node.topology().cpus[index];
        const HeldSlot* slot = holders[index];
        html += fmt::format("<span{} title=\"threads {}\">{}\n{}</span>",
                            slot != nullptr ? " class=\"held\"" : "", foldNumbers(cpu.threads), cpu.core,
                            slot != nullptr ? escapeHtml(holderLabel(node, *slot)) : "·");
      }
      html += "</div>";
    }
    html += "</fieldset>\n";
  }
  html += "</div>\n";
  return node.topology().gpus.empty() ? html : html + rowsTable(gpuRows(node));
}

}  // namespace

std::string poolPage(const Survey& survey, const std::string& more) {
  const auto kinds = sortIntoKinds(survey);
  auto body =
      fmt::format("<p>{}</p>\n{}{}{}<h2>Switches and nodes</h2>\n{}", escapeHtml(describeCapacity(survey)),
                  factList(describeRoom(findRoom(survey))), nodeMap(survey),
                  findingList(findOddities(survey, kinds)), treeTable(outlinePool(survey, kinds)));
  for (const auto& kind : kinds) {
    body += fmt::format("<h2>Kind {}, as in {}</h2>\n{}", kind.label, escapeHtml(kind.nodes.front()->name),
                        drawNode(*kind.nodes.front()));
  }
  return htmlPage("Pool topology", style, body + more);
}

std::string nodePage(const Survey& survey, const SurveyedNode& node, const std::string& more) {
  return htmlPage("Topology of " + node.name, style,
                  drawNode(node) + findingList(findingsAbout(survey, node.name)) + more);
}

std::string rankPage(const std::string& job, const std::string& summary,
                     const std::vector<RankPlace>& places) {
  return htmlPage("Ranks of job " + job, style,
                  "<p>" + escapeHtml(summary) + "</p>\n" + rowsTable(rankRows(places)));
}

}  // namespace gangway
