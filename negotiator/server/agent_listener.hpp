// Where other daemons reach the negotiator: its Unix socket, and on a manager its port. It passes agents on
// to their links, enrols hosts that show a token, and serves the routes by which an admin revokes hosts and
// reloads the configuration, as SIGHUP does.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/server/agent_links.hpp"

namespace gangway {

// Throws Error if a negotiator must not run in this home.
void checkManager(const Home& home, const HostConfig& host);

class AgentListener {
 public:
  // `config` is the one that `api` and its engine read; a reload replaces it. The last two are for the
  // PoolClock. Throws Error.
  AgentListener(const Home& home, const HostConfig& host, PoolConfig& config, Api& api, ClockVerdict verdict,
                std::function<void(bool confirmed)> startOver);

 private:
  struct Revocation;

  // A host that gets one answer: it has shown a token, or a certificate of a former authority.
  struct Joiner {
    explicit Joiner(Loop& loop) : timeout(loop) {}

    TokenTerms token;
    std::string from;
    std::string ownAddress;
    std::optional<TlsChannel> channel;
    Timer timeout;
    bool asked = false;
  };

  void meet(Accepted caller);
  std::uint64_t addJoiner(Accepted caller,
                          std::function<void(std::uint64_t id, std::string_view frame)> onFrame);
  void exchangeCertificate(Accepted caller, const Certificate& former);
  void enrol(std::uint64_t id, const wire::JoinRequest& request);
  void answerJoiner(std::uint64_t id, const wire::JoinAnswer& answer);

  void addHostRoutes();
  nlohmann::json listHosts() const;
  std::vector<std::string> nodeWarnings() const;
  void reload(const Reply& reply);

  // In revocation_route.cpp.
  void revoke(const Request& request, const Reply& reply);
  void carryOut(const std::shared_ptr<Revocation>& revocation, const Reply& reply);
  void adopt(const Authority& successor);

  Home home_;
  HostConfig host_;
  PoolConfig& config_;
  Api& api_;
  Engine& engine_;
  // As it was when the term began. The register has the present one.
  Authority firstAuthority_;
  Credentials credentials_;
  PoolClock clock_;
  HostRegister hosts_;
  AgentLinks links_;
  std::uint64_t lastJoiner_ = 0;
  std::map<std::uint64_t, Joiner> joiners_;
  // The Unix socket, and then a manager's port.
  std::list<TlsListener> listeners_;
  bool replacing_ = false;
  Timer closeLinks_;
  Signals hangUp_;
};

}  // namespace gangway
