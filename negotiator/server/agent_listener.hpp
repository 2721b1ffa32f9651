// Where other daemons reach the negotiator: its Unix socket, and on a manager its port. It passes agents on
// to their links, enrols hosts that show a token, and serves the routes by which an admin revokes hosts and
// reloads the configuration, as SIGHUP does.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "negotiator/server/agent_links.hpp"

namespace gangway {

// Throws Error if a negotiator must not run in this home.
void checkManager(const Home& home, const HostConfig& host);

class AgentListener {
 public:
  // `config` is the one that `api` and its engine read; a reload replaces it. Throws Error.
  AgentListener(const Home& home, const HostConfig& host, PoolConfig& config, Api& api);

 private:
  struct Joiner {
    explicit Joiner(Loop& loop) : timeout(loop) {}

    TokenTerms token;
    std::string from;
    std::string ownAddress;
    std::optional<TlsChannel> channel;
    Timer timeout;
    bool asked = false;
  };

  void meetJoiner(Accepted caller);
  void enrol(std::uint64_t id, const wire::JoinRequest& request);
  void answerJoiner(std::uint64_t id, const wire::JoinAnswer& answer);

  void addHostRoutes();
  nlohmann::json listHosts() const;
  void reload(const Reply& reply);

  Home home_;
  HostConfig host_;
  PoolConfig& config_;
  Api& api_;
  Engine& engine_;
  Authority authority_;
  Credentials credentials_;
  HostRegister hosts_;
  AgentLinks links_;
  std::uint64_t lastJoiner_ = 0;
  std::map<std::uint64_t, Joiner> joiners_;
  std::list<TlsListener> listeners_;
  Signals hangUp_;
};

}  // namespace gangway
