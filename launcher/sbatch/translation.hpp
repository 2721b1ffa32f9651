// From Slurm's options to a JobSpec (docs/slurm.md).
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/job_flags.hpp"
#include "launcher/sbatch/site.hpp"

namespace gangway::slurm {

// Describes in `job`, which has its `batch` and its command, what the options ask for. What it states already
// holds against them. For --export and --chdir this changes the process's own environment and directory,
// which the job then takes. Returns notes on what was passed over. Throws UsageError and Error.
std::vector<std::string> translate(Options options, Command command, const Site& site, submit::JobSpec& job);

// For "gangway batch": the same with the #SBATCH lines of the job's script, if it has any.
std::vector<std::string> translateDirectives(const Site& site, submit::JobSpec& job);

}  // namespace gangway::slurm
