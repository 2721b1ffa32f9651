// Between gangway-rank, through which a launcher in a job's script starts each rank, and its node's spawn
// layer. gangway-rank sends one frame with a RankRequest, and gets one with a RankGrant. When the rank has
// ended it sends a RankEnd, and ends itself once the spawn layer has closed the connection.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway::mpi {

// Beside the gang's socket.
inline constexpr const char* rankSocketName = "ranks.sock";
inline constexpr std::size_t maxRankFrameBytes = std::size_t{16} << 20;

struct RankRequest {
  // What the launcher gave the rank.
  std::vector<std::string> environment;
  // What its mpirun, daemon or proxy on this node was itself started with.
  std::vector<std::string> parentEnvironment;
  // Whether that is MPICH's, and not Open MPI's.
  bool hydra = false;
  // Whether it has bound the rank.
  bool bound = false;
  pid_t parent = 0;
  // The rank's own.
  pid_t process = 0;

  std::string encode() const;
  // Throws Error.
  static RankRequest decode(std::string_view bytes);
};

struct RankEnd {
  Usage usage;

  std::string encode() const;
  // Nothing if `bytes` are a RankRequest. Throws Error.
  static std::optional<RankEnd> decode(std::string_view bytes);
};

struct RankGrant {
  std::vector<std::string> environment;
  // The hardware threads to bind to; none to leave the binding as it is.
  std::vector<std::uint32_t> threads;

  std::string encode() const;
  // Throws Error.
  static RankGrant decode(std::string_view bytes);
};

}  // namespace gangway::mpi
