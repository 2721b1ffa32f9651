// The steps that ranks on this node have started by MPI_Comm_spawn. Each has a thread here that calls for it
// as "gangway run" would, and writes its output to the streams of the rank that asked, so a slow reader slows
// it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "core/steps/call.hpp"
#include "core/transport/loop.hpp"
#include "mpi/exchange/rank_events.hpp"

namespace gangway::mpi {

class Spawns {
 public:
  // `onEnd` gets the rank that asked, and the status of its step.
  Spawns(Loop& loop, const GangPlan& plan, std::function<void(std::uint32_t rank, int status)> onEnd)
      : loop_(loop), plan_(plan), onEnd_(std::move(onEnd)) {}
  ~Spawns() { stop(); }

  // `process` is that of `rank`. `done` gets the step's namespace once it has started.
  void start(std::uint32_t rank, pid_t process, const SpawnCall& call, const NameService::Done& done);
  void stop();
  bool anyRunning() const { return !calls_->empty(); }

 private:
  using Calls = std::map<const steps::Call*, std::shared_ptr<steps::Call>>;

  Loop& loop_;
  const GangPlan& plan_;
  std::function<void(std::uint32_t, int)> onEnd_;
  // The threads outlive this, and tell that by a weak pointer.
  std::shared_ptr<Calls> calls_ = std::make_shared<Calls>();
};

}  // namespace gangway::mpi
