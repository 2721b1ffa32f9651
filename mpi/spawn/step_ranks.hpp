// One step on one of its nodes, from its launch until its leader has it forgotten. It reports what becomes of
// the ranks; the leader judges.
//
// A step of ranks is over here once they and what they have spawned have ended. What they leave running is
// killed, unless it has made a session of its own. A remote shell is over, as with ssh, once its process has
// exited and both outputs have closed. A launcher's step starts nothing, and is over when it is stopped.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "core/process/tree.hpp"
#include "mpi/exchange/rank_status.hpp"
#include "mpi/spawn/job_parts.hpp"
#include "mpi/spawn/mpi_programs.hpp"
#include "mpi/spawn/pmi_server.hpp"
#include "mpi/spawn/spawns.hpp"
#include "mpi/spawn/step_streams.hpp"

namespace gangway::mpi {

// Between the signal that stops a step and SIGKILL.
inline constexpr Duration stepGrace{5'000};

class StepRanks {
 public:
  // `machine` has the transports for the step's program, and `window` is that of its stream.
  StepRanks(const JobParts& job, Machine machine, std::size_t window, std::function<void(ForLeader)> send);
  ~StepRanks();

  // A failure of these is reported to the leader.
  void launch(const RankPlan& slot, const LaunchStep& launch);
  void runShell(const ProcessPlan& process, const steps::StepRequest& request);
  void fail(Fault fault);

  void stop();
  // It is to outlast this.
  void keepNamespace() { keepsNamespace_ = true; }
  // Every rank here, or one.
  void signal(int number, std::optional<std::uint32_t> rank = {}) const;
  // Whether `child` was one of its processes.
  bool reaped(const Reaped& child, const std::optional<Fault>& fault);
  // For a rank of its launcher.
  void charge(const Usage& usage) { status_.charge(usage); }

  // A frame of its stream. One that makes no sense fails the step.
  void receive(std::string_view frame);
  void discardOutput() { streams_.discardOutput(); }

  const GangPlan& plan() const { return plan_; }
  const Machine& machine() const { return machine_; }
  // The rank of each process that has not exited.
  const std::map<pid_t, std::uint32_t>& alive() const { return alive_; }
  MiB peakMemory() const { return reported_.progress.usage.peakMemory; }

 private:
  RankEvents rankEvents();
  void startRanks(const LaunchStep& launch);
  pid_t processOf(std::uint32_t rank) const;
  void blame(std::uint32_t rank, Exit::Kind kind, int code);
  void killLeftovers() const;
  void report();

  const JobParts& job_;
  Machine machine_;
  std::function<void(ForLeader)> send_;
  steps::Kind kind_ = steps::Kind::ranks;
  GangPlan plan_;
  RankStatus status_;
  int highest_ = 0;
  bool tellsOfFirstExit_ = false;
  bool anyExited_ = false;
  StepStatus reported_;
  StepStreams streams_;
  NestedPrograms nested_;
  Spawns spawns_;
  std::optional<PmiServer> pmi_;
  std::map<pid_t, std::uint32_t> alive_;
  // Each rank leads one.
  std::set<pid_t> sessions_;
  Timer graceTimer_;
  bool keepsNamespace_ = false;
};

}  // namespace gangway::mpi
