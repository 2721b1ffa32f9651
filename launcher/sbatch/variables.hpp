// The environment of a job that is submitted as Slurm's: what --export passes on, and those SLURM_* variables
// that are known at submit. The job shell adds the rest (mpi/spawn/slurm_variables.hpp).
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/job_flags.hpp"
#include "launcher/sbatch/site.hpp"

namespace gangway::slurm {

// Makes this process's environment the one that --export describes, since jobs and steps get the caller's.
void applyExport(const Options& options, Command command);

// NAME=value. The job has all else already.
std::vector<std::string> submitVariables(const Options& options, const Site& site,
                                         const submit::JobSpec& job);

}  // namespace gangway::slurm
