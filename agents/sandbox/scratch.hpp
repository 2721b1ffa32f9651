// Where a node's scratch directories are, and how much of their disk is kept free (docs/nodes.md).
#pragma once

#include <optional>
#include <string>

#include "core/config/care_config.hpp"
#include "core/os/file_tree.hpp"

namespace gangway::agent {

// Makes the directory that `config` asks for, and has keeper::scratchRoot() give it. While an earlier one
// holds jobs or their outputs, that stays in use. Blocks, and throws Error.
void placeScratch(const std::string& agentDirectory, const ScratchConfig& config);

// What jobs must leave free, for the store, the logs and each other.
DiskSpace reserveOn(const DiskRoom& room, std::optional<MiB> configured = {});

// What jobs may request in all.
MiB diskToOffer(const DiskRoom& room, std::optional<MiB> configuredReserve);

}  // namespace gangway::agent
