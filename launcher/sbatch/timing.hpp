// When a job may start and how it ends: its limit, dependencies, signals, requeues and mail.
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/site.hpp"

namespace gangway::slurm {

// The job must have its name. Throws UsageError.
void askForTiming(const Options& options, const Site& site, submit::JobSpec& job,
                  std::vector<std::string>& notes);

}  // namespace gangway::slurm
