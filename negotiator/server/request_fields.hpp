// Fields that the bodies of several admins' requests have. Each function throws Error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/policy/policy.hpp"

namespace gangway {

inline constexpr std::size_t maxUserNameBytes = 256;

// "nodes" or "all". All must be known, so that a typo changes nothing.
std::vector<std::string> nodesNamedIn(const nlohmann::json& body, const Policy& policy);
std::optional<Time> momentIn(const nlohmann::json& body, const char* field);
std::string reasonIn(const nlohmann::json& body, const std::string& byDefault);

}  // namespace gangway
