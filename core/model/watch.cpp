#include "core/model/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

namespace gangway {
namespace {

constexpr std::array findingNames{"hung",         "lone_copies", "oversubscribed",
                                  "unused_nodes", "unused_gpus", "tcp"};

template <class Item>
void keepFirst(std::vector<Item>& items, std::size_t most) {
  if (items.size() > most) items.resize(most);
}

void cutToLine(std::string& text, std::size_t mostBytes) {
  if (text.size() > mostBytes) {
    // Not within a character of UTF-8.
    while (mostBytes > 0 && (static_cast<unsigned char>(text[mostBytes]) & 0xC0) == 0x80) --mostBytes;
    text.resize(mostBytes);
  }
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
}

}  // namespace

const char* nameOf(GangFinding::Kind kind) {
  return findingNames.at(static_cast<std::size_t>(kind));
}

WatchReport withinLimits(WatchReport report) {
  constexpr std::size_t mostRanks = 1024;
  std::erase_if(report.findings, [](const GangFinding& finding) {
    return static_cast<std::size_t>(finding.kind) >= findingNames.size();
  });
  keepFirst(report.findings, findingNames.size());
  for (GangFinding& finding : report.findings) {
    keepFirst(finding.ranks, mostRanks);
    cutToLine(finding.text, 900);
  }
  keepFirst(report.stacks, 16);
  for (StackGroup& group : report.stacks) {
    keepFirst(group.ranks, mostRanks);
    keepFirst(group.frames, 12);
    for (std::string& frame : group.frames) cutToLine(frame, 120);
  }
  report.samplesInMpi = std::min(report.samplesInMpi, report.samples);
  return report;
}

std::vector<StackGroup> mergeStacks(const std::vector<StackGroup>& groups) {
  std::map<std::vector<std::string>, std::vector<std::uint32_t>> ranksAt;
  for (const StackGroup& group : groups) {
    if (group.ranks.empty()) continue;
    auto& ranks = ranksAt[group.frames];
    ranks.insert(ranks.end(), group.ranks.begin(), group.ranks.end());
  }
  std::vector<StackGroup> merged;
  for (auto& [frames, ranks] : ranksAt) {
    std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    merged.push_back({std::move(ranks), frames});
  }
  std::ranges::sort(merged, [](const StackGroup& a, const StackGroup& b) {
    return a.ranks.size() != b.ranks.size() ? a.ranks.size() > b.ranks.size() : a.ranks < b.ranks;
  });
  return merged;
}

std::string foldRanks(const std::vector<std::uint32_t>& ranks, std::size_t mostPieces) {
  std::string text;
  for (std::size_t first = 0, pieces = 0; first < ranks.size(); ++pieces) {
    if (pieces == mostPieces) return text + ",…";
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", pieces > 0 ? "," : "", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

}  // namespace gangway
