// The part of Gang that clients reach: its Entrance, and the streams of a foreground job.
#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "core/process/provided_variables.hpp"
#include "core/text/error.hpp"
#include "mpi/spawn/gang.hpp"

namespace gangway::mpi {

void Gang::openEntrance() {
  const auto planOf = [this](std::uint32_t rank) -> std::optional<ProcessPlan> {
    const auto slot = std::ranges::find(plan_.ranks, rank, &RankPlan::rank);
    if (slot == plan_.ranks.end()) return std::nullopt;
    // Without the PMIx server's variables, so that an MPI program is not taken for the rank.
    Environment environment = slotEnvironment(plan_, *slot, machine_);
    markProvided(environment, Environment(slot->process.environment));
    ProcessPlan process = slot->process;
    process.environment = environment.entries();
    return process;
  };
  entrance_.emplace(loop_, listenAt(plan_.sessionDirectory + "/" + entranceSocketName), starter_,
                    JobProcesses{.started = [this] { return startedAt_.has_value(); },
                                 .planOf = planOf,
                                 .running = [this] { return processes(); }});
  watcher_.serve(*entrance_);
  if (!plan_.attached) return;
  if (plan_.self == 0) client_ = std::make_shared<StandardStreams>(loop_, plan_.terminal);
  ranks_.attach(client_.get());
  entrance_->open(stream::attachVerb, [this, taken = false](const std::string& /*body*/) mutable {
    if (!client_ || std::exchange(taken, true)) throw Error("the job's streams have another client");
    return client_;
  });
}

std::vector<RankProcess> Gang::processes() const {
  std::vector<RankProcess> all = ranks_.processes();
  if (!steps_) return all;
  steps_->forEach([&all](const StepRanks& step) {
    for (const auto& [process, rank] : step.alive()) all.push_back({step.plan().step, rank, process});
  });
  for (const RankProcess& launched : launched_ ? launched_->processes() : std::vector<RankProcess>())
    all.push_back(launched);
  return all;
}

void Gang::leaveOnceDelivered() {
  if (!client_) return leave();
  client_->finish(std::nullopt, [this] { leave(); });
}

// The client cannot tell by itself that output is missing.
void Gang::failIfUndelivered() {
  if (client_->isOver()) return;
  rankStatus_.fail({HoldCode::outputTransfer, ETIMEDOUT,
                    "its last output did not reach its client within jobs.kill_grace; run it again"});
}

}  // namespace gangway::mpi
