// Topology reports as self-contained pages.
#pragma once

#include <string>
#include <vector>

#include "core/survey/rank_map.hpp"
#include "core/survey/survey.hpp"

namespace gangway {

// Draws one node of each kind, so that the page stays small for any pool. `more` is markup for its end.
std::string poolPage(const Survey& survey, const std::string& more = "");
std::string nodePage(const Survey& survey, const SurveyedNode& node, const std::string& more = "");
std::string rankPage(const std::string& job, const std::string& summary,
                     const std::vector<RankPlace>& places);

}  // namespace gangway
