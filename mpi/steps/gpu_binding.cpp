#include "mpi/steps/gpu_binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <set>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// All of `usable` if none is near.
Indexes gpusNear(const Indexes& cpus, const Indexes& usable, const NodeShare& share) {
  Indexes near;
  std::ranges::copy_if(usable, std::back_inserter(near), [&](std::uint32_t gpu) {
    return std::ranges::any_of(cpus, [&](std::uint32_t cpu) {
      return std::ranges::count(share.gpus.at(gpu).nearNuma, share.cpus.at(cpu).numa) > 0;
    });
  });
  return near.empty() ? usable : near;
}

Indexes gpusInMask(std::uint64_t mask, const Indexes& usable) {
  if (const auto width = static_cast<std::size_t>(std::bit_width(mask)); width > usable.size()) {
    throw Error(fmt::format("--gpu-bind names GPU {}, and the step has {} there, counted from 0", width - 1,
                            counted(std::ssize(usable), "GPU")));
  }
  Indexes chosen;
  for (; mask != 0; mask &= mask - 1)
    chosen.push_back(usable[static_cast<std::size_t>(std::countr_zero(mask))]);
  return chosen;
}

}  // namespace

std::vector<Indexes> gpusSeenBy(const std::vector<StepSlot>& slots, const NodeShare& share,
                                const steps::StepRequest& request) {
  using Kind = steps::GpuBinding::Kind;
  const steps::GpuBinding& binding = request.gpuBinding;
  std::set<std::uint32_t> all;
  for (const StepSlot& slot : slots) all.insert(slot.gpus.begin(), slot.gpus.end());
  for (std::uint32_t gpu = 0; request.shareGpus && gpu < share.gpus.size(); ++gpu) all.insert(gpu);
  const Indexes usable(all.begin(), all.end());
  const std::size_t count = std::max<std::size_t>(binding.count, 1);

  std::vector<Indexes> seen;
  // How many ranks so far have had each choice.
  std::map<Indexes, std::size_t> choosers;
  for (const StepSlot& slot : slots) {
    const std::size_t place = seen.size();
    Indexes& own = seen.emplace_back();
    if (binding.kind == Kind::masks && !binding.masks.empty() && !usable.empty()) {
      own = gpusInMask(binding.masks[place % binding.masks.size()], usable);
    } else if (!request.shareGpus || usable.empty()) {
      own = slot.gpus;
    } else if (binding.kind == Kind::closest) {
      own = gpusNear(slot.cpus, usable, share);
    } else if (binding.kind == Kind::single) {
      const Indexes near = gpusNear(slot.cpus, usable, share);
      own = {near[choosers[near]++ / count % near.size()]};
    } else if (binding.kind == Kind::perRank) {
      for (std::size_t next = 0; next < std::min(count, usable.size()); ++next)
        own.push_back(usable[(place * count + next) % usable.size()]);
    } else {
      own = usable;
    }
  }
  return seen;
}

}  // namespace gangway::mpi
