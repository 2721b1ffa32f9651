// The file of srun --multi-prog, which gives each task its own command.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/steps/request.hpp"

namespace gangway::slurm {

// The programs of `tasks` tasks in order, each with `arguments` after its own. Throws Error.
std::vector<steps::Program> readMultiProg(const std::string& path, std::int64_t tasks,
                                          const std::vector<std::string>& arguments);

}  // namespace gangway::slurm
