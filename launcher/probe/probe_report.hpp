// A probe's results for the terminal, for scripts, and as a page with a heat map.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "launcher/probe/probe_job.hpp"

namespace gangway::probe {

std::string probeText(const Probe& probe);
nlohmann::json probeJson(const Probe& probe);
std::string probePage(const Probe& probe);

// For `gangway topology`. The text is empty if nothing is kept.
std::string keptText(const KeptResults& kept);
nlohmann::json keptJson(const KeptResults& kept);
std::string keptHtml(const KeptResults& kept);

// The headings first. Beyond 32 nodes there are only the median, and the nodes with a finding of their own.
std::vector<std::vector<std::string>> nodeRows(const std::vector<ProbedNode>& nodes,
                                               const std::vector<ProbeFinding>& findings,
                                               const KeptResults& kept);
std::string headlineOf(const Probe& probe);

}  // namespace gangway::probe
