// Where a host keeps its state. A local pool's home has mode 0700. A joined host's may be entered by
// everyone, for api.sock, and what is secret in it has a mode of its own.
#pragma once

#include <string>

namespace gangway {

// The agent that commands talk to. It has no slots.
inline constexpr const char* submitAgentName = "submit";

// A joined host's home, unless GANGWAY_HOME names another.
inline constexpr const char* systemHome = "/var/lib/gangway";

struct Home {
  // Absolute.
  std::string root;
  // Which negotiator's files are meant. Only a local pool with failover has a second one.
  std::string negotiator = "negotiator";

  // $GANGWAY_HOME; or systemHome, if this host has joined a pool and the user has no local one; or
  // ~/.gangway.
  static Home fromEnvironment();

  // May be absent: every setting has a default.
  std::string config() const { return root + "/pool.toml"; }
  std::string hostConfig() const { return root + "/host.toml"; }
  std::string apiSocket() const { return root + "/api.sock"; }

  std::string negotiatorDirectory() const { return root + "/" + negotiator; }
  std::string negotiatorSocket() const { return negotiatorDirectory() + "/agents.sock"; }
  std::string negotiatorLock() const { return negotiatorDirectory() + "/negotiator.lock"; }
  // A pid lock, held for as long as the negotiator leads. The file has its epoch.
  std::string leaderLock() const { return negotiatorDirectory() + "/leader.lock"; }
  std::string negotiatorLog() const { return negotiatorDirectory() + "/negotiator.log"; }
  // The pool's certificate authority, with its key.
  std::string authority() const { return root + "/negotiator/authority.pem"; }
  std::string decisionLog() const { return negotiatorDirectory() + "/decisions.log"; }
  std::string store() const { return negotiatorDirectory() + "/queue.db"; }

  std::string agentDirectory(const std::string& name) const { return root + "/agents/" + name; }
  std::string agentLock(const std::string& name) const { return agentDirectory(name) + "/agent.lock"; }
  std::string agentLog(const std::string& name) const { return agentDirectory(name) + "/agent.log"; }
  // A joined host's key and certificate.
  std::string identity(const std::string& name) const { return agentDirectory(name) + "/identity.pem"; }
  std::string keeperLock(const std::string& name) const { return agentDirectory(name) + "/keeper.lock"; }
};

}  // namespace gangway
