// The part of the diagnosis that concerns links. Fast links join the nodes into groups:
//
//   a node that is in no group      has a slow connection of its own, and its partners are innocent
//   a slow link within a group      is at fault by itself
//   slow links between groups       are the network's shape, which [switches] should describe
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/probe/diagnosis.hpp"

namespace gangway::probe {
namespace {

constexpr std::size_t mostSlowLinks = 20;

// By the best that it could be, so that a busy core is never taken for a slow link.
bool isNarrow(const Link& link, const Link& norm) {
  return link.mostBandwidth < norm.bandwidth / 2;
}

bool isSlow(const Link& link, const Link& norm) {
  return isNarrow(link, norm) || (norm.latency > 0 && link.leastLatency > 4 * norm.latency + 20);
}

std::string against(const Link& link, const Link& norm) {
  if (isNarrow(link, norm))
    return fmt::format("{}, against {}", formatBandwidth(link.bandwidth), formatBandwidth(norm.bandwidth));
  return fmt::format("a latency of {}, against {}", formatLatency(link.latency), formatLatency(norm.latency));
}

Link medianLink(const std::vector<Link>& links) {
  const auto median = [&](double Link::* figure) {
    std::vector<double> values;
    values.reserve(links.size());
    for (const Link& link : links) values.push_back(link.*figure);
    return medianOf(std::move(values));
  };
  return {median(&Link::latency), median(&Link::bandwidth), median(&Link::leastLatency),
          median(&Link::mostBandwidth)};
}

class Network {
 public:
  Network(const std::vector<ProbedNode>& nodes, const std::vector<ProbedNode>& others) : nodes_(nodes) {
    std::map<std::size_t, std::vector<Link>> best;
    for (const auto* some : {&nodes, &others}) {
      for (const ProbedNode& node : *some) {
        if (!node.links.empty()) best[node.kind].push_back(node.bestLink());
      }
    }
    for (const auto& [kind, links] : best) norms_[kind] = medianLink(links);
    for (const ProbedNode& node : nodes) byName_[node.name] = &node;
    for (const ProbedNode& node : nodes) gather(node);
  }

  Diagnosis diagnose() const {
    Diagnosis diagnosis;
    const std::vector<Link> crossings = linksBetweenGroups();
    const Link crossing = medianLink(crossings);
    for (const ProbedNode& node : nodes_) {
      // With few rounds, a healthy node may have met only nodes of other groups.
      const bool metAll = node.links.size() + 1 == nodes_.size();
      if (!isAlone(node) || (!crossings.empty() && !metAll && !isSlow(node.bestLink(), crossing))) continue;
      // Of two nodes alone, nothing says which is at fault.
      if (nodes_.size() == 2) break;
      diagnosis.findings.push_back(
          {"slow_network",
           {node.name},
           fmt::format(
               "{} has a slow connection: its best link of {} has {} for like nodes; look at its cable, "
               "its card and its port",
               node.name, node.links.size(), against(node.bestLink(), norms_.at(node.kind)))});
    }
    addSlowLinks(diagnosis.findings, crossing);
    if (!crossings.empty()) compareWithSwitches(diagnosis, crossing);
    return diagnosis;
  }

 private:
  // The lesser of the two kinds'.
  Link normOf(const ProbedNode& a, const ProbedNode& b) const {
    const Link& first = norms_.at(a.kind);
    const Link& second = norms_.at(b.kind);
    return {std::max(first.latency, second.latency), std::min(first.bandwidth, second.bandwidth)};
  }

  void gather(const ProbedNode& first) {
    if (!groupOf_.try_emplace(first.name, groups_.size()).second) return;
    std::vector<std::string> group{first.name};
    for (std::size_t next = 0; next < group.size(); ++next) {
      const ProbedNode& node = *byName_.at(group[next]);
      for (const auto& [peer, link] : node.links) {
        if (!isSlow(link, normOf(node, *byName_.at(peer))) &&
            groupOf_.try_emplace(peer, groups_.size()).second)
          group.push_back(peer);
      }
    }
    std::ranges::sort(group, nodeNameLess);
    groups_.push_back(std::move(group));
  }

  bool isAlone(const ProbedNode& node) const {
    return !node.links.empty() && groups_[groupOf_.at(node.name)].size() == 1;
  }

  template <class Visit>
  void forEachLink(const Visit& visit) const {
    for (const ProbedNode& node : nodes_) {
      for (const auto& [name, link] : node.links) {
        const ProbedNode& peer = *byName_.at(name);
        if (nodeNameLess(node.name, name) && (nodes_.size() == 2 || (!isAlone(node) && !isAlone(peer))))
          visit(node, peer, link);
      }
    }
  }

  bool crosses(const ProbedNode& a, const ProbedNode& b) const {
    return nodes_.size() > 2 && groupOf_.at(a.name) != groupOf_.at(b.name);
  }

  std::vector<Link> linksBetweenGroups() const {
    std::vector<Link> links;
    forEachLink([&](const ProbedNode& a, const ProbedNode& b, const Link& link) {
      if (crosses(a, b)) links.push_back(link);
    });
    return links;
  }

  // Pairs share a link between switches, by chance more of them in one round than in another. So a link that
  // crosses one is compared with others that do, and must be far slower.
  void addSlowLinks(std::vector<ProbeFinding>& findings, const Link& crossing) const {
    std::vector<Link> configured;
    forEachLink([&](const ProbedNode& a, const ProbedNode& b, const Link& link) {
      if (a.switchName != b.switchName) configured.push_back(link);
    });
    const Link betweenSwitches = medianLink(configured);
    std::size_t count = 0;
    forEachLink([&](const ProbedNode& a, const ProbedNode& b, const Link& link) {
      Link norm = normOf(a, b);
      Link bar = norm;
      if (crosses(a, b) || a.switchName != b.switchName) {
        norm = crosses(a, b) ? crossing : betweenSwitches;
        bar = {2 * norm.latency, norm.bandwidth / 4};
      }
      if (!isSlow(link, normOf(a, b)) || !isSlow(link, bar) || ++count > mostSlowLinks) return;
      findings.push_back({"slow_link",
                          {a.name, b.name},
                          fmt::format("the link between {} and {} is slow: it has {} for like links", a.name,
                                      b.name, against(link, norm))});
    });
  }

  // A switch may hold nodes of only one group. Several in one group are no fault: their uplinks are wide.
  void compareWithSwitches(Diagnosis& diagnosis, const Link& crossing) const {
    std::map<std::string, std::set<std::size_t>> groupsOnSwitch;
    std::vector<std::string> all;
    std::vector<std::string> folded;
    std::vector<std::string> names;
    std::string table;
    for (const std::vector<std::string>& group : groups_) {
      if (group.size() == 1) continue;
      diagnosis.groups.push_back(group);
      for (const std::string& name : group)
        groupsOnSwitch[byName_.at(name)->switchName].insert(folded.size());
      all.insert(all.end(), group.begin(), group.end());
      folded.push_back(foldNodeList(group));
      names.push_back(fmt::format("\"group{}\"", folded.size()));
      table += fmt::format("[switches.group{}]\nnodes = \"{}\"\n\n", folded.size(), folded.back());
    }
    const auto divided =
        std::ranges::find_if(groupsOnSwitch, [](const auto& on) { return on.second.size() > 1; });
    if (divided == groupsOnSwitch.end()) return;
    diagnosis.switchTable = table + fmt::format("[switches.top]\nswitches = [{}]\n", join(names, ", "));
    const std::size_t count = folded.size();
    if (count > 4) folded = {folded[0], folded[1], folded[2], "others"};
    diagnosis.findings.push_back(
        {"switches", all,
         fmt::format(
             "the nodes form {} groups ({}), and links between them have {} within one; but [switches] {}",
             count, join(folded, " and "), against(crossing, norms_.at(byName_.at(all.front())->kind)),
             divided->first.empty() ? "does not tell them apart"
                                    : "has nodes of several on the switch " + divided->first)});
  }

  const std::vector<ProbedNode>& nodes_;
  std::map<std::string, const ProbedNode*> byName_;
  // By kind of hardware: the median of the nodes' best links.
  std::map<std::size_t, Link> norms_;
  std::vector<std::vector<std::string>> groups_;
  std::map<std::string, std::size_t> groupOf_;
};

}  // namespace

Diagnosis diagnoseNetwork(const std::vector<ProbedNode>& nodes, const std::vector<ProbedNode>& others) {
  return Network(nodes, others).diagnose();
}

}  // namespace gangway::probe
