#include "mpi/fabric/transports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>

#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// With it, Debian's Open MPI 4 has no one-sided calls between nodes, whatever their NICs.
constexpr std::string_view debiansOsc = "^ucx,pt2pt";

template <class Test>
bool anyFiles(const std::vector<NodeTraits>& nodes, Test test) {
  return std::ranges::any_of(nodes,
                             [&](const NodeTraits& node) { return std::ranges::any_of(node.openMpi, test); });
}

// The value that all of the gang's files give, which is empty if none does. Absent if they differ, or are not
// known.
std::optional<std::string> commonValue(const std::vector<NodeTraits>& nodes, const std::string& name) {
  std::set<std::string> values;
  for (const NodeTraits& node : nodes) {
    for (const OpenMpiFiles& files : node.openMpi) {
      if (!files.complete) return std::nullopt;
      values.insert(files.values.contains(name) ? files.values.at(name) : "");
    }
  }
  return values.size() == 1 ? std::optional(*values.begin()) : std::nullopt;
}

bool anyFabric(const std::vector<NodeTraits>& nodes) {
  return std::ranges::any_of(nodes, [](const NodeTraits& node) { return node.devices.any; });
}

std::string namesOf(const Interfaces& interfaces) {
  std::set<std::string> names;
  for (const Interface& interface : interfaces) names.insert(interface.name);
  return fmt::format("{}", fmt::join(names, ","));
}

bool allHaveTheSameSubnets(const std::vector<Interfaces>& nodes) {
  std::set<std::set<std::string>> kinds;
  for (const Interfaces& own : nodes) {
    std::set<std::string> subnets;
    for (const Interface& interface : own) subnets.insert(interface.subnet());
    kinds.insert(subnets);
  }
  return kinds.size() == 1;
}

// For a launcher, which gives all nodes one value.
std::string listForAll(const std::vector<Interfaces>& chosen) {
  std::set<std::string> lists;
  std::set<std::string> subnets;
  for (const Interfaces& own : chosen) {
    lists.insert(namesOf(own));
    for (const Interface& interface : own) subnets.insert(interface.subnet());
  }
  return fmt::format("{}", fmt::join(lists.size() == 1 ? lists : subnets, ","));
}

}  // namespace

Transports::Transports(const std::vector<NodeTraits>& nodes, NodeIndex self, bool tune) {
  if (tune) tuneOpenMpi(nodes);
  restrictInterfaces(nodes, self);
}

void Transports::tuneOpenMpi(const std::vector<NodeTraits>& nodes) {
  const bool linked = !anyFiles(nodes, [](const OpenMpiFiles& files) { return !files.linked; });
  const bool psm = std::ranges::any_of(nodes, [](const NodeTraits& node) { return node.devices.psm; });
  // Each PSM library takes 100 ms to find that it has no device. A list of components to use is left alone.
  if (const auto mtl = commonValue(nodes, "mtl");
      linked && !psm && mtl && (mtl->empty() || mtl->starts_with('^')))
    settings_.push_back({"OMPI_MCA_mtl", mtl->empty() ? "^psm,psm2" : *mtl + ",psm,psm2"});

  if (nodes.size() == 1) return;
  // The client of PMIx 4.2.2 never finds a remote rank's node id. Without it, treematch prints N² errors and
  // may exit, under any launcher.
  const auto findsNodes = [](const OpenMpiFiles& files) {
    return !files.pmix.ends_with("/libpmix.so.2.6.2");
  };
  if (linked && !anyFiles(nodes, findsNodes) && commonValue(nodes, "topo") == "")
    settings_.push_back({"OMPI_MCA_topo", "^treematch"});

  if (commonValue(nodes, "osc") != debiansOsc) return;
  // A script may load another Open MPI, which must keep UCX for its fabric. The empty list allows all
  // components.
  settings_.push_back({"OMPI_MCA_osc", linked || !anyFabric(nodes) ? "^ucx" : ""});
}

void Transports::restrictInterfaces(const std::vector<NodeTraits>& nodes, NodeIndex self) {
  std::vector<Interfaces> present;
  present.reserve(nodes.size());
  for (const NodeTraits& node : nodes) present.push_back(node.interfaces);
  const std::vector<Interfaces> chosen = chooseInterfaces(present);
  // PyTorch's Gloo would listen where the host's name leads, which on Debian is loopback.
  const Interfaces& usable = chosen.empty() ? present[self] : chosen[self];
  const auto best =
      chosen.empty() ? std::ranges::find(usable, Interface::Role::route, &Interface::role) : usable.begin();
  if (best != usable.end()) settings_.push_back({"GLOO_SOCKET_IFNAME", best->name});
  if (chosen.empty()) return;

  const bool named = std::ranges::any_of(
      chosen, [](const Interfaces& own) { return own.front().role == Interface::Role::named; });
  const auto siteChooses = [&](const std::string& stem) {
    return anyFiles(nodes, [&](const OpenMpiFiles& files) {
      return files.values.contains(stem + "_if_exclude") ||
             (!named && files.values.contains(stem + "_if_include"));
    });
  };
  if (!siteChooses("btl_tcp")) {
    const std::string& asNamed = nodes[self].namedInterfaces;
    settings_.push_back({"OMPI_MCA_btl_tcp_if_include",
                         asNamed.empty() ? namesOf(chosen[self]) : asNamed,
                         {"OMPI_MCA_btl_tcp_if_exclude"}});
  }
  // mpirun refuses an include list beside a user's --mca oob_tcp_if_exclude, and its daemons try one address
  // after another. So they get a list only where a wrong address would be routed away, and time out.
  if ((named || !allHaveTheSameSubnets(present)) && !siteChooses("oob_tcp") && !siteChooses("prte")) {
    settings_.push_back({"OMPI_MCA_oob_tcp_if_include", listForAll(chosen), {"OMPI_MCA_oob_tcp_if_exclude"}});
    settings_.push_back({"PRTE_MCA_prte_if_include",
                         listForAll(chosen),
                         {"PRTE_MCA_prte_if_exclude", "OMPI_MCA_oob_tcp_if_exclude"}});
  }
  for (const char* name : {"HYDRA_IFACE", "I_MPI_HYDRA_IFACE", "FI_TCP_IFACE", "FI_SOCKETS_IFACE"})
    settings_.push_back({name, chosen[self].front().name});
  settings_.push_back({"NCCL_SOCKET_IFNAME", "=" + namesOf(chosen[self])});
  // UCX has one list for all kinds of devices, so it would lose a fabric's.
  if (!anyFabric(nodes)) settings_.push_back({"UCX_NET_DEVICES", namesOf(chosen[self])});
}

void Transports::addTo(Environment& environment) const {
  const auto isSet = [&](const std::string& name) { return environment.find(name).has_value(); };
  for (const Setting& setting : settings_) {
    if (std::ranges::none_of(setting.rivals, isSet)) environment.suggest(setting.name, setting.value);
  }
}

void reconcileInterfaces(Environment& environment) {
  const std::string excluded = environment.find("OMPI_MCA_btl_tcp_if_exclude").value_or("");
  const auto included = environment.find("OMPI_MCA_btl_tcp_if_include");
  if (excluded.empty() || !included) return;
  const std::vector<std::string> unwanted = split(excluded, ",");
  std::vector<std::string> wanted = split(*included, ",");
  // Wrappers exclude lo, also on a machine that has nothing else.
  std::erase_if(wanted,
                [&](const auto& name) { return name != "lo" && std::ranges::count(unwanted, name) > 0; });
  const auto isSubnet = [](const std::string& word) {
    return word.find('/') != word.npos && !word.starts_with("127.");
  };
  if (wanted.empty() || (*included != "lo" && std::ranges::any_of(unwanted, isSubnet)))
    return environment.erase("OMPI_MCA_btl_tcp_if_include");
  environment.set("OMPI_MCA_btl_tcp_if_include", join(wanted, ","));
  environment.erase("OMPI_MCA_btl_tcp_if_exclude");
}

}  // namespace gangway::mpi
