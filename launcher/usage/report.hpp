// The forms of "gangway usage". Each takes the answer of GET /v1/usage, and what its rows are by.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace gangway::usage {

std::string reportText(const nlohmann::json& report, const std::string& by);
std::string reportCsv(const nlohmann::json& report);
std::string reportPage(const nlohmann::json& report, const std::string& by);

}  // namespace gangway::usage
