// The caller's end of a remote shell within a gang.
#pragma once

#include <string>
#include <vector>

namespace gangway::mpi {

struct ShellRequest {
  std::string host;
  std::string command;
  bool readsInput = true;

  // The words that ssh or rsh would get. Their options, before or after the host, are skipped. Throws Error.
  static ShellRequest parse(const std::vector<std::string>& words);
};

// Joins the command to this process's standard streams, and returns its status. Throws Error.
int runRemoteShell(const std::string& gangSocket, const ShellRequest& request);

}  // namespace gangway::mpi
