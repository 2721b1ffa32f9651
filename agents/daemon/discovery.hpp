// What an agent finds out about its node as it starts. Blocks.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "agents/daemon/options.hpp"
#include "agents/sandbox/site.hpp"
#include "core/topology/topology.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

struct Discovery {
  NodeOffer offer;
  Site site;
};

// Throws Error.
Discovery discoverNode(const Options& options, const wire::Settings& settings);

// Lays the admin's resources and attributes over what the node found.
NodeOffer withSettings(NodeOffer offer, const wire::Settings& settings);

// The real threads of each CPU, or nothing if there are too few for each CPU to have its own. Pretend CPUs
// get equal shares of `own`.
std::vector<std::vector<std::uint32_t>> bindingsOf(const Topology& topology,
                                                   const std::vector<std::uint32_t>& own);

// What is left for jobs once the kernel, the daemons and the admin have theirs.
MiB memoryToOffer(MiB present);

// HTCondor's machine attributes, from the text of /etc/os-release and /proc/cpuinfo.
AdText describeSystem(std::string_view osRelease, std::string_view cpuInfo);

OwnerRules ownerRulesOf(const Options& options);

}  // namespace gangway::agent
