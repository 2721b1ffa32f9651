#include "launcher/topology/text_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/survey/findings.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/table.hpp"
#include "launcher/topology/outline.hpp"

namespace gangway {
namespace {

// What is cut short here is whole in --json and --html.
constexpr std::size_t widestNames = 36;
constexpr std::size_t mostFindings = 20;

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (std::size_t done = 0; done < times; ++done) text += piece;
  return text;
}

std::string padding(std::string_view text, std::size_t width) {
  return repeated(" ", width - std::min(width, displayWidth(text)));
}

std::string labelled(const std::vector<std::pair<std::string, std::string>>& facts) {
  std::size_t width = 0;
  for (const auto& [label, words] : facts) width = std::max(width, label.size());
  std::string text;
  for (const auto& [label, words] : facts) {
    text += paint(Colour::bold, label) + padding(label, width + 2) + printable(words) + "\n";
  }
  return text;
}

std::string tableText(const TextRows& rows) {
  Table table({rows.front().begin(), rows.front().end()});
  for (std::size_t row = 1; row < rows.size(); ++row) table.add({rows[row].begin(), rows[row].end()});
  return table.text();
}

std::string treeText(const std::vector<TreeLine>& lines) {
  const bool gpus = std::ranges::any_of(lines, [](const TreeLine& line) { return line.capacity.gpus > 0; });
  std::vector<Heading> headings{"NODES", {"COUNT", Align::right}, "KIND"};
  for (const char* words : {"PKGS", "NUMA", "CORES", "THREADS", "MEMORY", "IDLE", "FREE CPUS", "FREE MEM"}) {
    headings.emplace_back(words, Align::right);
  }
  if (gpus) headings.emplace_back("FREE GPUS", Align::right);
  Table table(std::move(headings));
  for (const auto& [branch, names, kind, capacity] : lines) {
    std::vector<Cell> row{branch + shortened(printable(names), widestNames), std::to_string(capacity.nodes)};
    if (kind != nullptr) {
      const Topology& each = *kind->hardware().topology;
      row.insert(row.end(), {{kind->label, Colour::cyan},
                             std::to_string(each.packages),
                             std::to_string(each.numaNodes.size()),
                             std::to_string(each.cores),
                             std::to_string(each.threads),
                             formatSize(kind->hardware().memory)});
    } else {
      row.insert(row.end(), 6, "");
    }
    row.insert(row.end(), {std::to_string(capacity.idleNodes),
                           {fmt::format("{}/{}", capacity.freeCpus, capacity.cpus),
                            capacity.freeCpus > 0 ? Colour::green : Colour::plain},
                           formatSize(capacity.freeMemory)});
    if (capacity.gpus > 0) row.emplace_back(fmt::format("{}/{}", capacity.freeGpus, capacity.gpus));
    table.add(std::move(row));
  }
  return table.text();
}

std::string kindsText(const std::vector<NodeKind>& kinds) {
  std::string text;
  for (const auto& kind : kinds) {
    const Topology& topology = *kind.hardware().topology;
    std::vector<std::string> lines{
        topology.cpuModel, describeCaches(topology),
        join(split(describeGpus(topology) + "\n" + describeNetwork(topology), "\n"), ", ")};
    std::erase(lines, "");
    if (lines.empty()) lines.push_back(describeShape(topology) + ", " + formatSize(kind.hardware().memory));
    for (auto& line : lines) line = printable(line);
    text += fmt::format("{} {}  {}\n", paint(Colour::bold, "Kind"), paint(Colour::cyan, kind.label),
                        join(lines, "\n" + repeated(" ", 7 + kind.label.size())));
  }
  return text;
}

std::string findingsText(const std::vector<Finding>& findings) {
  std::string text = findings.empty() ? "" : "\n";
  for (std::size_t index = 0; index < std::min(findings.size(), mostFindings); ++index) {
    const auto names = shortened(printable(foldNodeList(findings[index].nodes)), widestNames);
    text +=
        fmt::format("{} {}\n", paint(Colour::yellow, "! " + names + ":"), printable(findings[index].words));
  }
  if (findings.size() > mostFindings) {
    text += fmt::format("  and {} more, which --json and --html list\n", findings.size() - mostFindings);
  }
  return text;
}

// Draws each package as a box, with the core's number, its threads and its job above each other.
class NodeDrawing {
 public:
  NodeDrawing(const SurveyedNode& node, const NodeOutline& outline, std::size_t columns)
      : node_(node), holders_(node.cpuHolders()) {
    for (std::uint32_t cpu = 0; cpu < holders_.size(); ++cpu) {
      for (const auto& line : column(cpu)) cell_ = std::max(cell_, displayWidth(line.text) + 1);
    }
    const std::size_t most = std::max(columns, 4 + labelWidth + cell_) - 4;
    perRow_ = (most - labelWidth) / cell_;
    for (const auto& groups : outline.packages) {
      for (const auto& group : groups) {
        const auto cells = labelWidth + cell_ * evenRow(group.cpus.size());
        inner_ = std::max({inner_, std::min(displayWidth(printable(group.title)), most), cells});
      }
    }
  }

  std::string package(std::size_t index, const std::vector<CpuGroup>& groups) const {
    const auto title = fmt::format(" Package {} ", index);
    auto text = "┌─" + paint(Colour::bold, title) + repeated("─", inner_ + 1 - title.size()) + "┐\n";
    for (const auto& group : groups) {
      const auto words = shortened(printable(group.title), inner_);
      text += "│ " + paint(Colour::cyan, words) + padding(words, inner_) + " │\n";
      const auto row = evenRow(group.cpus.size());
      for (std::size_t first = 0; first < group.cpus.size(); first += row) {
        text += cpuRow(std::span(group.cpus).subspan(first, std::min(row, group.cpus.size() - first)));
      }
    }
    return text + "└" + repeated("─", inner_ + 2) + "┘\n";
  }

 private:
  static constexpr std::size_t labelWidth = 9;

  // So that 20 cores make two rows of 10, not one of 18 and one of 2.
  std::size_t evenRow(std::size_t cpus) const {
    const auto rows = (cpus + perRow_ - 1) / perRow_;
    return (cpus + rows - 1) / rows;
  }

  std::array<Cell, 3> column(std::uint32_t index) const {
    static constexpr std::array shades{Colour::green, Colour::yellow, Colour::blue, Colour::magenta,
                                       Colour::red};
    const Cpu& cpu = node_.topology().cpus[index];
    const HeldSlot* slot = holders_[index];
    Cell job{"·", Colour::dim};
    if (slot != nullptr)
      job = {holderLabel(node_, *slot), shades[std::hash<std::string>{}(slot->job) % shades.size()]};
    return {Cell{std::to_string(cpu.core)}, Cell{foldNumbers(cpu.threads), Colour::dim}, job};
  }

  std::string cpuRow(std::span<const std::uint32_t> cpus) const {
    std::array<std::string, 3> lines{"  core   ", "  threads", "  job    "};
    for (const auto cpu : cpus) {
      const auto cells = column(cpu);
      for (std::size_t line = 0; line < lines.size(); ++line) {
        lines[line] += padding(cells[line].text, cell_) + paint(cells[line].colour, cells[line].text);
      }
    }
    std::string text;
    for (const auto& line : lines) {
      text += "│ " + line + repeated(" ", inner_ - labelWidth - cell_ * cpus.size()) + " │\n";
    }
    return text;
  }

  const SurveyedNode& node_;
  std::vector<const HeldSlot*> holders_;
  std::size_t cell_ = 4;
  std::size_t perRow_ = 1;
  std::size_t inner_ = 16;
};

}  // namespace

std::string poolText(const Survey& survey) {
  if (survey.nodes.empty()) return "The pool has no nodes.\n";
  const auto kinds = sortIntoKinds(survey);
  return fmt::format("{}\n\n{}\n{}{}\n{}", paint(Colour::bold, describeCapacity(survey)),
                     treeText(outlinePool(survey, kinds)), kindsText(kinds),
                     findingsText(findOddities(survey, kinds)), labelled(describeRoom(findRoom(survey))));
}

std::string nodeText(const Survey& survey, const SurveyedNode& node, std::size_t columns) {
  auto outline = outlineNode(node);
  outline.facts.insert(outline.facts.begin(), {"Node", node.name});
  auto text = labelled(outline.facts);
  text += findingsText(findingsAbout(survey, node.name)) + "\n";
  const NodeDrawing drawing(node, outline, columns);
  for (std::size_t index = 0; index < outline.packages.size(); ++index) {
    text += drawing.package(index, outline.packages[index]);
  }
  if (!node.topology().gpus.empty()) text += "\n" + tableText(gpuRows(node));
  return text;
}

std::string rankText(const std::vector<RankPlace>& places) {
  return tableText(rankRows(places));
}

}  // namespace gangway
