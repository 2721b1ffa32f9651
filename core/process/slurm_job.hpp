// What the parts that give a Slurm job its variables share (docs/slurm.md). The command sets those that are
// known at submit, the agent those of the allocation, and the job shell those of a step.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/process/environment.hpp"

namespace gangway {

// Marks a job that was submitted as Slurm's. A job that it submits inherits neither this nor SLURM_*.
inline constexpr const char* slurmJobVariable = "GANGWAY_SLURM";

// "4(x2),3" for 4, 4 and 3.
std::string slurmCounts(const std::vector<std::uint32_t>& counts);

// Sets the variables of the nodes and tasks of a job, or of a step.
void describeSlurmTasks(Environment& environment, const std::vector<std::string>& nodes,
                        const std::vector<std::uint32_t>& nodeOfTask, bool step);

// "node[01-04],gpu1" in the order given, which foldNodeList() would sort.
std::string slurmNodeList(const std::vector<std::string>& nodes);

}  // namespace gangway
