// srun's options as a step.
#pragma once

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

// In the allocation that this process is in. Returns the step's status. Throws UsageError and Error.
int runAsStep(const Parsed& line);

// For --jobid: in another running job of the caller's.
int runInJob(const Option& job, const Parsed& line);

}  // namespace gangway::slurm
