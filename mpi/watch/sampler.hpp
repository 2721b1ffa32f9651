// Looks at a job's processes on one node. Every call blocks, some for seconds, and all are for one thread at
// a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/inspection/views.hpp"
#include "mpi/watch/stillness.hpp"

namespace gangway::watch {

// What the job holds on this node.
struct Allocation {
  std::string node;
  // Hardware threads, or CPUs where jobs are not bound.
  std::uint32_t cores = 0;
  std::uint32_t gpus = 0;
  // Whether this process is the job shell, whose descendants are all the job's.
  bool ownsProcesses = true;
};

using Started = std::vector<mpi::RankProcess>;

class Sampler {
 public:
  explicit Sampler(Allocation allocation) : allocation_(std::move(allocation)) {}

  // Only NodeView::still and ::waits, counted over the glances so far. `interval` is the usual time between.
  inspection::NodeView glance(const Started& started, Duration interval);
  // Rates are over `span`. With `stacks`, the ranks are sampled through it, and ::still is counted within it.
  inspection::NodeView view(const Started& started, Duration span, bool stacks);
  // One sample of each rank, all taken before any is unwound. Without the ranks' figures.
  std::vector<inspection::RankView> lastPlaces(const Started& started);
  // Samples the next rank in turn, and counts it.
  void profile(const Started& started, inspection::Shares& shares);
  MpiLinkage linkageOf(const std::string& program) { return unwinder_.linkageOf(program); }

  // From any thread: view() is to stop waiting, now and from now on.
  void hurry() { hurried_ = true; }

 private:
  std::vector<RankTree> ranksOf(const Started& started) {
    return findRanks(started, allocation_.ownsProcesses, unwinder_);
  }
  void sampleThrough(Duration span, const std::vector<RankTree>& trees, inspection::NodeView& view);
  void describeDevices(const std::vector<RankTree>& trees, inspection::NodeView& view);
  void pauseUntil(Duration time) const;

  Allocation allocation_;
  Unwinder unwinder_;
  Stillness stillness_{unwinder_};
  // The device files of the GPUs that any process has been seen to have open.
  std::set<std::string> gpusSeen_;
  // The ranks that profile() has yet to visit in this round.
  std::vector<RankTree> unprofiled_;
  std::atomic<bool> hurried_ = false;
};

}  // namespace gangway::watch
