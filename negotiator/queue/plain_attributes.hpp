// The attributes that must be plain values. The negotiator reads them wherever it handles a job, also while
// it holds or removes one for what its expressions cost, so they must cost nothing.
#pragma once

#include "core/model/cluster.hpp"

namespace gangway {

// Both throw Error if one of them is an expression.
void checkPlainAttributes(const classad::Ad& ad);
void checkPlainAttributes(const Cluster& cluster);

}  // namespace gangway
