// A study's report in each of its forms.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "launcher/scale/analysis.hpp"

namespace gangway::scale {

// "Strong scaling of ./solve: 1 slot a node, 3 runs each".
std::string headline(const Study& study);
// The headings, then a row for each count.
std::vector<std::vector<std::string>> resultRows(const Study& study, const Analysis& analysis);
// Three or four significant digits.
std::string formatFigure(double figure);

// The table, a plot of speedups against the ideal, and the conclusions.
std::string reportText(const Study& study, const Analysis& analysis);
// Numbers only. A count without a figure has empty cells.
std::string reportCsv(const Study& study, const Analysis& analysis);
nlohmann::json reportJson(const Study& study, const Analysis& analysis);
std::string reportPage(const Study& study, const Analysis& analysis);

}  // namespace gangway::scale
