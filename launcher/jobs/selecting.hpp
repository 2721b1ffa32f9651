// How commands name jobs, and what rm, hold, release and edit share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway {

// --user and --constraint.
void declareFilters(CommandLine& line, Selection& selection);
// JOB... and the filters.
void declareSelection(CommandLine& line, Selection& selection);

bool looksLikeJobId(const std::string& word);

// These throw UsageError, which points at the spot of a wrong expression.
void checkIds(const std::vector<std::string>& ids);
void checkExpression(const std::string& place, const std::string& text);
void checkSelection(const Selection& selection);

// The names given to --attributes, which goes only with --json.
std::vector<std::string> attributesAskedFor(const std::optional<std::string>& names, bool json);

// Adds --all and --json, parses, and refuses a change that selects nothing. `afterParsing` may move words out
// of the selection. Then makes the change and reports it with `pastTense`, such as "Removed". Gives the
// status.
int runChange(CommandLine& line, Change& change, const char* pastTense,
              const std::function<void()>& afterParsing = {});

}  // namespace gangway
