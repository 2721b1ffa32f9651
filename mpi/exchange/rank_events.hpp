// What a rank's programs tell the spawn layer, by PMIx or PMI.
#pragma once

#include <cstdint>
#include <functional>

namespace gangway::mpi {

struct RankEvents {
  std::function<void(std::uint32_t rank)> connected;
  std::function<void(std::uint32_t rank)> finalized;
  // A program has gone without finalizing. Only PMI reports it.
  std::function<void(std::uint32_t rank)> vanished;
  std::function<void(std::uint32_t rank, int status)> aborted;
};

}  // namespace gangway::mpi
