#include "mpi/watch/sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/fabric/devices.hpp"
#include "mpi/watch/rank_figures.hpp"

namespace gangway::watch {
namespace {

using inspection::NodeView;
using inspection::RankView;

constexpr int mostSamples = 60;
constexpr Duration shortestSamplePause{50};
// Stillness is looked at after so many samples.
constexpr int samplesToLook = 10;
constexpr std::size_t mostTcpPeers = 64;

// The thread that says most about a rank: one at work, then one in MPI, then the first.
std::optional<Position> mostTelling(Unwinder& unwinder, const std::vector<Snapshot>& snapshots,
                                    bool withNames) {
  using inspection::Activity;
  const auto weight = [](const Position& position) {
    if (!position.own) return 0;
    if (position.place.activity == Activity::computing) return position.inOpenMp ? 0 : 2;
    const Activity activity = position.place.activity;
    return activity == Activity::waitingInMpi || activity == Activity::pollingMpi ? 1 : 0;
  };
  std::optional<Position> best;
  for (const Snapshot& snapshot : snapshots) {
    auto position = locate(unwinder, snapshot, withNames);
    if (position && (!best || weight(*position) > weight(*best))) best = std::move(position);
    if (best && weight(*best) == 2) break;
  }
  return best;
}

// Throws Error if the rank may not be traced.
std::vector<Snapshot> snapshotsOf(const RankTree& tree) {
  const Subject subject = subjectOf(tree);
  std::vector<Snapshot> snapshots;
  for (const pid_t thread : subject.threads) {
    if (auto snapshot = takeSnapshot(subject.process, thread)) snapshots.push_back(*std::move(snapshot));
  }
  return snapshots;
}

bool isGpuDevice(std::string_view path) {
  constexpr std::string_view nvidia = "/dev/nvidia";
  return (path.starts_with(nvidia) && parseInteger(path.substr(nvidia.size()))) ||
         path.starts_with("/dev/dri/renderD");
}

bool isFabricDevice(std::string_view path) {
  return path.starts_with("/dev/infiniband/") || path.starts_with("/dev/hfi1") ||
         path.starts_with("/dev/cxi") || path.starts_with("/dev/bxi") || path.starts_with("/dev/ipath");
}

}  // namespace

void Sampler::pauseUntil(Duration time) const {
  while (!hurried_ && timeSinceBoot() < time)
    std::this_thread::sleep_for(std::min(time - timeSinceBoot(), shortestSamplePause));
}

NodeView Sampler::glance(const Started& started, Duration interval) {
  if (!stillness_.stillMoves()) {
    const std::vector<RankTree> trees = ranksOf(started);
    stillness_.look(trees, 2 * interval);
    if (gpusSeen_.size() < allocation_.gpus) {
      NodeView unused;
      describeDevices(trees, unused);
    }
  }
  return {.name = allocation_.node, .still = stillness_.still(), .waits = stillness_.waits()};
}

// `view` has a rank for each of `trees` that has a number.
void Sampler::sampleThrough(Duration span, const std::vector<RankTree>& trees, NodeView& view) {
  struct Seen {
    int count = 0;
    Position position;
    pid_t process = 0;
  };
  std::vector<std::map<std::vector<std::string>, Seen>> seen(view.ranks.size());
  Stillness stillness(unwinder_);
  const int samples = std::clamp(static_cast<int>(span / shortestSamplePause), 1, mostSamples);
  const Duration begin = timeSinceBoot();
  if (samples > 1) stillness.look(trees, span);
  for (int sample = 0; sample < samples && (sample == 0 || (!hurried_ && timeSinceBoot() < begin + span));) {
    for (std::size_t at = 0; const RankTree& tree : trees) {
      if (!tree.rank) continue;
      try {
        const std::vector<Snapshot> snapshots = snapshotsOf(tree);
        if (auto position = mostTelling(unwinder_, snapshots, true)) {
          view.ranks[at].shares.count(position->place.activity);
          Seen& same = seen[at][position->place.frames];
          same = {same.count + 1, *std::move(position), snapshots.front().process};
        }
      } catch (const Error& refusal) {
        view.problem = refusal.what();
      }
      ++at;
    }
    ++sample;
    if (sample % samplesToLook == 0 && sample < samples) stillness.look(trees, span);
    // Uneven, so that no loop of the program keeps step with the samples.
    const Duration step = span / samples;
    if (sample < samples)
      pauseUntil(begin + step * sample + step * static_cast<int>(randomNumber() % 90) / 100);
  }
  pauseUntil(begin + span);
  if (samples > 1) stillness.look(trees, span);
  view.still = stillness.still();
  view.waits = stillness.waits();
  for (std::size_t at = 0; at < seen.size(); ++at) {
    if (seen[at].empty()) continue;
    const Seen& most =
        std::ranges::max_element(seen[at], {}, [](const auto& entry) { return entry.second.count; })->second;
    view.ranks[at].place = most.position.place;
    // The line of a rank that computes is a matter of chance.
    if (most.position.own && most.position.place.inCall)
      view.ranks[at].place.source = unwinder_.sourceOf(most.process, *most.position.own);
  }
}

void Sampler::describeDevices(const std::vector<RankTree>& trees, NodeView& view) {
  std::set<std::string> addresses;
  for (const RankTree& tree : trees) {
    for (const pid_t process : tree.processes) {
      const bool speaksMpi = view.hasFabric && process == tree.mpiProcess;
      if (!speaksMpi && gpusSeen_.size() >= allocation_.gpus) continue;
      const std::vector<OpenFile> files = openFilesOf(process);
      for (const OpenFile& file : files) {
        if (isGpuDevice(file.target)) gpusSeen_.insert(file.target);
        view.usesFabric = view.usesFabric || isFabricDevice(file.target);
      }
      if (!speaksMpi) continue;
      for (const TcpConnection& connection : connectionsOf(process, files)) {
        addresses.insert(connection.localAddress);
        if (view.tcpBytes.size() < mostTcpPeers || view.tcpBytes.contains(connection.peerAddress))
          view.tcpBytes[connection.peerAddress] += connection.bytesReceived;
      }
    }
  }
  view.addresses.assign(addresses.begin(), addresses.end());
}

NodeView Sampler::view(const Started& started, Duration span, bool stacks) {
  NodeView view{.name = allocation_.node, .cores = allocation_.cores, .gpus = allocation_.gpus};
  const std::vector<RankTree> trees = ranksOf(started);
  std::vector<Reading> before;
  for (const RankTree& tree : trees) {
    before.push_back(Reading::of(tree));
    if (tree.rank) view.ranks.emplace_back();
  }
  if (stacks) {
    sampleThrough(span, trees, view);
  } else {
    pauseUntil(timeSinceBoot() + span);
  }

  Duration reaped = allocation_.ownsProcesses ? countersOf(::getpid()).reapedCpuTime : Duration{};
  for (std::size_t at = 0, shown = 0; at < trees.size(); ++at) {
    const Reading after = Reading::of(trees[at]);
    RankView figures = figuresOf(trees[at], before[at], after);
    view.demand += figures.demand;
    view.busyThreads += figures.busyThreads;
    view.cpuTime += after.counters.cpuTime;
    reaped += after.counters.reapedCpuTime;
    if (!trees[at].rank) continue;
    RankView& rank = view.ranks[shown++];
    figures.node = allocation_.node;
    figures.loneCommand = loneCommandOf(trees[at], unwinder_);
    figures.place = std::move(rank.place);
    figures.shares = rank.shares;
    rank = std::move(figures);
  }
  view.cpuTime += reaped;
  view.hasFabric = mpi::FabricDevices::read().any;
  describeDevices(trees, view);
  // Programs that came and went between two looks may have used the GPUs.
  constexpr Duration triflingCpuTime{500};
  const bool sawAll = reaped <= std::max(view.cpuTime / 10, triflingCpuTime);
  if (sawAll && gpusSeen_.size() < view.gpus)
    view.unusedGpus = view.gpus - static_cast<std::uint32_t>(gpusSeen_.size());
  return view;
}

std::vector<RankView> Sampler::lastPlaces(const Started& started) {
  const std::vector<RankTree> trees = ranksOf(started);
  std::vector<std::vector<Snapshot>> snapshots(trees.size());
  for (std::size_t at = 0; at < trees.size(); ++at) {
    try {
      if (trees[at].rank) snapshots[at] = snapshotsOf(trees[at]);
    } catch (const Error&) {
      // Ignored: the record goes without that rank.
    }
  }
  std::vector<RankView> ranks;
  for (std::size_t at = 0; at < trees.size(); ++at) {
    const RankTree& tree = trees[at];
    if (auto position = mostTelling(unwinder_, snapshots[at], true)) {
      ranks.push_back(
          {.step = tree.step, .rank = *tree.rank, .mpi = tree.mpiProcess != 0, .place = position->place});
    }
  }
  return ranks;
}

void Sampler::profile(const Started& started, inspection::Shares& shares) {
  if (unprofiled_.empty()) {
    unprofiled_ = ranksOf(started);
    std::erase_if(unprofiled_, [](const RankTree& tree) { return tree.mpiProcess == 0; });
    if (unprofiled_.empty()) return;
  }
  const RankTree tree = std::move(unprofiled_.back());
  unprofiled_.pop_back();
  try {
    const auto position = locate(unwinder_, tree.mpiProcess, tree.mpiProcess, tree.builtInMpi);
    // Starting and ending MPI is no part of the program's work.
    const auto isPart = [](const std::string& call) {
      return !call.starts_with("MPI_Init") && call != "MPI_Finalize";
    };
    if (position && isPart(position->place.frames.front())) shares.count(position->place.activity);
  } catch (const Error&) {
    // Ignored: a rank that may not be traced gives no sample.
  }
}

}  // namespace gangway::watch
