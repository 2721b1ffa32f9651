#include "core/inspection/judging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/inspection/groups.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway::inspection {
namespace {

using FindingKind = GangFinding::Kind;

// They also wait for the job shells, and for a slow file system.
bool startsOrEndsMpi(const Place& place) {
  return place.frames.front().starts_with("MPI_Init") || place.frames.front() == "MPI_Finalize";
}

bool isCrowded(double demand, std::uint32_t busyThreads, std::uint32_t cores) {
  return cores > 0 && busyThreads > cores && demand > 1.25 * cores + 0.25;
}

std::vector<std::uint32_t> ranksOn(const std::vector<std::string>& nodes,
                                   const std::vector<RankView>& ranks) {
  const std::set<std::string> names(nodes.begin(), nodes.end());
  std::vector<std::uint32_t> numbers;
  for (const RankView& rank : ranks) {
    if (names.contains(rank.node)) numbers.push_back(rank.rank);
  }
  return numbers;
}

// Ranks of a script's mpirun are numbered within it, so the copies are counted, and their numbers may repeat.
std::optional<GangFinding> findLoneCopies(const std::vector<NodeView>& nodes) {
  std::map<std::uint64_t, std::vector<const RankView*>> copies;
  for (const NodeView& node : nodes) {
    if (node.connected) return std::nullopt;
    for (const RankView& rank : node.ranks) {
      if (rank.loneCommand != 0) copies[rank.loneCommand].push_back(&rank);
    }
  }
  for (const auto& [command, alike] : copies) {
    if (alike.size() < 2) continue;
    std::vector<std::uint32_t> ranks;
    ranks.reserve(alike.size());
    for (const RankView* rank : alike) ranks.push_back(rank->rank);
    return loneCopies(std::move(ranks), alike.front()->program);
  }
  return std::nullopt;
}

std::optional<GangFinding> findCrowding(const std::vector<NodeView>& nodes,
                                        const std::vector<RankView>& ranks) {
  constexpr const char* remedy =
      "; ask for more cores for each rank, or start fewer threads (OMP_NUM_THREADS)";
  std::vector<const RankView*> crowded;
  std::vector<std::uint32_t> numbers;
  for (const RankView& rank : ranks) {
    if (!isCrowded(rank.demand, rank.busyThreads, rank.coreCount)) continue;
    crowded.push_back(&rank);
    numbers.push_back(rank.rank);
  }
  std::vector<std::string> names;
  const NodeView* first = nullptr;
  for (const NodeView& node : nodes) {
    if (!isCrowded(node.demand, node.busyThreads, node.cores)) continue;
    names.push_back(node.name);
    if (first == nullptr) first = &node;
  }
  if (first != nullptr) {
    return GangFinding{
        FindingKind::oversubscribed, numbers.empty() ? ranksOn(names, ranks) : numbers,
        fmt::format("the job has more busy threads than cores on {}: {} on the {} that it holds "
                    "of {}{}",
                    foldNodeList(names), counted(first->busyThreads, "thread"), counted(first->cores, "core"),
                    first->name, remedy)};
  }
  if (crowded.empty()) return std::nullopt;
  return GangFinding{FindingKind::oversubscribed, numbers,
                     fmt::format("there are more busy threads than cores in {}: {} on {}{}",
                                 nameRanks(crowded), counted(crowded.front()->busyThreads, "thread"),
                                 counted(crowded.front()->coreCount, "core"), remedy)};
}

// A rank that waits in MPI uses its node, however little CPU it takes.
std::optional<GangFinding> findUnusedNodes(const std::vector<NodeView>& nodes,
                                           const std::vector<RankView>& ranks, Duration age) {
  Duration most{};
  for (const NodeView& node : nodes) most = std::max(most, node.cpuTime);
  if (most < age / 10) return std::nullopt;
  std::vector<std::string> unused;
  for (const NodeView& node : nodes) {
    const bool joined = node.connected || std::ranges::any_of(node.ranks, &RankView::mpi);
    const bool usesGpus = node.unusedGpus < node.gpus;
    if (!joined && !usesGpus && node.cpuTime < std::min(age / 100, most / 20)) unused.push_back(node.name);
  }
  if (unused.empty()) return std::nullopt;
  return GangFinding{
      FindingKind::unusedNodes, ranksOn(unused, ranks),
      fmt::format("the job has not used {} of its {} in its first {}: {}; ask for fewer nodes, or start the "
                  "program on all of them with \"gangway run\" or mpirun",
                  unused.size(), counted(std::ssize(nodes), "node"), formatDuration(age),
                  foldNodeList(unused))};
}

std::optional<GangFinding> findUnusedGpus(const std::vector<NodeView>& nodes,
                                          const std::vector<RankView>& ranks, Duration age) {
  std::int64_t held = 0;
  std::int64_t unused = 0;
  std::vector<std::string> names;
  for (const NodeView& node : nodes) {
    held += node.gpus;
    unused += node.unusedGpus;
    if (node.unusedGpus > 0) names.push_back(node.name);
  }
  if (unused == 0) return std::nullopt;
  return GangFinding{
      FindingKind::unusedGpus, ranksOn(names, ranks),
      fmt::format("the job has not opened {} of its {} in its first {}, on {}; ask for fewer, or "
                  "see that the program was built for GPUs",
                  unused, counted(held, "GPU"), formatDuration(age), foldNodeList(names))};
}

// Libraries set themselves up over TCP even where they use a fabric, so a little does not count.
std::optional<GangFinding> findTcp(const std::vector<NodeView>& nodes, const std::vector<RankView>& ranks) {
  if (!std::ranges::all_of(nodes, &NodeView::hasFabric)) return std::nullopt;
  std::map<std::string, const NodeView*> nodeAt;
  for (const NodeView& node : nodes) {
    for (const std::string& address : node.addresses) nodeAt[address] = &node;
  }
  std::int64_t bytes = 0;
  std::vector<std::string> names;
  for (const NodeView& node : nodes) {
    for (const auto& [address, count] : node.tcpBytes) {
      if (!nodeAt.contains(address) || std::ranges::count(node.addresses, address) > 0) continue;
      bytes += count;
      names.push_back(node.name);
    }
  }
  const bool opened = std::ranges::any_of(nodes, &NodeView::usesFabric);
  if (bytes < (std::int64_t{1} << (opened ? 30 : 20))) return std::nullopt;
  return GangFinding{
      FindingKind::tcp, ranksOn(names, ranks),
      fmt::format(
          "MPI has sent {} between nodes over TCP, although all have a fabric; use an MPI library that "
          "is built for it, and see that no OMPI_MCA_btl, UCX_TLS or FI_PROVIDER rules it out",
          formatSize(MiB{bytes >> 20}))};
}

}  // namespace

Duration stillnessOf(const std::vector<NodeView>& nodes) {
  if (std::ranges::none_of(nodes, &NodeView::waits)) return {};
  return std::ranges::min(nodes, {}, &NodeView::still).still;
}

std::optional<GangFinding> findHang(const std::vector<NodeView>& nodes, Duration still,
                                    bool longEnoughForAny) {
  const std::vector<RankView> ranks = ranksOfStep(nodes);
  bool deadlock = false;
  bool waiting = false;
  std::vector<std::uint32_t> outside;
  for (const RankView& rank : ranks) {
    const Activity activity = rank.place.activity;
    if (rank.place.frames.empty() || activity == Activity::computing || activity == Activity::sleeping)
      return std::nullopt;
    if (activity != Activity::waitingInMpi && !longEnoughForAny) return std::nullopt;
    const bool inMpi = activity == Activity::waitingInMpi || activity == Activity::pollingMpi;
    if (!inMpi) outside.push_back(rank.rank);
    waiting = waiting || inMpi;
    deadlock = deadlock || !startsOrEndsMpi(rank.place);
  }
  if (!waiting || (!deadlock && !longEnoughForAny)) return std::nullopt;

  // The ranks to look at: those that the rest wait for, or else those that are not where most are.
  const std::vector<PlaceGroup> groups = groupByPlace(ranks);
  const bool tie = groups.size() == 1 || groups[0].ranks.size() == groups[1].ranks.size();
  if (outside.empty()) {
    for (std::size_t at = tie ? 0 : 1; at < groups.size(); ++at)
      outside.insert(outside.end(), groups[at].ranks.begin(), groups[at].ranks.end());
    std::ranges::sort(outside);
  }
  return GangFinding{
      FindingKind::hung, std::move(outside),
      fmt::format("the gang has hung, and no rank has moved for {}: {}",
                  formatDuration(std::chrono::floor<std::chrono::seconds>(still)), summarizeGroups(groups))};
}

GangFinding loneCopies(std::vector<std::uint32_t> ranks, const std::string& program) {
  const std::size_t copies = ranks.size();
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return {
      FindingKind::loneCopies, std::move(ranks),
      fmt::format("{} copies of {} have not joined the gang, so each takes itself for rank 0 of 1; start it "
                  "without mpirun and with its environment whole, and build it with an MPI library that "
                  "speaks PMIx or PMI",
                  copies, program)};
}

std::vector<GangFinding> findWaste(const std::vector<NodeView>& nodes, Duration age, Duration noticeAfter) {
  const std::vector<RankView> ranks = ranksOfStep(nodes);
  age = std::chrono::floor<std::chrono::seconds>(age);
  const bool settled = age >= 2 * noticeAfter;
  std::vector<GangFinding> findings;
  for (auto finding : {findLoneCopies(nodes), findCrowding(nodes, ranks),
                       settled ? findUnusedNodes(nodes, ranks, age) : std::nullopt,
                       settled ? findUnusedGpus(nodes, ranks, age) : std::nullopt, findTcp(nodes, ranks)}) {
    if (finding) findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace gangway::inspection
