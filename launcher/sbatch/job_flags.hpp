// The flags of sbatch, salloc and srun, and which of them Gangway cannot honour.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

enum class Command : std::uint8_t { sbatch, salloc, srun };

std::vector<Flag> flagsOf(Command command);

// What variables such as SBATCH_PARTITION say. They hold against directives, and the command line against
// them.
Options optionsInEnvironment(Command command);

// Refuses an option whose neglect would change the job's result. Gives a note for each that is passed over.
std::vector<std::string> checkUnsupported(const Options& options);

}  // namespace gangway::slurm
