#include "core/survey/node_use.hpp"

#include <string>

#include "core/attributes/node.hpp"

namespace gangway {

NodeShare unusedOn(const classad::Ad& node) {
  return {node_attr::cpus.of(node), node_attr::gpus.of(node), MiB{node_attr::memory.of(node)}};
}

NodeShare usedOn(const classad::Ad& node) {
  const NodeShare unused = unusedOn(node);
  return {node_attr::totalCpus.of(node) - unused.cpus, node_attr::totalGpus.of(node) - unused.gpus,
          MiB{node_attr::totalMemory.of(node)} - unused.memory};
}

bool takesJobs(const classad::Ad& node) {
  const std::string status = node_attr::status.of(node);
  return status == "Claimed" || status == "Unclaimed";
}

}  // namespace gangway
