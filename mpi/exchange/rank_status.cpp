#include "mpi/exchange/rank_status.hpp"

#include <utility>

namespace gangway::mpi {

void RankStatus::fail(Fault fault) {
  if (!status_.fault) status_.fault = std::move(fault);
}

void RankStatus::connected(std::uint32_t rank, std::string program) {
  if (stopped_) return;
  status_.loneProgram = status_.mpi ? "" : std::move(program);
  status_.mpi = true;
  if (ranks_[rank] != State::ended) ranks_[rank] = State::connected;
}

void RankStatus::finalized(std::uint32_t rank) {
  if (ranks_[rank] == State::connected) ranks_[rank] = State::finalized;
}

void RankStatus::ended(Exit exit) {
  const State before = std::exchange(ranks_[exit.rank], State::ended);
  if (before == State::ended) return;
  if (exit.clean() && before == State::connected) exit.kind = Exit::Kind::unfinalized;
  status_.noteExit(exit);
  if (stopped_) return;
  if (exit.rank == 0) status_.leader = exit;
  if (!exit.clean() && !status_.firstFailure) status_.firstFailure = exit;
  if (before == State::unconnected && !status_.firstUnconnected) status_.firstUnconnected = exit;
}

void RankStatus::charge(const Usage& usage) {
  usage_.userCpu += usage.userCpu;
  usage_.systemCpu += usage.systemCpu;
  usage_.peakMemory += usage.peakMemory;
}

Progress RankStatus::status() const {
  Progress status = status_;
  if (status.phase != Progress::Phase::ended) {
    std::erase_if(status.distinctExits, [](const Exit& exit) { return exit.clean(); });
    return status;
  }
  status.usage = usage_;
  status.runTime = runTime_;
  return status;
}

}  // namespace gangway::mpi
