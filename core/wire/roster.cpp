#include "core/wire/roster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/attributes/job_record.hpp"
#include "core/model/cluster.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/wire/archive.hpp"

namespace gangway::wire {
namespace {

constexpr std::string_view decimalDigits = "0123456789";
constexpr std::size_t longestCounter = 9;
// Of one column of texts, once unpacked.
constexpr std::size_t mostColumnBytes = std::size_t{32} << 20;

// Texts that count up, as "n08.lan", "n09.lan" and "n10.lan" do. With a `width` of 0, they are all the same.
struct TextRun {
  std::string prefix;
  std::uint32_t first = 0;
  std::uint8_t width = 0;
  std::string suffix;
  std::uint32_t count = 1;

  std::string at(std::uint32_t index) const {
    return width == 0 ? prefix : fmt::format("{}{:0{}}{}", prefix, first + index, width, suffix);
  }
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & prefix & first & width & suffix & count;
  }
};

// `count` consecutive nodes, from `first` on, each of which has the next `each` ranks.
struct RankRun {
  std::uint32_t first = 0;
  std::uint32_t count = 1;
  std::uint32_t each = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & first & count & each;
  }
};

struct CpuRun {
  std::uint32_t cpus = 0;
  std::uint32_t count = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & cpus & count;
  }
};

struct PackedRoster {
  std::vector<TextRun> names;
  std::vector<TextRun> addresses;
  std::vector<TextRun> hosts;
  std::vector<RankRun> ranks;
  std::vector<CpuRun> cpus;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & names & addresses & hosts & ranks & cpus;
  }
};

// The run that begins with `text`, and counts in the number where `next` first differs from it.
std::optional<TextRun> countingFrom(const std::string& text, const std::string& next) {
  const auto differs = static_cast<std::size_t>(std::ranges::mismatch(text, next).in1 - text.begin());
  const std::size_t begin = differs == 0 ? 0 : text.find_last_not_of(decimalDigits, differs - 1) + 1;
  const std::size_t width = std::min(text.find_first_not_of(decimalDigits, begin), text.size()) - begin;
  if (width == 0 || width > longestCounter) return std::nullopt;
  return TextRun{text.substr(0, begin), static_cast<std::uint32_t>(*parseInteger(text.substr(begin, width))),
                 static_cast<std::uint8_t>(width), text.substr(begin + width)};
}

std::vector<TextRun> packColumn(const std::vector<Peer>& nodes, std::string Peer::* column) {
  std::vector<TextRun> runs;
  for (std::size_t at = 0; at < nodes.size(); at += runs.back().count) {
    TextRun& run = runs.emplace_back(TextRun{nodes[at].*column});
    if (at + 1 < nodes.size() && nodes[at + 1].*column != run.prefix) {
      if (auto counting = countingFrom(run.prefix, nodes[at + 1].*column)) run = *std::move(counting);
    }
    while (at + run.count < nodes.size() && nodes[at + run.count].*column == run.at(run.count)) ++run.count;
  }
  return runs;
}

std::vector<RankRun> packRanks(const std::vector<std::uint32_t>& nodeOfRank) {
  std::vector<RankRun> runs;
  for (auto rank = nodeOfRank.begin(); rank != nodeOfRank.end();) {
    const std::uint32_t node = *rank;
    const auto end = std::find_if(rank, nodeOfRank.end(), [node](auto other) { return other != node; });
    const auto each = static_cast<std::uint32_t>(end - std::exchange(rank, end));
    if (!runs.empty() && runs.back().each == each && runs.back().first + runs.back().count == node) {
      ++runs.back().count;
    } else {
      runs.push_back({node, 1, each});
    }
  }
  return runs;
}

void requireOfRoster(bool holds) {
  if (!holds) throw Error("the list of the gang's nodes is damaged");
}

void unpackColumn(const std::vector<TextRun>& runs, std::vector<Peer>& nodes, std::string Peer::* column) {
  std::size_t at = 0;
  std::size_t bytes = 0;
  for (const TextRun& run : runs) {
    requireOfRoster(run.count <= nodes.size() - at);
    bytes += run.count * (run.prefix.size() + run.width + run.suffix.size());
    requireOfRoster(bytes <= mostColumnBytes);
    for (std::uint32_t index = 0; index < run.count; ++index) nodes[at++].*column = run.at(index);
  }
  requireOfRoster(at == nodes.size());
}

void unpackCounts(const PackedRoster& packed, Gang& gang) {
  for (const CpuRun& run : packed.cpus) {
    requireOfRoster(run.count <= maxGangSlots - gang.cpusOfNode.size());
    gang.cpusOfNode.insert(gang.cpusOfNode.end(), run.count, run.cpus);
  }
  for (const RankRun& run : packed.ranks) {
    requireOfRoster(run.each > 0 && std::uint64_t{run.first} + run.count <= gang.cpusOfNode.size() &&
                    std::uint64_t{run.count} * run.each <= maxGangSlots - gang.nodeOfRank.size());
    for (std::uint32_t node = run.first; node < run.first + run.count; ++node)
      gang.nodeOfRank.insert(gang.nodeOfRank.end(), run.each, node);
  }
}

}  // namespace

std::string packRoster(const Gang& gang) {
  PackedRoster packed{packColumn(gang.nodes, &Peer::name), packColumn(gang.nodes, &Peer::address),
                      packColumn(gang.nodes, &Peer::host), packRanks(gang.nodeOfRank)};
  for (const std::uint32_t cpus : gang.cpusOfNode) {
    if (packed.cpus.empty() || packed.cpus.back().cpus != cpus) packed.cpus.push_back({cpus});
    ++packed.cpus.back().count;
  }
  return pack(packed);
}

void unpackRoster(Start& order) {
  Gang& gang = order.gang.value();
  const auto packed = unpack<PackedRoster>(gang.roster);
  gang.cpusOfNode.clear();
  gang.nodeOfRank.clear();
  unpackCounts(packed, gang);
  gang.nodes.resize(gang.cpusOfNode.size());
  unpackColumn(packed.names, gang.nodes, &Peer::name);
  unpackColumn(packed.addresses, gang.nodes, &Peer::address);
  unpackColumn(packed.hosts, gang.nodes, &Peer::host);
  requireOfRoster(!order.slots.empty());
  for (const Slot& slot : order.slots) {
    requireOfRoster(slot.rank < gang.nodeOfRank.size() && gang.nodeOfRank[slot.rank] == gang.self &&
                    gang.nodes[gang.self].name == slot.node);
  }
  for (Peer& peer : gang.nodes) {
    if (peer.address.starts_with(':')) peer.address.insert(0, gang.managerHost.value_or(""));
  }

  std::string hosts;
  for (const std::uint32_t node : gang.nodeOfRank) {
    hosts.append(hosts.empty() ? "" : ",").append(gang.nodes[node].name);
    requireOfRoster(hosts.size() <= mostColumnBytes);
  }
  const std::string text = classad::Value(std::move(hosts)).text();
  for (Part& part : order.parts) part.ad[attr::allRemoteHosts] = text;
}

}  // namespace gangway::wire
