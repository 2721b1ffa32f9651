// The ranks that an mpirun or mpiexec in the job's script starts on this node, each through gangway-rank.
//
// A launcher kills all its ranks when one of them ends badly, which in a gang that is being stopped would cut
// the others' grace short. So there, the launcher is kept from learning of any rank's end until all have
// ended, on every node. The first node keeps that count: each node tells it when it gets its first such rank,
// and when it has none left.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "mpi/entry/job_processes.hpp"
#include "mpi/exchange/reliable_channel.hpp"
#include "mpi/spawn/steps.hpp"

namespace gangway::mpi {

class LaunchedRanks {
 public:
  // `send` must also reach this node. Throws Error.
  LaunchedRanks(Loop& loop, const GangPlan& plan, const Machine& machine, Steps& steps, Send send);

  // Signals the gang's processes on this node, around the launchers. Those start no more ranks, which
  // would have missed the signal.
  void stop(int signal);
  // Whether no node waits for this one's count.
  bool settled() const { return busyNodes_.empty(); }

  // Those of launchers that are steps.
  std::vector<RankProcess> processes() const;

  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);
  void gone(NodeIndex peer);

 private:
  void accept(Descriptor socket);
  void answer(std::uint64_t number, std::string_view frame);
  void ended(std::uint64_t number);
  void nodeIsIdle(NodeIndex node);
  void release();

  Loop& loop_;
  const GangPlan& plan_;
  const Machine& machine_;
  Steps& steps_;
  Send send_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Channel> connections_;
  std::map<std::uint64_t, RankProcess> running_;
  std::optional<int> stopSignal_;
  std::set<pid_t> spared_;
  // Scripts that would pass the signal on to their launcher. They get it when the ranks have ended.
  std::vector<pid_t> deferred_;
  // On the first node: those with ranks now, and those that have had any since there were none at all.
  std::set<NodeIndex> busyNodes_;
  std::set<NodeIndex> usedNodes_;
  Listener listener_;
};

}  // namespace gangway::mpi
