#include "launcher/probe/measurements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text/error.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway::probe {

using nlohmann::json;

double ProbedNode::arithmetic() const {
  return domains.empty() ? 0 : std::ranges::min(domains, {}, &Domain::arithmetic).arithmetic;
}

double ProbedNode::memoryBandwidth() const {
  double sum = 0;
  for (const Domain& domain : domains) sum += domain.memory;
  return sum;
}

Link ProbedNode::bestLink() const {
  if (links.empty()) return {};
  Link best = links.begin()->second;
  for (const auto& [peer, link] : links) {
    best = {std::min(best.latency, link.latency), std::max(best.bandwidth, link.bandwidth),
            std::min(best.leastLatency, link.leastLatency), std::max(best.mostBandwidth, link.mostBandwidth)};
  }
  return best;
}

void readOutput(std::string_view output, std::vector<ProbedNode>& nodes) {
  // MPI libraries print notes of their own among the lines.
  for (const std::string& line : split(output, "\r\n")) {
    std::istringstream words(line);
    std::string what;
    std::size_t node = 0;
    std::size_t peer = 0;
    Domain domain;
    Link link;
    if (!(words >> what >> node) || node >= nodes.size()) continue;
    if (what == "domain" &&
        words >> domain.numa >> domain.cores >> domain.arithmetic >> domain.memory >> domain.cpuShare)
      nodes[node].domains.push_back(domain);
    if (what == "link" &&
        words >> peer >> link.latency >> link.bandwidth >> link.leastLatency >> link.mostBandwidth &&
        peer < nodes.size())
      nodes[node].links[nodes[peer].name] = nodes[peer].links[nodes[node].name] = link;
  }
  for (const ProbedNode& node : nodes) {
    if (node.domains.empty()) throw Error("the probe's output has no figures for " + node.name);
  }
}

json toJson(const ProbedNode& node) {
  json shown{{"name", node.name}, {"domains", json::array()}, {"links", json::array()}};
  for (const Domain& domain : node.domains) {
    shown["domains"].push_back({{"numa_node", domain.numa},
                                {"cores", domain.cores},
                                {"arithmetic", domain.arithmetic},
                                {"memory_bandwidth", domain.memory},
                                {"cpu_share", domain.cpuShare}});
  }
  for (const auto& [peer, link] : node.links)
    shown["links"].push_back({{"peer", peer}, {"latency", link.latency}, {"bandwidth", link.bandwidth}});
  return shown;
}

json toJson(const ProbeFinding& finding) {
  return {{"kind", finding.kind}, {"nodes", finding.nodes}, {"text", finding.text}};
}

KeptResults keptFromJson(const json& answer) {
  KeptResults kept;
  for (const json& entry : answer.at("nodes")) {
    ProbedNode node{.name = entry.at("name"),
                    .time = Time(std::chrono::seconds(entry.at("time").get<std::int64_t>())),
                    .user = entry.at("user")};
    for (const json& domain : entry.at("domains")) {
      node.domains.push_back({domain.at("numa_node"), domain.at("cores"), domain.at("arithmetic"),
                              domain.at("memory_bandwidth"), domain.at("cpu_share")});
    }
    for (const json& link : entry.at("links")) {
      const double latency = link.at("latency");
      const double bandwidth = link.at("bandwidth");
      node.links[link.at("peer")] = {latency, bandwidth, latency, bandwidth};
    }
    for (const json& finding : entry.at("findings"))
      node.findings.push_back({finding.at("kind"), {node.name}, finding.at("text")});
    kept.emplace(entry.at("name"), std::move(node));
  }
  return kept;
}

std::vector<ProbeFinding> findingsOf(const KeptResults& kept) {
  std::map<std::string, ProbeFinding> byText;
  for (const auto& [name, node] : kept) {
    for (const ProbeFinding& finding : node.findings)
      byText.try_emplace(finding.text, ProbeFinding{finding.kind, {}, finding.text})
          .first->second.nodes.push_back(name);
  }
  std::vector<ProbeFinding> findings;
  for (auto& [text, finding] : byText) {
    std::ranges::sort(finding.nodes, nodeNameLess);
    findings.push_back(std::move(finding));
  }
  return findings;
}

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

std::string formatBandwidth(double gigabytes) {
  const double figure = gigabytes >= 1 ? gigabytes : 1000 * gigabytes;
  return fmt::format("{:.{}f} {}", figure, figure >= 100 ? 0 : 1, gigabytes >= 1 ? "GB/s" : "MB/s");
}

std::string formatLatency(double microseconds) {
  return microseconds >= 1000 ? fmt::format("{:.1f} ms", microseconds / 1000)
                              : fmt::format("{:.1f} µs", microseconds);
}

}  // namespace gangway::probe
