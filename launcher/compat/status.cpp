// condor_status. Each node is one partitionable slot.
#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>

#include "core/attributes/node.hpp"
#include "core/classad/unparse.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/columns.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;

// A figure that the node does not have still takes one field.
std::string figureText(std::optional<double> figure, int decimals, const char* missing) {
  return figure ? fmt::format("{:.{}f}", *figure, decimals) : missing;
}

std::optional<double> figureOf(const Ad& node, const char* expression) {
  return node.evaluate(classad::Expr::parse(expression)).number();
}

std::string platformOf(const Ad& node) {
  return node_attr::arch.of(node) + "/" + node_attr::opSys.of(node);
}

// "x64/Debian12"
std::string shortPlatformOf(const Ad& node) {
  const std::string architecture = node_attr::arch.of(node);
  return (architecture == "X86_64" ? "x64" : architecture) + "/" +
         node.get(node_attr::opSysAndVer).string().value_or(node_attr::opSys.of(node));
}

void printNodeTable(std::vector<Column> columns, const std::vector<Row>& rows) {
  const Columns table(std::move(columns), rows);
  table.printHeadings();
  printLine();
  for (const Row& row : rows) table.printRow(row);
}

void printSlots(const std::vector<Ad>& nodes) {
  std::vector<Row> rows;
  for (const Ad& node : nodes) {
    const std::int64_t since = countOf(node, "EnteredCurrentActivity");
    const std::int64_t now = node.get("MyCurrentTime").integer().value_or(unixSeconds(currentTime()));
    rows.push_back({node_attr::name.of(node), node_attr::opSys.of(node), node_attr::arch.of(node),
                    node_attr::state.of(node), node_attr::activity.of(node),
                    figureText(figureOf(node, "CondorLoadAvg ?: LoadAvg"), 3, "-"),
                    std::to_string(node_attr::memory.of(node)), since > 0 ? spanText(now - since) : "-"});
  }
  constexpr Align right = Align::right;
  printNodeTable({{"Name", 34},
                  {"OpSys", 10},
                  {"Arch", 8},
                  {"State"},
                  {"Activity"},
                  {"LoadAv", 0, right},
                  {"Mem", 4, right},
                  {"  ActvtyTime", 0, right, true}},
                 rows);
}

void printMachines(const std::vector<Ad>& nodes) {
  std::vector<Row> rows;
  for (const Ad& node : nodes) {
    const auto figure = [&](const char* expression, int decimals, const char* missing = "_") {
      return figureText(figureOf(node, expression), decimals, missing);
    };
    rows.push_back(
        {node_attr::machine.of(node), shortPlatformOf(node), figure("NumDynamicSlots ?: NumJobs", 0) + " ",
         figure("TotalSlotCpus", 0), figure("TotalSlotGPUs ?: TotalGPUs", 0),
         figure("TotalSlotMemory / 1024.0", 2), figure("Cpus", 0), figure("Memory / 1024.0", 2),
         figure("real(TotalLoadAvg) / TotalCpus", 2),
         node_attr::state.of(node).substr(0, 1) + lowerCase(node_attr::activity.of(node).substr(0, 1)),
         figure("RecentJobStarts / 20.0", 2), figure("max(ChildMemory) / 1024.0", 2, "*        ")});
  }
  std::vector<Column> columns{{"Machine", 12}, {"Platform"}};
  for (const char* heading :
       {"Slots", "Cpus", "Gpus", " TotalGb", "FreCpu", " FreeGb ", "CpuLoad", "ST", "Jobs/Min", "MaxSlotGb"})
    columns.push_back({heading, 0, Align::right});
  printNodeTable(std::move(columns), rows);
}

void printTotals(const std::vector<Ad>& nodes, std::string (*labelOf)(const Ad&)) {
  using Counts = std::map<std::string, int>;
  std::map<std::string, Counts> platforms;
  Counts total;
  for (const Ad& node : nodes) {
    for (Counts* counts : {&total, &platforms[labelOf(node)]}) {
      ++(*counts)["Total"];
      ++(*counts)[node_attr::state.of(node)];
    }
  }
  const auto printRow = [](const std::string& label, Counts& counts) {
    printLine(
        printable(fmt::format("{:>14} {:5} {:5} {:7} {:9} {:7} {:10} {:6} {:8} {:6}", label, counts["Total"],
                              0, counts["Claimed"], counts["Unclaimed"], 0, 0, counts["Drained"], 0, 0)));
  };
  printLine("\n               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle\n");
  for (auto& [platform, counts] : platforms) printRow(platform, counts);
  printLine();
  printRow("Total", total);
}

}  // namespace

int status(Flags& flags) {
  AdPrinter printer;
  std::vector<std::string> names;
  std::vector<std::string> constraints;
  std::optional<std::string> file;
  std::optional<std::int64_t> limit;
  bool absent = false;
  bool onlyTotals = false;
  bool compact = false;
  while (!flags.done()) {
    if (!flags.atFlag()) {
      names.push_back(fmt::format("Machine == {0} || Name == {0}", classad::stringLiteral(flags.value())));
    } else if (flags.flag("constraint", 3)) {
      constraints.push_back(flags.expression());
    } else if (flags.flag("available", 2)) {
      constraints.emplace_back("Cpus > 0 && State != \"Drained\"");
    } else if (flags.flag("run", 1) || flags.flag("claimed", 2)) {
      constraints.emplace_back("State == \"Claimed\"");
    } else if (flags.flag("absent", 2)) {
      absent = true;
    } else if (flags.flag("ads", 2)) {
      file = flags.value();
    } else if (flags.flag("limit", 2)) {
      limit = flags.count();
    } else if (flags.flag("totals", 1)) {
      onlyTotals = true;
    } else if (flags.flag("compact", 3)) {
      compact = true;
    } else if (!flags.flag("startd", 4) && !flags.flag("wide", 1) && !printer.takeFlag(flags)) {
      flags.other();
    }
  }
  constraints.push_back(combined(names, "||"));
  constraints.push_back(fmt::format("State {} \"Absent\"", absent ? "=?=" : "=!="));
  const std::string constraint = combined(constraints, "&&");
  const std::vector<Ad> nodes = file ? selected(adsInFile(*file), constraint, limit)
                                     : selected(listNodes(Client(), constraint), "true", limit);
  if (printer.chosen()) {
    for (const Ad& node : nodes) printer.add(node);
    printer.finish();
  } else if (!nodes.empty()) {
    if (!onlyTotals) (compact ? printMachines : printSlots)(nodes);
    printTotals(nodes, compact && !onlyTotals ? shortPlatformOf : platformOf);
  }
  return 0;
}

}  // namespace gangway::compat
