#include "launcher/probe/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/text/strings.hpp"

namespace gangway::probe {
namespace {

// What a figure must fall short by: against a few like nodes, and at the least against many that agree.
constexpr double shortfallAmongFew = 1.0 / 3;
constexpr double shortfallAmongMany = 0.15;
constexpr std::size_t manyNodes = 8;
// Against a node's own last probe, which may have been on a quieter day.
constexpr double nodeDrift = 0.6;
constexpr double linkDrift = 0.5;

// One figure of one NUMA domain, over like nodes.
struct Norm {
  double median = 0;
  double least = 0;
};

Norm normOf(const std::vector<const ProbedNode*>& like, std::size_t domain, double Domain::* figure) {
  std::vector<double> values;
  for (const ProbedNode* node : like) {
    if (domain < node->domains.size()) values.push_back(node->domains[domain].*figure);
  }
  const double median = medianOf(values);
  for (double& value : values) value = std::abs(value - median);
  const double scatter = values.size() >= manyNodes && median > 0 ? 8 * medianOf(values) / median : 1;
  return {median, median * (1 - std::clamp(scatter, shortfallAmongMany, shortfallAmongFew))};
}

struct DomainNorms {
  Norm arithmetic;
  Norm memory;
  Norm cpuShare;
};

std::vector<std::string> faultsOf(const ProbedNode& node, const std::vector<DomainNorms>& norms) {
  std::vector<std::string> faults;
  for (std::size_t at = 0; at < node.domains.size() && faults.size() < 3; ++at) {
    const Domain& domain = node.domains[at];
    const DomainNorms& norm = norms.at(at);
    const std::string where = node.domains.size() > 1 ? fmt::format(" in NUMA node {}", domain.numa) : "";
    if (domain.arithmetic < norm.arithmetic.least) {
      faults.push_back(fmt::format("its slowest core{} computes {:.1f} GFLOP/s, against {:.1f} on like nodes",
                                   where, domain.arithmetic, norm.arithmetic.median));
    }
    if (domain.memory < norm.memory.least) {
      faults.push_back(fmt::format("its memory{} moves {}, against {} on like nodes", where,
                                   formatBandwidth(domain.memory), formatBandwidth(norm.memory.median)));
    }
    // Only where the rest of the pool is quiet.
    if (domain.cpuShare < 0.6 && norm.cpuShare.median >= 0.95) {
      faults.push_back(
          fmt::format("a core{} was the probe's for only {:.0f}% of the time, so look for a stray "
                      "process or a CPU quota",
                      where, 100 * domain.cpuShare));
    }
  }
  return faults;
}

std::vector<ProbeFinding> findSlowNodes(const std::vector<ProbedNode>& nodes,
                                        const std::vector<ProbedNode>& others) {
  std::map<std::size_t, std::vector<const ProbedNode*>> ofKind;
  for (const auto* some : {&nodes, &others}) {
    for (const ProbedNode& node : *some) ofKind[node.kind].push_back(&node);
  }
  std::map<std::size_t, std::vector<DomainNorms>> norms;
  std::vector<ProbeFinding> findings;
  for (const ProbedNode& node : nodes) {
    const auto& like = ofKind[node.kind];
    for (auto& known = norms[node.kind]; known.size() < node.domains.size();) {
      const std::size_t at = known.size();
      known.push_back({normOf(like, at, &Domain::arithmetic), normOf(like, at, &Domain::memory),
                       normOf(like, at, &Domain::cpuShare)});
    }
    const std::vector<std::string> faults = faultsOf(node, norms[node.kind]);
    if (!faults.empty())
      findings.push_back({"slow_node", {node.name}, node.name + " is slow: " + join(faults, "; ")});
  }
  return findings;
}

// Links count only if all that both probes measured have fallen, since one alone may be its partner's fault.
std::optional<ProbeFinding> findDrift(const ProbedNode& node, const ProbedNode& earlier) {
  std::vector<std::string> changes;
  if (node.arithmetic() < nodeDrift * earlier.arithmetic())
    changes.push_back(
        fmt::format("arithmetic from {:.1f} to {:.1f} GFLOP/s", earlier.arithmetic(), node.arithmetic()));
  const auto compare = [&](const char* what, double before, double now) {
    changes.push_back(fmt::format("{} from {} to {}", what, formatBandwidth(before), formatBandwidth(now)));
  };
  if (node.memoryBandwidth() < nodeDrift * earlier.memoryBandwidth())
    compare("memory", earlier.memoryBandwidth(), node.memoryBandwidth());
  std::vector<double> before;
  std::vector<double> now;
  bool allFell = true;
  for (const auto& [peer, link] : node.links) {
    const auto same = earlier.links.find(peer);
    if (same == earlier.links.end()) continue;
    allFell = allFell && link.mostBandwidth < linkDrift * same->second.bandwidth;
    before.push_back(same->second.bandwidth);
    now.push_back(link.bandwidth);
  }
  if (allFell && !now.empty()) compare("links", medianOf(before), medianOf(now));
  if (changes.empty()) return std::nullopt;
  return ProbeFinding{
      "drift",
      {node.name},
      fmt::format("{} has slowed since {}: {}", node.name, formatTime(earlier.time), join(changes, ", "))};
}

}  // namespace

Diagnosis diagnose(const std::vector<ProbedNode>& nodes, const std::vector<ProbedNode>& others,
                   const KeptResults& kept) {
  Diagnosis diagnosis = diagnoseNetwork(nodes, others);
  std::vector<ProbeFinding>& findings = diagnosis.findings;
  const std::vector<ProbeFinding> slow = findSlowNodes(nodes, others);
  findings.insert(findings.begin(), slow.begin(), slow.end());
  std::vector<std::string> unreachable;
  for (const ProbeFinding& finding : findings) {
    if (finding.kind == "slow_network") unreachable.push_back(finding.nodes.front());
  }
  for (ProbedNode node : nodes) {
    const auto earlier = kept.find(node.name);
    if (earlier == kept.end()) continue;
    for (const std::string& name : unreachable) node.links.erase(name);
    if (auto drift = findDrift(node, earlier->second)) findings.push_back(*std::move(drift));
  }
  return diagnosis;
}

}  // namespace gangway::probe
