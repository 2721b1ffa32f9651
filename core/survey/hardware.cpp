#include "core/survey/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string tally(const std::map<std::string, int>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [what, count] : counts) parts.push_back(fmt::format("{} × {}", count, what));
  return join(parts, ", ");
}

std::string cacheSize(std::uint64_t bytes) {
  constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
  if (bytes % mebibyte == 0 && bytes > 0) return formatSize({static_cast<std::int64_t>(bytes / mebibyte)});
  if (bytes < mebibyte) return fmt::format("{} KiB", bytes / 1024);
  return fmt::format("{:.4g} MiB", static_cast<double>(bytes) / mebibyte);
}

bool likeMemory(MiB a, MiB b) {
  return std::abs(a.count - b.count) * 50 <= std::max(a.count, b.count);
}

void compareCount(std::vector<Difference>& found, std::string_view things, std::size_t actual,
                  std::size_t expected) {
  if (actual == expected) return;
  const bool lack = actual < expected;
  found.push_back(
      {fmt::format("{} {} ({}, not {})", lack ? "fewer" : "more", things, actual, expected), lack});
}

void compareWords(std::vector<Difference>& found, std::string_view what, const std::string& actual,
                  const std::string& expected) {
  if (actual == expected) return;
  found.push_back({fmt::format("{} ({}, not {})", what, actual.empty() ? "unknown" : actual,
                               expected.empty() ? "unknown" : expected)});
}

void compareProcessors(std::vector<Difference>& found, const Topology& actual, const Topology& expected) {
  compareWords(found, "another processor", actual.cpuModel, expected.cpuModel);
  compareCount(found, "packages", actual.packages, expected.packages);
  compareCount(found, "NUMA nodes", actual.numaNodes.size(), expected.numaNodes.size());
  compareCount(found, "cores", actual.cores, expected.cores);
  const bool smt = actual.threads > actual.cores;
  if (smt != (expected.threads > expected.cores)) {
    found.push_back({smt ? "SMT on" : "SMT off", !smt});
  } else if (actual.cores == expected.cores) {
    compareCount(found, "threads", actual.threads, expected.threads);
  }
  // These two follow from any of the above.
  if (found.empty()) compareCount(found, "CPUs", actual.cpus.size(), expected.cpus.size());
  if (found.empty() && actual.caches != expected.caches) {
    compareWords(found, "other caches", describeCaches(actual), describeCaches(expected));
  }
}

void compareDevices(std::vector<Difference>& found, const Topology& actual, const Topology& expected) {
  compareCount(found, "GPUs", actual.gpus.size(), expected.gpus.size());
  if (actual.gpus.size() == expected.gpus.size()) {
    compareWords(found, "other GPUs", describeGpus(actual), describeGpus(expected));
  }
  compareCount(found, "network cards", actual.networkCards.size(), expected.networkCards.size());
  if (actual.networkCards.size() == expected.networkCards.size()) {
    compareWords(found, "other network cards", describeNetwork(actual), describeNetwork(expected));
  }
}

std::string letters(std::size_t index) {
  const auto last = static_cast<char>('A' + index % 26);
  return index < 26 ? std::string(1, last) : letters(index / 26 - 1) + last;
}

}  // namespace

std::string describeShape(const Topology& topology) {
  return join({counted(topology.packages, "package"), counted(std::ssize(topology.numaNodes), "NUMA node"),
               counted(topology.cores, "core"), counted(topology.threads, "thread")},
              ", ");
}

std::string describeCaches(const Topology& topology) {
  std::vector<std::string> parts;
  parts.reserve(topology.caches.size());
  for (const auto& set : topology.caches) {
    parts.push_back(fmt::format("{} {} × {}", set.level, set.count, cacheSize(set.bytes)));
  }
  return join(parts, ", ");
}

std::string describeGpus(const Topology& topology) {
  std::map<std::string, int> counts;
  for (const auto& gpu : topology.gpus) ++counts[gpu.model.empty() ? "GPU" : gpu.model];
  return tally(counts);
}

std::string describeNetwork(const Topology& topology) {
  std::map<std::string, int> counts;
  for (const auto& card : topology.networkCards) ++counts[card.kind];
  return tally(counts);
}

std::vector<Difference> differences(const Hardware& actual, const Hardware& expected) {
  std::vector<Difference> found;
  if (actual.topology != expected.topology) {
    compareProcessors(found, *actual.topology, *expected.topology);
    compareDevices(found, *actual.topology, *expected.topology);
  }
  if (!likeMemory(actual.memory, expected.memory)) {
    const bool lack = actual.memory < expected.memory;
    found.push_back({fmt::format("{} memory ({}, not {})", lack ? "less" : "more", formatSize(actual.memory),
                                 formatSize(expected.memory)),
                     lack});
  }
  return found;
}

std::vector<NodeKind> sortIntoKinds(const std::vector<const SurveyedNode*>& nodes) {
  std::vector<NodeKind> kinds;
  std::map<std::pair<const Topology*, MiB>, std::size_t> sorted;
  for (const SurveyedNode* node : nodes) {
    const auto [entry, isNew] = sorted.try_emplace({&node->topology(), node->hardware.memory});
    if (isNew) {
      const auto like = std::ranges::find_if(kinds, [&](const NodeKind& kind) {
        return likeMemory(node->hardware.memory, kind.hardware().memory) &&
               differences(node->hardware, kind.hardware()).empty();
      });
      entry->second = static_cast<std::size_t>(like - kinds.begin());
      if (like == kinds.end()) kinds.emplace_back();
    }
    kinds[entry->second].nodes.push_back(node);
  }
  std::ranges::stable_sort(kinds, std::greater{}, [](const NodeKind& kind) { return kind.nodes.size(); });
  for (std::size_t index = 0; index < kinds.size(); ++index) kinds[index].label = letters(index);
  return kinds;
}

std::vector<NodeKind> sortIntoKinds(const Survey& survey) {
  std::vector<const SurveyedNode*> nodes;
  nodes.reserve(survey.nodes.size());
  for (const auto& node : survey.nodes) nodes.push_back(&node);
  return sortIntoKinds(nodes);
}

std::vector<std::string> namesOf(const std::vector<const SurveyedNode*>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const SurveyedNode* node : nodes) names.push_back(node->name);
  return names;
}

}  // namespace gangway
