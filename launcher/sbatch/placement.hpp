// Where a job may run: its partition, its account, named nodes, features and kinds of GPU. A script brings
// these names from its own site, so those of a kind that this pool lacks are noted and passed over.
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/site.hpp"

namespace gangway::slurm {

// Throws UsageError.
void askForPlace(const Options& options, const Site& site, submit::JobSpec& job,
                 std::vector<std::string>& notes);

// What --distribution, --cpu-bind and --mem-bind say, over `mapping`. Throws UsageError.
Mapping mappingOf(const Options& options, Mapping mapping);

}  // namespace gangway::slurm
