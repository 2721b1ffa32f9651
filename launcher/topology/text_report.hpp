// Topology reports for the terminal (docs/nodes.md#topology). Each returns whole lines.
#pragma once

#include <string>
#include <vector>

#include "core/survey/rank_map.hpp"
#include "core/survey/survey.hpp"

namespace gangway {

std::string poolText(const Survey& survey);
// No line of the drawing is wider than `columns`. The survey is for what is odd about the node.
std::string nodeText(const Survey& survey, const SurveyedNode& node, std::size_t columns);
std::string rankText(const std::vector<RankPlace>& places);

}  // namespace gangway
