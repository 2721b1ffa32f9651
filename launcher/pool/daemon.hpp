// Starting and ending the processes of a pool on this machine. Call only while the process has one thread.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/descriptor.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

struct Daemon {
  // "negotiator", "agent" or "etcd".
  std::string role;
  std::string name;
  std::string directory;
  std::string lock;
  std::string log;
  // The signal that shuts it down for good.
  int shutdownSignal = 0;
  // The daemon's program's name, and then its arguments.
  std::vector<std::string> command;

  // Nothing while it is down.
  std::optional<pid_t> pid() const;
};

enum class Lifetime {
  independent,
  // Shuts down when this process dies, however that happens.
  tied,
};

// Starts all at once, each in a session of its own, and returns when each has said that it is ready. Throws
// Error with what the first to fail had to say.
void startDaemons(const std::vector<Daemon>& daemons, Lifetime lifetime);

// Sends `signal`, then SIGKILL to those left after `grace`, and returns when all are gone.
void endProcesses(const std::vector<pid_t>& pids, int signal, Duration grace);

}  // namespace gangway
