// The JSON text in which values are stored (docs/formats.md). Reading throws Error.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "negotiator/queue/changes.hpp"

namespace gangway {

std::string toRecord(const Cluster& cluster);
std::string toRecord(const JobState& state);
std::string toRecord(const Attempt& attempt);
std::string toRecord(const NodeRecord& node);

std::shared_ptr<const Cluster> clusterFromRecord(std::string_view text);
std::shared_ptr<const JobState> stateFromRecord(std::string_view text);
Attempt attemptFromRecord(std::string_view text);
NodeRecord nodeFromRecord(std::string_view text);

}  // namespace gangway
