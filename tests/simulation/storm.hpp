// One seed: a pool of some shape gets jobs and faults for a while, and must then come to rest.
//
// The pool has up to 3 negotiators, 4 nodes and 2 submit hosts. The faults are delays, drops and partitions;
// kills, stops and power cuts; deposed leaders; stalled and late writes; and drifting clocks. A fifth of the
// seeds have only an outage of all negotiators, which must requeue no job that has started.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tests/simulation/bug.hpp"
#include "tests/simulation/witness.hpp"

namespace gangway::simulation {

struct Outcome {
  // Absent if all held, or if the product threw.
  std::optional<Promise> broken;
  // Empty if all held.
  std::string failure;
  // All that happened, if it was asked for.
  std::string trace;
  std::uint64_t steps = 0;
  std::uint64_t faults = 0;
  std::uint64_t jobs = 0;
  std::uint64_t starts = 0;
  std::uint64_t thaws = 0;
};

// The same arguments always give the same outcome, traced or not.
Outcome runSeed(std::uint64_t seed, Bug bug = Bug::none, bool traced = false);

}  // namespace gangway::simulation
