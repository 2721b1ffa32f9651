// Slurm's --propagate, which says which of the caller's resource limits a job or a step gets.
#pragma once

#include "core/classad/ad.hpp"
#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

// States a job's default for each limit that the option leaves out, so that passOnResourceLimits() passes
// over the caller's. Throws UsageError.
void withholdLimits(const Options& options, classad::Ad& job);

}  // namespace gangway::slurm
