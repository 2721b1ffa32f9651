// Runs a step in the allocation that this process is in, as if it were a child process.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/steps/request.hpp"

namespace gangway {

// Whether this process runs under a batch script, or in an allocation's shell.
bool insideAllocation();

// The allocation's own, which is the default for its steps.
Mapping allocationMapping();

struct StepStreams {
  // Each line starts with its rank.
  bool label = false;
  // Files in place of this process's streams. `node` counts the step's nodes from 0.
  using FileOfRank = std::function<std::string(std::uint32_t step, std::uint32_t rank, std::uint32_t node,
                                               const std::string& nodeName)>;
  std::optional<std::string> input;
  FileOfRank output;
  FileOfRank error;
  // Whether those two are added to, and not emptied.
  bool append = false;
  // Gives rank 0 a terminal.
  bool terminal = false;
};

// Finds the program on the PATH, and adds the caller's umask, and its directory and limits unless they are
// given. The request's environment is added to the caller's. Returns the step's status as a shell would give
// it, after saying on standard error why it failed. Throws ProgramError and Error.
int runStep(steps::StepRequest request, const StepStreams& streams = {});

}  // namespace gangway
