// The steps of a job, as one node's job shell sees them: those that it leads for callers on the gang's
// socket, those that have ranks here, and on the first node the room of all (mpi/steps/messages.hpp).
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/transport/socket.hpp"
#include "mpi/fabric/node_traits.hpp"
#include "mpi/spawn/step_leader.hpp"
#include "mpi/spawn/step_ranks.hpp"
#include "mpi/steps/step_scheduler.hpp"

namespace gangway::mpi {

class Steps {
 public:
  // Make it before the gang's variables are added to the plan. `send` must also reach this node. Throws
  // Error.
  Steps(const JobParts& job, Send send);

  // The gang's nodes have met. No message may come before.
  void start(std::vector<NodeTraits> traits, std::string firstAddress);
  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);
  void gone(NodeIndex peer);
  // No new step starts. Those that run go on, so that a launcher sees its daemons out.
  void stop();
  // Whether no caller or other node still waits for this one.
  bool settled() const;

  // Whether `child` was a step's.
  bool reaped(const Reaped& child, const std::optional<Fault>& fault);
  // The step of that number, or null if it has no ranks here.
  StepRanks* find(std::uint32_t number);
  // Visits those that have ranks here, but no remote shell.
  void forEach(const std::function<void(const StepRanks&)>& visit) const;

  // The most that the ranks of one step have held here.
  MiB peakMemory() const;
  // None but on the first node.
  std::vector<StepRecord> records() const;

 private:
  void accept(Descriptor socket);
  void post(NodeIndex to, const StepMessage& message) const;
  void complete(LaunchStep& launch);
  void obey(StepId id, ForRanks order);
  void launch(StepId id, const LaunchStep& launch);
  Machine machineFor(const std::string& programTraits) const;

  JobParts job_;
  Send send_;
  RankPlan firstSlot_;
  std::vector<NodeTraits> traits_;
  std::string firstAddress_;
  // By what they depend on, since finding them costs more than the rest of a short step.
  std::map<std::string, std::string> programTraits_;
  bool stopped_ = false;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, StepLeader> leaders_;
  std::map<StepId, StepRanks> ranks_;
  std::optional<StepScheduler> scheduler_;
  MiB peakMemory_;
  Listener listener_;
};

}  // namespace gangway::mpi
