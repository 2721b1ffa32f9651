// What is wrong with a gang, from the views of all its nodes. No I/O and no clock. docs/inspecting.md gives
// each rule. In doubt there is no finding.
#pragma once

#include <optional>
#include <vector>

#include "core/inspection/views.hpp"

namespace gangway::inspection {

// The shortest time for which a node has stood still; 0 unless some rank waits in MPI.
Duration stillnessOf(const std::vector<NodeView>& nodes);

// `nodes` have stacks, and have stood still for `still`. That is enough if all ranks wait for each other.
// Ranks that poll, or are blocked outside MPI, may be waiting for something else, and count only with
// `longEnoughForAny`.
std::optional<GangFinding> findHang(const std::vector<NodeView>& nodes, Duration still,
                                    bool longEnoughForAny);

// All other kinds. `age` is for how long the gang has run.
std::vector<GangFinding> findWaste(const std::vector<NodeView>& nodes, Duration age, Duration noticeAfter);

// For `ranks` copies of `program`.
GangFinding loneCopies(std::vector<std::uint32_t> ranks, const std::string& program);

}  // namespace gangway::inspection
