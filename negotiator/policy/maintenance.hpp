// What windows mean for a job that waits, for the explanations: those for maintenance, and advance
// reservations for others. No pass uses this.
#pragma once

#include <optional>

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

// A job is not expected to get its nodes until a window is over.
struct MaintenanceWait {
  // The first window on a node that suits the job. It is in force if the nodes in service are too few.
  Drain window;
  // When the nodes can hold it again. Unset if that takes an admin, or lies behind many more windows.
  std::optional<Time> notBefore;
  // The window is an advance reservation, whose name is its reason.
  bool isReservation = false;
};

// Nothing if windows are not what keeps the job, which is judged as if it were the next to start.
std::optional<MaintenanceWait> maintenanceWait(const State& state, Bucket& bucket, Time now);

// The last moment at which the job can start on all of the reserved nodes and still be gone before their next
// window. Nothing if they have none.
std::optional<Time> lastStartBeforeWindow(const State& state, Bucket& bucket, const Reservation& reservation,
                                          Time now);

}  // namespace gangway::policy
