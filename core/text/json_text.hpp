// JSON as text that can always be written.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace gangway {

// Paths, arguments and output are bytes. Those that are not UTF-8 become U+FFFD, where dump() would throw.
// Without an indent it is one line.
inline std::string jsonText(const nlohmann::json& json, int indent = -1) {
  return json.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace gangway
