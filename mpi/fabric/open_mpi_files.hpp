// What the site and the user have set in Open MPI's parameter files. A variable replaces the value in those
// files, so Gangway must know that value before it sets one.
#pragma once

#include <map>
#include <string>

#include "core/process/environment.hpp"
#include "core/process/starter.hpp"

namespace gangway::mpi {

struct OpenMpiFiles {
  // Whether the program is linked with this installation. If not, as for a script, it is the one that the
  // job's paths lead to, and the script may yet load another.
  bool linked = false;
  // Whether any of them may be replaced: all files were found, and none of them overrides variables.
  bool complete = false;
  std::map<std::string, std::string> values;

  // `library` is the libmpi that the program is linked with, or empty. `root` goes before each path.
  static OpenMpiFiles read(const Environment& environment, const std::string& library,
                           const std::string& root = "");
};

// The path of the libmpi that the dynamic loader would give `process`; empty if none. Blocks.
std::string linkedMpiLibrary(const ProcessPlan& process, Starter& starter);

}  // namespace gangway::mpi
