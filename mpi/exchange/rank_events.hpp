// What a rank's programs tell the spawn layer, by PMIx or PMI.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/steps/request.hpp"
#include "mpi/exchange/name_service.hpp"

namespace gangway::mpi {

// A rank's MPI_Comm_spawn.
struct SpawnCall {
  std::vector<steps::Program> programs;
  // NAME=value entries, beyond the rank's own.
  std::vector<std::string> environment;
  // Relative to the rank's.
  std::string directory;
  std::vector<std::string> hosts;
  // As in steps::Parent.
  std::vector<std::string> keys;
};

struct RankEvents {
  std::function<void(std::uint32_t rank)> connected;
  std::function<void(std::uint32_t rank)> finalized;
  // A program has gone without finalizing. Only PMI reports it.
  std::function<void(std::uint32_t rank)> vanished;
  std::function<void(std::uint32_t rank, int status)> aborted;
  // `done` gets the new ranks' namespace.
  std::function<void(std::uint32_t rank, const SpawnCall&, const NameService::Done& done)> spawn;
  NameService* names = nullptr;
};

}  // namespace gangway::mpi
