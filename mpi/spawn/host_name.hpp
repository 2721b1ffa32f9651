// Lets the ranks on a pretend node see that node's name as their host's.
#pragma once

#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// Moves this process into namespaces in which the host has the node's name, and the names of the gang's nodes
// resolve to loopback addresses. Does nothing without the privilege for it. Call before any thread starts.
void pretendHostName(const GangPlan& plan);

}  // namespace gangway::mpi
