// What the site and the user have set in Open MPI's parameter files. A variable replaces the value in those
// files, so Gangway must know that value before it sets one.
#pragma once

#include <map>
#include <string>

#include "core/process/environment.hpp"
#include "core/process/starter.hpp"

namespace gangway::mpi {

// Paths, or empty for a library that the program is not linked with.
struct LinkedLibraries {
  std::string mpi;
  std::string pmix;
};

struct OpenMpiFiles {
  // Whether the program is linked with this installation. If not, as for a script, it is the one that the
  // job's paths lead to, and the script may yet load another.
  bool linked = false;
  // Whether any of them may be replaced: all files were found, and none of them overrides variables.
  bool complete = false;
  // The real path of its libpmix, whose name tells the release; empty if none was found.
  std::string pmix;
  std::map<std::string, std::string> values;

  // `root` goes before each path.
  static OpenMpiFiles read(const Environment& environment, const LinkedLibraries& libraries,
                           const std::string& root = "");
};

// What the dynamic loader would give `process`. Blocks.
LinkedLibraries linkedLibraries(const ProcessPlan& process, Starter& starter);

}  // namespace gangway::mpi
