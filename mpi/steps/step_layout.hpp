// Lays a step out on what a job holds: first how many ranks go to each node, and then on which cores and
// GPUs.
//
// A step takes as few nodes as it can, and the fullest one that holds it, so that whole nodes stay free for
// others. It puts more ranks on a node than the job has slots there only if it does not fit otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/topology/carver.hpp"
#include "mpi/steps/messages.hpp"

namespace gangway::mpi {

// What is free of each of the job's nodes.
struct NodeRoom {
  FreeSet set;
  std::int64_t cpus = 0;
  MiB memory;
};
using JobRoom = std::vector<NodeRoom>;

class StepLayout {
 public:
  // `shares` has one for each of the job's nodes.
  StepLayout(const GangPlan& job, std::vector<NodeShare> shares);

  const JobRoom& idle() const { return idle_; }

  // Nothing if it does not fit into `room`, of which each core may be used `rounds` times. Throws Error on a
  // request that contradicts itself, or names a node that is not the job's.
  std::optional<std::vector<StepSlot>> place(const steps::StepRequest& request, const JobRoom& room,
                                             std::int64_t rounds = 1) const;
  // The first of the idle job's slots, node by node, as a launcher fills a host file. There must be enough.
  std::vector<StepSlot> firstSlots(const steps::StepRequest& request) const;
  // Takes the slots out of `room`, or with `sign` -1 puts them back.
  static void take(JobRoom& room, const std::vector<StepSlot>& slots, const steps::StepRequest& request,
                   int sign);

  // A launcher states only its number of ranks. This gives that request the cores that it should have.
  steps::StepRequest fittedToLauncher(steps::StepRequest request) const;
  // Why `request` does not fit into the idle job.
  std::string shortfall(const steps::StepRequest& request) const;
  // How many ranks like those of `slots` the job could hold.
  std::uint32_t universeOf(const std::vector<StepSlot>& slots) const;
  std::string mapOf(const std::vector<StepSlot>& slots, Mapping::Bind bind) const;

 private:
  struct RankSize {
    std::int64_t cpus = 1;
    std::int64_t gpus = 0;
  };
  using Counts = std::vector<std::int64_t>;

  std::vector<bool> eligibleFor(const steps::StepRequest& request) const;
  RankSize sizeOn(NodeIndex node, const steps::StepRequest& request) const;
  Counts capacities(const steps::StepRequest& request, const JobRoom& room, std::int64_t rounds) const;
  std::optional<Counts> countsFor(const steps::StepRequest& request, const JobRoom& room,
                                  std::int64_t rounds) const;
  std::vector<StepSlot> carve(const steps::StepRequest& request, const JobRoom& room,
                              const Counts& counts) const;

  std::vector<std::string> names_;
  std::vector<NodeShare> shares_;
  std::vector<Carver> carvers_;
  Counts slots_;
  RankSize requested_;
  JobRoom idle_;
};

}  // namespace gangway::mpi
