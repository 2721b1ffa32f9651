// Slurm's --gpu-bind.
#pragma once

#include <optional>

#include "core/steps/request.hpp"
#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

// Nothing if it only says "verbose". Throws UsageError.
std::optional<steps::GpuBinding> gpuBindingOf(const Option& option);

}  // namespace gangway::slurm
