// Runs a command inside a running job, beside its ranks, as if it were a child process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

struct Entry {
  JobId job;
  // Empty for the owner's shell.
  std::vector<std::string> command;
  // Beside this rank, where it reads standard input; or, if absent, once beside each.
  std::optional<std::uint32_t> rank = 0;
  bool terminal = false;
  // Each line starts with its rank.
  bool label = false;
};

// The status that tells of Gangway's failure and not the command's, as with ssh.
inline constexpr int entryFailed = 255;

// Gives the command's status as a shell would, or the highest of several. Throws Error if the job does not
// run or is another user's.
int enterJob(const Client& client, const Entry& entry);

// "12.3", or "12" for a cluster's only running job. Throws Error.
JobId soleJob(const Client& client, const std::string& id);

}  // namespace gangway
