// What the spawn layer tells its agent. It runs as the job's user and is not trusted, so these are plain
// fields, of bounded size, that cannot name an attempt.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/model/progress.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// Also bounds the data of one fence.
inline constexpr std::size_t maxReportBytes = std::size_t{64} << 20;

// A status replaces all before it. Its `attempt` and `interrupted` are not carried.
std::string encodeStatus(const Progress& status);
std::string encodePeerMessage(NodeIndex to, std::string_view bytes);

bool isStatus(std::string_view report);

// Both throw Error.
Progress decodeStatus(std::string_view report);
PeerMessage decodePeerMessage(std::string_view report);

}  // namespace gangway::mpi
