// The job that runs a command line in the caller's directory and environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/cluster.hpp"
#include "core/text/error.hpp"

namespace gangway {

struct CommandJob {
  // The program is looked for on the caller's PATH. No word is interpreted.
  std::vector<std::string> command;
  // With either it is a gang, which ends with its last rank. `slots` is the total, and defaults to `nodes`.
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> slots;
  // For each slot.
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;
  std::optional<std::int64_t> gpus;
  std::optional<Duration> timeLimit;
  bool exclusive = false;
  std::optional<std::string> name;
  std::optional<std::string> requirements;
  // Whether it may run on nodes that do not share the caller's files. Those get its program, the files that
  // its arguments name, and `files`.
  bool mayTravel = false;
  std::vector<std::string> files;

  bool isGang() const { return nodes || slots; }
  bool startsMpirun() const;
};

// The program is missing, or cannot be run.
class ProgramError : public Error {
 public:
  ProgramError(const std::string& message, int shellStatus) : Error(message), status(shellStatus) {}
  // 127 or 126, as from a shell.
  int status;
};

// For each argument that names something else on a node that does not see the caller's directory, a warning.
std::vector<std::string> argumentsThatStayBehind(const CommandJob& job);

// `extra` has the last word: files for input and output, for example. Throws ProgramError and UsageError.
Cluster clusterOf(const CommandJob& job, const classad::Ad& extra);

}  // namespace gangway
