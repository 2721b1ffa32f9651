// Where a local pool keeps its state. The directory has mode 0700, which is what guards its sockets.
#pragma once

#include <string>

namespace gangway {

// The agent that commands talk to. It has no slots.
inline constexpr const char* submitAgentName = "submit";

struct Home {
  // Absolute.
  std::string root;

  // $GANGWAY_HOME, or ~/.gangway.
  static Home fromEnvironment();

  // May be absent: every setting has a default.
  std::string config() const { return root + "/pool.toml"; }
  std::string apiSocket() const { return root + "/api.sock"; }

  std::string negotiatorDirectory() const { return root + "/negotiator"; }
  std::string negotiatorSocket() const { return negotiatorDirectory() + "/agents.sock"; }
  std::string negotiatorLock() const { return negotiatorDirectory() + "/negotiator.lock"; }
  std::string negotiatorLog() const { return negotiatorDirectory() + "/negotiator.log"; }
  std::string decisionLog() const { return negotiatorDirectory() + "/decisions.log"; }
  std::string store() const { return negotiatorDirectory() + "/queue.db"; }

  std::string agentDirectory(const std::string& name) const { return root + "/agents/" + name; }
  std::string agentLock(const std::string& name) const { return agentDirectory(name) + "/agent.lock"; }
  std::string agentLog(const std::string& name) const { return agentDirectory(name) + "/agent.log"; }
  std::string keeperLock(const std::string& name) const { return agentDirectory(name) + "/keeper.lock"; }
};

}  // namespace gangway
