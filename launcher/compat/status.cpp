// condor_status. Each node is one partitionable slot.
#include <fmt/core.h>

#include <map>

#include "core/classad/unparse.hpp"
#include "core/os/system.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;

void printSlots(const std::vector<Ad>& nodes) {
  constexpr std::string_view layout = "{:34} {:10} {:8} {:9} {:8} {:>6} {:>6} {:>12}";
  printLine(fmt::format(layout, "Name", "OpSys", "Arch", "State", "Activity", "LoadAv", "Mem", "ActvtyTime") +
            "\n");
  for (const Ad& node : nodes) {
    const std::int64_t since = countOf(node, "EnteredCurrentActivity");
    printLine(printable(fmt::format(
        layout, textOf(node, "Name"), textOf(node, "OpSys"), textOf(node, "Arch"), textOf(node, "State"),
        textOf(node, "Activity"),
        node.find("LoadAvg") != nullptr ? fmt::format("{:.3f}", node.get("LoadAvg").number().value_or(0))
                                        : "-",
        countOf(node, "Memory"), since > 0 ? spanText(unixSeconds(currentTime()) - since) : "-")));
  }
  printLine();
}

void printMachines(const std::vector<Ad>& nodes) {
  constexpr std::string_view layout = "{:24} {:14} {:>5} {:>5} {:>8} {:>6} {:>8} {}";
  const auto gibibytes = [](const Ad& node, std::string_view attribute) {
    return fmt::format("{:.2f}", static_cast<double>(countOf(node, attribute)) / 1024);
  };
  printLine(fmt::format(layout, "Machine", "Platform", "Cpus", "Gpus", "TotalGb", "FreCpu", "FreeGb", "ST") +
            "\n");
  for (const Ad& node : nodes) {
    printLine(printable(
        fmt::format(layout, textOf(node, "Machine"), textOf(node, "Arch") + "/" + textOf(node, "OpSys"),
                    countOf(node, "TotalCpus"), countOf(node, "TotalGPUs"), gibibytes(node, "TotalMemory"),
                    countOf(node, "Cpus"), gibibytes(node, "Memory"), textOf(node, "State"))));
  }
  printLine();
}

void printTotals(const std::vector<Ad>& nodes) {
  using Counts = std::map<std::string, int>;
  std::map<std::string, Counts> platforms;
  Counts total;
  for (const Ad& node : nodes) {
    for (Counts* counts : {&total, &platforms[textOf(node, "Arch") + "/" + textOf(node, "OpSys")]}) {
      ++(*counts)["Total"];
      ++(*counts)[textOf(node, "State")];
    }
  }
  const auto printRow = [](const std::string& label, Counts& counts) {
    printLine(
        printable(fmt::format("{:>14} {:5} {:5} {:7} {:9} {:7} {:10} {:6} {:8} {:6}", label, counts["Total"],
                              0, counts["Claimed"], counts["Unclaimed"], 0, 0, counts["Drained"], 0, 0)));
  };
  printLine("               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle\n");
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
  void (*table)(const std::vector<Ad>&) = printSlots;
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
      table = nullptr;
    } else if (flags.flag("compact", 3)) {
      table = printMachines;
    } else if (!flags.flag("startd", 4) && !flags.flag("wide", 1) && !printer.takeFlag(flags)) {
      flags.other();
    }
  }
  constraints.push_back(combined(names, "||"));
  constraints.push_back(fmt::format("State {} \"Absent\"", absent ? "=?=" : "=!="));
  std::vector<Ad> nodes;
  if (file) {
    forEachAdInFile(*file, combined(constraints, "&&"), limit,
                    [&](const Ad& node) { nodes.push_back(node); });
  } else {
    nodes = listNodes(Client(), combined(constraints, "&&"));
  }
  if (limit && *limit < std::ssize(nodes)) nodes.resize(static_cast<std::size_t>(*limit));
  if (printer.chosen()) {
    for (const Ad& node : nodes) printer.add(node);
    printer.finish();
  } else if (!nodes.empty()) {
    if (table != nullptr) table(nodes);
    printTotals(nodes);
  }
  return 0;
}

}  // namespace gangway::compat
