#include "core/survey/survey.hpp"

#include <algorithm>

namespace gangway {
namespace {

std::vector<const HeldSlot*> holders(const SurveyedNode& node, std::vector<std::uint32_t> HeldSlot::* held,
                                     std::size_t count) {
  std::vector<const HeldSlot*> found(count, node.wholeFor ? &*node.wholeFor : nullptr);
  for (const auto& slot : node.slots) {
    for (const auto index : slot.*held) {
      if (index < count) found[index] = &slot;
    }
  }
  return found;
}

}  // namespace

std::vector<const HeldSlot*> SurveyedNode::cpuHolders() const {
  return holders(*this, &HeldSlot::cpus, topology().cpus.size());
}

std::vector<const HeldSlot*> SurveyedNode::gpuHolders() const {
  return holders(*this, &HeldSlot::gpus, topology().gpus.size());
}

const SurveyedNode* Survey::find(const std::string& name) const {
  const auto found = std::ranges::find(nodes, name, &SurveyedNode::name);
  return found == nodes.end() ? nullptr : &*found;
}

void Capacity::add(const SurveyedNode& node) {
  ++nodes;
  idleNodes += node.idle() ? 1 : 0;
  cpus += node.cpus();
  freeCpus += node.freeCpus;
  gpus += static_cast<std::int64_t>(node.topology().gpus.size());
  freeGpus += node.freeGpus;
  memory += node.hardware.memory;
  freeMemory += node.freeMemory;
}

}  // namespace gangway
