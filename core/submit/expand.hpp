// Turns a submit file into the cluster that it describes (docs/submit.md).
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/cluster.hpp"
#include "core/model/dependency.hpp"

namespace gangway::submit {

struct Source {
  // What messages call it.
  std::string name;
  std::string text;
};

struct Options {
  // What relative paths start from. Absolute.
  std::string directory;
  // The submitter's, as NAME=value, for `getenv` and $ENV().
  std::vector<std::string> environment;
  // `name=value` words of the command line. They hold against the file's own definitions.
  std::vector<std::string> overrides;
  // The value of $(Cluster).
  ClusterId clusterId{1};
  // Whether to check that the executable, input and directories exist.
  bool checkFiles = true;
  // For a dry run: a missing input file or output directory is only a warning.
  bool lenient = false;
  // What commands and standard input gave. Copies of the options share it, so expanding again runs nothing
  // twice.
  std::shared_ptr<std::map<std::string, std::string>> streams =
      std::make_shared<std::map<std::string, std::string>>();
  // Lines to read before the file, and before each queue statement: condor_submit's `name=value` and -append.
  std::vector<std::string> prelude;
  std::vector<std::string> appended;
  // What follows `queue`, for a file that has no queue statement.
  std::optional<std::string> queue;
  // Refuses to read files or run commands.
  bool sealed = false;
  // Macros that the caller defines in case the file wants them. They get no warning if it does not.
  std::vector<std::string> offered;
  // Besides those that the file states.
  std::vector<Dependency> after;
};

struct Expansion {
  Cluster cluster;
  // Each with its file and line.
  std::vector<std::string> warnings;
  // If set, the result holds only for Options::clusterId: reserve an id, and expand again.
  bool usesClusterId = false;
};

// Throws Error with file, line, cause and remedy.
Expansion expand(const Source& source, const Options& options);

}  // namespace gangway::submit
