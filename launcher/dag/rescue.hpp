// Rescue files and save points: which nodes are done, as DAGMan writes it. All throw Error.
#pragma once

#include <string>

#include "launcher/dag/flow.hpp"

namespace gangway::dag {

// The file that a new run of the request begins from, or empty.
std::string rescueFileToUse(const Request& request, const Settings& settings);
// The number at the end of such a file's name, or 0.
int rescueNumberOf(const std::string& path);
// Renames the rescue files with a higher number to NAME.old.
void setRescueFilesAside(const Request& request, int after);

// Writes the next rescue file, and gives its path.
std::string writeRescueFile(const Request& request, const Workflow& workflow, const Flow& flow);
void writeSavePoint(const std::string& path, const Workflow& workflow, const Flow& flow);

}  // namespace gangway::dag
