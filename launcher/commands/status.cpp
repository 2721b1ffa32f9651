// gangway status: the nodes, and what is free on each.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "core/attributes/node.hpp"
#include "core/survey/node_use.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/watch.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

// In a larger pool, nodes whose rows would read alike share one.
constexpr std::size_t mostNodeRows = 32;

Colour colourOf(const std::string& state) {
  if (state == "Absent" || state == "Unhealthy") return Colour::red;
  if (state == "Draining" || state == "Drained") return Colour::yellow;
  return state == "Unclaimed" ? Colour::plain : Colour::green;
}

// One line for each value of the attribute, after the nodes that have it.
std::string linesOf(const std::vector<classad::Ad>& nodes, std::string_view attribute) {
  std::map<std::string, std::vector<std::string>> names;
  for (const classad::Ad& node : nodes) {
    if (node.find(attribute) != nullptr)
      names[textOf(node, attribute)].push_back(textOf(node, node_attr::machine));
  }
  std::string lines;
  for (const auto& [text, machines] : names)
    lines += printable(fmt::format("{}: {}", foldNodeList(machines), text)) + "\n";
  return lines;
}

std::string notesOn(const std::vector<classad::Ad>& nodes) {
  std::string notes;
  if (const std::string lines = linesOf(nodes, node_attr::unhealthyReason); !lines.empty())
    notes +=
        "\nUnhealthy, and taking no jobs until a health check passes or \"gangway resume\" is run:\n" + lines;
  if (const std::string lines = linesOf(nodes, node_attr::drainReason); !lines.empty())
    notes += "\nDrained or due to be; \"gangway drain\" lists the times:\n" + lines;
  if (const std::string lines = linesOf(nodes, node_attr::reservedFor); !lines.empty())
    notes += "\nReserved now; \"gangway reserve\" lists for whom:\n" + lines;
  if (const std::string lines = linesOf(nodes, node_attr::isolationNote); !lines.empty())
    notes += "\nNot fully isolated:\n" + lines;
  if (const std::string lines = linesOf(nodes, node_attr::unusableGpus); !lines.empty())
    notes += "\nGPUs that are not offered:\n" + lines;
  return notes;
}

std::vector<std::string> factsOf(const classad::Ad& node) {
  return {textOf(node, node_attr::status),
          fmt::format("{} / {}", countOf(node, node_attr::cpus), countOf(node, node_attr::totalCpus)),
          fmt::format("{} / {}", formatSize({countOf(node, node_attr::memory)}),
                      formatSize({countOf(node, node_attr::totalMemory)})),
          countOf(node, node_attr::totalGpus) > 0
              ? fmt::format("{} / {}", countOf(node, node_attr::gpus), countOf(node, node_attr::totalGpus))
              : "-"};
}

std::string totalsOf(const std::vector<classad::Ad>& nodes) {
  std::int64_t absent = 0;
  std::int64_t cpus = 0;
  std::int64_t busy = 0;
  for (const classad::Ad& node : nodes) {
    absent += textOf(node, node_attr::state) == "Absent" ? 1 : 0;
    cpus += countOf(node, node_attr::totalCpus);
    busy += usedOn(node).cpus;
  }
  return fmt::format("{}{}; {} of {} in use.\n", counted(std::ssize(nodes), "node"),
                     absent > 0 ? fmt::format(", {} absent", absent) : "", busy, counted(cpus, "CPU"));
}

std::string report(const std::vector<classad::Ad>& nodes) {
  if (nodes.empty()) return "No nodes match.\n";
  struct Row {
    std::vector<std::string> names;
    std::vector<std::string> facts;
  };
  std::vector<Row> rows;
  for (const classad::Ad& node : nodes) {
    std::vector<std::string> facts = factsOf(node);
    const auto alike = nodes.size() > mostNodeRows ? std::ranges::find(rows, facts, &Row::facts) : rows.end();
    (alike != rows.end() ? *alike : rows.emplace_back(Row{{}, std::move(facts)}))
        .names.push_back(textOf(node, node_attr::machine));
  }
  Table table({"NODE",
               "STATE",
               {"CPUS FREE", Align::right},
               {"MEMORY FREE", Align::right},
               {"GPUS FREE", Align::right}});
  for (const auto& [names, facts] : rows) {
    table.add({shortened(printable(foldNodeList(names)), 40),
               {facts[0], colourOf(facts[0])},
               facts[1],
               facts[2],
               facts[3]});
  }
  return table.text() + "\n" + totalsOf(nodes) + notesOn(nodes);
}

std::vector<classad::Ad> namedNodes(const Client& client, const std::vector<std::string>& names,
                                    const std::optional<std::string>& constraint) {
  std::vector<classad::Ad> nodes = listNodes(client, constraint);
  if (names.empty()) return nodes;
  std::set<std::string> known;
  for (const classad::Ad& node : constraint ? listNodes(client) : nodes)
    known.insert(textOf(node, node_attr::machine));
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    throw Error(fmt::format("there is no node \"{}\"; {}", name,
                            looksLikeJobId(name) ? "for a job, run \"gangway q " + name + "\""
                                                 : "\"gangway status\" lists them"));
  }
  const std::set<std::string> wanted(names.begin(), names.end());
  std::erase_if(nodes,
                [&](const classad::Ad& node) { return !wanted.contains(textOf(node, node_attr::machine)); });
  return nodes;
}

}  // namespace

int status(CommandLine& line) {
  std::vector<std::string> lists;
  std::optional<std::string> constraint;
  bool watch = false;
  bool json = false;
  line.argument("NODE", lists, "only these nodes, such as node01 or node[01-04]");
  line.option("--constraint", "EXPR", constraint, "only nodes for which this ClassAd expression is true");
  line.flag("-w,--watch", watch, "keep the table up to date until Ctrl-C");
  line.json(json);
  line.example("gangway status --constraint 'Cpus >= 8 && Memory > 16000'", "nodes with that much free");
  line.example("gangway status node01 --json", "all that requirements can refer to");
  line.parse();
  if (constraint) checkExpression("--constraint", *constraint);
  if (watch && json) throw UsageError("--watch draws a table, and --json prints once; give one of them");

  const Client client;
  const std::vector<std::string> names = expandNodeList(join(lists, ","));
  const auto nodes = [&] { return namedNodes(client, names, constraint); };
  if (json) {
    printAdsAsJson(nodes());
  } else if (watch) {
    watchScreen([&] { return report(nodes()); });
  } else {
    const std::vector<classad::Ad> found = nodes();
    print(found.empty() && !constraint
              ? "The pool has no nodes yet; \"gangway pool join\" on a host adds it.\n"
              : report(found));
  }
  return 0;
}

}  // namespace gangway::verbs
