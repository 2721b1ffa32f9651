// Tasks, nodes, CPUs, memory and GPUs, as Slurm's options ask for them. A task is a slot.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/site.hpp"

namespace gangway::slurm {

// "gpu:a100:4" in --gres, or "a100:4" in --gpus and its like.
struct Devices {
  std::string name;
  std::string type;
  std::int64_t count = 1;
};

// The GPUs that the option with that name asks for; for "gpus-per-node" also those in --gres. Throws
// UsageError.
std::optional<Devices> gpusIn(const Options& options, std::string_view name);
// What --gres has besides GPUs.
std::vector<Devices> otherDevicesIn(const Options& options);

// Those of --nodelist or --nodefile, and of --exclude. A list with a slash is a file's name. Throws Error.
std::vector<std::string> nodesNamed(const Options& options);
std::vector<std::string> nodesExcluded(const Options& options);

struct NodeRange {
  std::int64_t least = 1;
  std::int64_t most = 1;
};
// "4" or "2-8". Throws UsageError.
NodeRange nodeRangeOf(const Option& nodes);

// Sets the job's slots, its nodes, and what it needs of them. Throws UsageError.
void askForResources(const Options& options, const Site& site, submit::JobSpec& job,
                     std::vector<std::string>& notes);

}  // namespace gangway::slurm
