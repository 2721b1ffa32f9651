// The version of what a spawn layer and its node say to each other. The keeper gives it as the spawn layer's
// second argument, since an upgrade may have replaced that program under it.
#pragma once

#include <cstdint>

namespace gangway::mpi {

// Raise it with any change to orders.hpp or reports.hpp that the release before could not read or write.
inline constexpr std::uint32_t linkVersion = 2;

// What a spawn layer of another version exits with.
inline constexpr int otherVersionStatus = 78;

}  // namespace gangway::mpi
