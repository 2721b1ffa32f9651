#include "mpi/fabric/node_traits.hpp"

#include <set>
#include <utility>

#include "core/text/error.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {

NodeTraits NodeTraits::probe(const GangPlan& plan, Starter& starter) {
  NodeTraits traits{.devices = FabricDevices::read()};
  if (!plan.oneHost) {
    traits.interfaces = readInterfaces(plan.peerAddress);
    traits.namedInterfaces = plan.interface;
    if (!plan.interface.empty()) markNamed(traits.interfaces, plan.interface);
  }
  for (std::set<std::uint32_t> seen; const RankPlan& rank : plan.ranks) {
    traits.parts.push_back(rank.part);
    if (seen.insert(rank.part).second) traits.openMpi.push_back(filesOf(rank.process, starter));
  }
  return traits;
}

OpenMpiFiles NodeTraits::filesOf(const ProcessPlan& process, Starter& starter) {
  OpenMpiFiles files =
      OpenMpiFiles::read(Environment(process.environment), linkedLibraries(process, starter));
  std::erase_if(files.values, [](const auto& entry) {
    const std::string& name = entry.first;
    return name != "mtl" && name != "osc" && name != "topo" && !name.ends_with("_if_include") &&
           !name.ends_with("_if_exclude");
  });
  return files;
}

std::string NodeTraits::encode(NodeIndex node) const {
  std::string bytes = fields(node, devices.any, devices.psm, namedInterfaces, interfaces.size());
  for (const Interface& interface : interfaces)
    bytes += fields(interface.name, interface.address, interface.prefixBits, interface.speed, interface.role);
  bytes += fields(openMpi.size());
  for (const OpenMpiFiles& files : openMpi) {
    bytes += fields(files.linked, files.complete, files.pmix, files.values.size());
    for (const auto& [name, value] : files.values) bytes += fields(name, value);
  }
  bytes += fields(parts.size());
  for (const std::uint32_t part : parts) bytes += fields(part);
  return bytes;
}

std::vector<NodeTraits> NodeTraits::decode(std::string_view bytes, std::size_t count) {
  std::vector<NodeTraits> nodes(count);
  for (FieldReader reader(bytes); !reader.rest().empty();) {
    const std::uint64_t node = reader.number();
    if (node >= count) throw Error("the traits of a node that is not in the gang");
    NodeTraits& traits = nodes[node];
    traits.devices = {reader.number<bool>(), reader.number<bool>()};
    traits.namedInterfaces = reader.text();
    for (auto left = reader.number(); left > 0; --left) {
      traits.interfaces.push_back({std::string(reader.text()), reader.number<std::uint32_t>(),
                                   reader.number<std::uint32_t>(), reader.number<std::uint32_t>(),
                                   reader.number<Interface::Role>()});
    }
    for (auto left = reader.number(); left > 0; --left) {
      traits.openMpi.push_back({reader.number<bool>(), reader.number<bool>(), std::string(reader.text())});
      for (auto values = reader.number(); values > 0; --values) {
        const std::string name(reader.text());
        traits.openMpi.back().values[name] = reader.text();
      }
    }
    for (auto left = reader.number(); left > 0; --left)
      traits.parts.push_back(reader.number<std::uint32_t>());
  }
  return nodes;
}

std::string commonPmixLibrary(const std::vector<NodeTraits>& nodes, NodeIndex self) {
  std::set<std::string> releases;
  for (const NodeTraits& node : nodes) {
    for (const OpenMpiFiles& files : node.openMpi)
      releases.insert(files.pmix.substr(files.pmix.rfind('/') + 1));
  }
  return releases.size() == 1 ? nodes.at(self).openMpi.at(0).pmix : "";
}

std::vector<std::uint32_t> partsOfRanks(const GangPlan& plan, const std::vector<NodeTraits>& nodes) {
  std::vector<std::size_t> taken(nodes.size());
  std::vector<std::uint32_t> parts;
  parts.reserve(plan.nodeOfRank.size());
  for (const NodeIndex node : plan.nodeOfRank) {
    if (taken.at(node) == nodes[node].parts.size()) throw Error("a node has not told of all its ranks");
    parts.push_back(nodes[node].parts[taken[node]++]);
  }
  return parts;
}

}  // namespace gangway::mpi
