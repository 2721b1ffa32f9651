// sinfo: the queues and their nodes. Nodes share a line if they agree in every field that is shown.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/attributes/node.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/sbatch/site.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/format.hpp"
#include "launcher/slurm/jobs.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

constexpr Flag sinfoFlags[] = {
    {"all", Takes::nothing, 'a'},        {"clusters", Takes::value, 'M'},
    {"exact", Takes::nothing, 'e'},      {"format", Takes::value, 'o'},
    {"Format", Takes::value, 'O'},       {"help", Takes::nothing},
    {"local", Takes::nothing},           {"list-reasons", Takes::nothing, 'R'},
    {"long", Takes::nothing, 'l'},       {"noconvert", Takes::nothing},
    {"Node", Takes::nothing, 'N'},       {"nodes", Takes::value, 'n'},
    {"noheader", Takes::nothing, 'h'},   {"partition", Takes::value, 'p'},
    {"responding", Takes::nothing, 'r'}, {"sort", Takes::value, 'S'},
    {"states", Takes::value, 't'},       {"summarize", Takes::nothing, 's'},
    {"version", Takes::nothing, 'V'},
};

struct NodeState {
  std::string name;
  std::string code;
  bool inService = false;
};

NodeState nodeStateOf(const classad::Ad& node) {
  const std::string status = node_attr::status.of(node);
  if (status == "Absent") return {"down*", "down*"};
  if (status == "Draining") return {"draining", "drng"};
  if (status == "Drained" || status == "Unhealthy") return {"drained", "drain"};
  if (node_attr::numJobs.of(node) == 0) return {"idle", "idle", true};
  return node_attr::cpus.of(node) > 0 ? NodeState{"mixed", "mix", true}
                                      : NodeState{"allocated", "alloc", true};
}

// One line.
struct Nodes {
  const Partition* partition;
  std::vector<const classad::Ad*> all;

  const classad::Ad& first() const { return *all.front(); }
  std::string count(attr::Integer attribute) const { return std::to_string(attribute.of(first())); }
};

std::string namesOfNodes(const Nodes& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.all.size());
  for (const classad::Ad* node : nodes.all) names.push_back(node_attr::machine.of(*node));
  return foldNodeList(std::move(names));
}

struct Tally {
  std::int64_t allocated = 0;
  std::int64_t idle = 0;
  std::int64_t other = 0;

  std::string text() const {
    return fmt::format("{}/{}/{}/{}", allocated, idle, other, allocated + idle + other);
  }
};

Tally tallyOfNodes(const Nodes& nodes) {
  Tally tally;
  for (const classad::Ad* node : nodes.all)
    ++(node_attr::numJobs.of(*node) > 0 ? tally.allocated
       : nodeStateOf(*node).inService   ? tally.idle
                                        : tally.other);
  return tally;
}

std::string tallyOfCpus(const Nodes& nodes) {
  Tally tally;
  for (const classad::Ad* node : nodes.all) {
    const std::int64_t free =
        node_attr::numJobs.of(*node) > 0 ? node_attr::cpus.of(*node) : node_attr::totalCpus.of(*node);
    tally.allocated += node_attr::totalCpus.of(*node) - free;
    (nodeStateOf(*node).inService ? tally.idle : tally.other) += free;
  }
  return tally.text();
}

std::string whyOutOfService(const Nodes& nodes) {
  if (nodeStateOf(nodes.first()).inService) return "none";
  return orElse(
      orElse(node_attr::unhealthyReason.of(nodes.first()), node_attr::drainReason.of(nodes.first()).c_str()),
      nodeStateOf(nodes.first()).code == "down*" ? "Not responding" : "none");
}

std::int64_t socketsOf(const Nodes& nodes) {
  return std::max<std::int64_t>(node_attr::numPackages.of(nodes.first()), 1);
}

std::int64_t coresOfSocket(const Nodes& nodes) {
  return node_attr::totalCpus.of(nodes.first()) / socketsOf(nodes);
}

// These sum up a line's nodes, and so do not set nodes apart.
constexpr std::string_view summingLetters = "ACDFN";

constexpr Field<Nodes> sinfoFields[] = {
    {{'a', "Available", "AVAIL"}, [](const Nodes&) { return std::string("up"); }},
    {{'A', "NodeAI", "NODES(A/I)"},
     [](const Nodes& nodes) {
       return fmt::format("{}/{}", tallyOfNodes(nodes).allocated, tallyOfNodes(nodes).idle);
     }},
    {{'c', "CPUs", "CPUS"}, [](const Nodes& nodes) { return nodes.count(node_attr::totalCpus); }},
    {{'C', "CPUsState", "CPUS(A/I/O/T)"}, tallyOfCpus},
    {{'d', "Disk", "TMP_DISK"},
     [](const Nodes& nodes) { return std::to_string(node_attr::totalDisk.of(nodes.first()) / 1024); }},
    {{'D', "Nodes", "NODES"}, [](const Nodes& nodes) { return std::to_string(nodes.all.size()); }},
    {{'e', "FreeMem", "FREE_MEM"}, [](const Nodes& nodes) { return nodes.count(node_attr::memory); }},
    {{'E', "Reason", "REASON"}, whyOutOfService},
    {{'f', "Features", "AVAIL_FEATURES"},
     [](const Nodes& nodes) { return orElse(textOf(nodes.first(), featuresAttribute)); }},
    {{'F', "NodeAIOT", "NODES(A/I/O/T)"}, [](const Nodes& nodes) { return tallyOfNodes(nodes).text(); }},
    {{'g', "Groups", "GROUPS"},
     [](const Nodes& nodes) { return orElse(join(nodes.partition->groups, ","), "all"); }},
    {{'G', "Gres", "GRES"},
     [](const Nodes& nodes) {
       return orElse(node_attr::totalGpus.of(nodes.first()) > 0 ? "gpu:" + nodes.count(node_attr::totalGpus)
                                                                : "");
     }},
    {{'l', "Time", "TIMELIMIT"},
     [](const Nodes& nodes) {
       return nodes.partition->maxSeconds ? clockText(*nodes.partition->maxSeconds, false) : "infinite";
     }},
    {{'L', "DefaultTime", "DEFAULTTIME"},
     [](const Nodes& nodes) {
       return nodes.partition->defaultSeconds ? clockText(*nodes.partition->defaultSeconds, false) : "n/a";
     }},
    {{'m', "Memory", "MEMORY"}, [](const Nodes& nodes) { return nodes.count(node_attr::totalMemory); }},
    {{'n', "NodeHost", "HOSTNAMES"}, [](const Nodes& nodes) { return node_attr::machine.of(nodes.first()); }},
    {{'N', "NodeList", "NODELIST"}, namesOfNodes},
    {{'p', "PriorityTier", "PRIO_TIER"},
     [](const Nodes& nodes) { return std::to_string(nodes.partition->priority + 1); }},
    {{'P', "Partition", "PARTITION"},
     [](const Nodes& nodes) { return nodes.partition->name + (nodes.partition->isDefault ? "*" : ""); }},
    {{'R', "PartitionName", "PARTITION"}, [](const Nodes& nodes) { return nodes.partition->name; }},
    {{'t', "StateCompact", "STATE"}, [](const Nodes& nodes) { return nodeStateOf(nodes.first()).code; }},
    {{'T', "StateLong", "STATE"}, [](const Nodes& nodes) { return nodeStateOf(nodes.first()).name; }},
    {{'X', "Sockets", "SOCKETS"}, [](const Nodes& nodes) { return std::to_string(socketsOf(nodes)); }},
    {{'Y', "Cores", "CORES"}, [](const Nodes& nodes) { return std::to_string(coresOfSocket(nodes)); }},
    {{'z', "SocketCoreThread", "S:C:T"},
     [](const Nodes& nodes) { return fmt::format("{}:{}:1", socketsOf(nodes), coresOfSocket(nodes)); }},
};

Option sinfoFormat(const Options& options) {
  if (const Option* given = options.lastOf({"format", "Format"})) return *given;
  if (options.has("list-reasons")) return {"format", "%20E %N"};
  if (options.has("summarize")) return {"format", "%#P %.5a %.10l %.16F %N"};
  if (options.has("Node"))
    return {"format",
            options.has("long") ? "%#9N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.8f %20E" : "%#9N %.6D %.#P %6t"};
  return {"format",
          options.has("long") ? "%#P %.5a %.10l %.10g %.6D %.11T %N" : "%#P %.5a %.10l %.6D %.6t %N"};
}

bool isWanted(const classad::Ad& node, const Options& options, const std::vector<std::string>& names) {
  const NodeState state = nodeStateOf(node);
  const auto isIn = [&](const std::string& given) {
    const std::string word = lowerCase(given);
    return word == "all" || state.name.starts_with(word) || state.code.starts_with(word);
  };
  return (names.empty() || std::ranges::count(names, node_attr::machine.of(node)) > 0) &&
         (!options.has("states") || std::ranges::any_of(options.list("states"), isIn)) &&
         !(options.has("list-reasons") && state.inService) &&
         !(options.has("responding") && state.code == "down*");
}

std::vector<Nodes> linesOf(const std::vector<Partition>& partitions, const Site& site, const Format& format,
                           const Options& options) {
  const std::vector<std::string> names = expandNodeList(options.text("nodes").value_or(""));
  const std::vector<std::string> wanted = options.list("partition");
  std::vector<Nodes> lines;
  std::map<std::string, std::size_t> lineOfKey;
  for (const Partition& partition : partitions) {
    if (!wanted.empty() && std::ranges::count(wanted, partition.name) == 0) continue;
    const std::set<std::string> members(partition.nodes.begin(), partition.nodes.end());
    for (const classad::Ad& node : site.nodes()) {
      if (!members.contains(node_attr::machine.of(node)) || !isWanted(node, options, names)) continue;
      std::string key = options.has("Node") ? partition.name + "\n" + node_attr::machine.of(node) : "";
      for (const std::size_t field : format.fields()) {
        if (summingLetters.find(sinfoFields[field].name.letter) == std::string_view::npos)
          key += "\n" + sinfoFields[field].text({&partition, {&node}});
      }
      const auto [entry, isNew] = lineOfKey.emplace(key, lines.size());
      if (isNew) lines.push_back({&partition});
      lines[entry->second].all.push_back(&node);
    }
  }
  // A node is in a line once, though it may be in several of its partitions.
  for (Nodes& line : lines) {
    std::ranges::sort(line.all);
    line.all.erase(std::unique(line.all.begin(), line.all.end()), line.all.end());
  }
  return lines;
}

}  // namespace

int sinfo(const Words& words) {
  const Parsed parsed = parseCommand(words, sinfoFlags, Order::any, "[OPTION]...");
  const Options& options = parsed.options;
  if (!parsed.arguments.empty())
    throw UsageError(fmt::format("unrecognized option: {}; to name nodes, use -n", parsed.arguments.front()));
  const auto names = namesOf<Nodes>(sinfoFields);
  Format format(sinfoFormat(options), names);
  const auto keys = sortKeysOf(
      options.has("sort") ? *options.find("sort") : Option{"sort", options.has("Node") ? "N" : ""}, names);

  const Client client;
  const Site site(client);
  std::vector<Partition> partitions = site.partitions();
  if (partitions.empty()) {
    partitions.push_back({.name = onlyPartition, .isDefault = true});
    for (const classad::Ad& node : site.nodes())
      partitions.back().nodes.push_back(node_attr::machine.of(node));
  }
  std::vector<Nodes> lines = linesOf(partitions, site, format, options);
  const auto fieldsOf = [](const Nodes& line) {
    return [&line](std::size_t field) { return sinfoFields[field].text(line); };
  };
  std::ranges::stable_sort(
      lines, [&](const Nodes& a, const Nodes& b) { return comesBefore(keys, fieldsOf(a), fieldsOf(b)); });
  format.fit([](std::size_t) { return std::string(); });
  for (const Nodes& line : lines) format.fit(fieldsOf(line));
  if (!options.has("noheader")) {
    if (options.has("long")) printLine(dateLine());
    printLine(format.header());
  }
  for (const Nodes& line : lines) printLine(format.line(fieldsOf(line)));
  return 0;
}

}  // namespace gangway::slurm
