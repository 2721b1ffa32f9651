// Where a node's scratch directories are, and how much of their disk is kept free (docs/nodes.md).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/config/care_config.hpp"
#include "core/model/ids.hpp"
#include "core/os/file_tree.hpp"

namespace gangway::agent {

// Makes the directory that `config` asks for, and has keeper::scratchRoot() give it. While an earlier one
// holds jobs or their outputs, that stays in use. Blocks, and throws Error.
void placeScratch(const std::string& agentDirectory, const ScratchConfig& config);

// What jobs must leave free, for the store, the logs and each other.
DiskSpace reserveOn(const DiskRoom& room, std::optional<MiB> configured);

// Whether so little of the reserve is left that no job should start.
bool isNearlyFull(const DiskRoom& room, std::optional<MiB> configuredReserve);

// What jobs may request in all.
MiB diskToOffer(const DiskRoom& room, std::optional<MiB> configuredReserve);

// What the attempt's files below `root` take, rounded up. Blocks.
std::int64_t scratchKib(const std::string& root, AttemptId attempt);

// What each attempt holds below `root`, with the files that it has deleted but keeps open. Blocks.
std::map<AttemptId, TreeSize> measureScratch(const std::string& root, const std::vector<AttemptId>& attempts,
                                             Time recentSince);

}  // namespace gangway::agent
