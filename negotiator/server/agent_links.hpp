// The connections of the agents: decodes their messages for the queue and the API, and carries orders back. A
// message that is damaged or out of turn closes its own link and harms nothing else. An agent
// has the name and the role that its certificate gives it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/tls/tls_channel.hpp"
#include "negotiator/server/api.hpp"
#include "negotiator/server/host_register.hpp"

namespace gangway {

class AgentLinks {
 public:
  AgentLinks(Api& api, HostRegister& hosts, PoolClock& clock);

  void accept(Accepted caller);
  // After the configuration or the register has changed.
  void sendSettings();
  // Tells this manager's own agents the time, if their clock is ahead.
  void sendClock();
  void cutOff(const std::string& agent, const std::string& reason);
  void cutOffAll(const std::string& reason);

  // Lists the agents that have joined: who they are, and the host they call from.
  std::vector<std::pair<Identity, std::string>> present() const;

 private:
  struct Link {
    std::unique_ptr<TlsChannel> channel;
    // The two ends' hosts, which are empty for a Unix socket.
    std::string ownHost;
    std::string host;
    // Empty until Hello.
    std::string agent;
    bool isNode = false;
    std::map<std::uint64_t, Reply> calls;
  };

  bool serves(const Identity& agent) const;
  wire::Settings settingsFor(const Identity& agent) const;
  void receive(LinkId id, wire::ToNegotiator message);
  void greet(LinkId id, wire::Hello hello);
  // Answers the agent's call of that number, unless the link closes first.
  Reply replyTo(LinkId id, std::uint64_t number);
  void call(LinkId id, wire::Call call);
  void send(LinkId id, const wire::ToAgent& message);
  void close(LinkId id, const std::string& reason);

  Loop& loop_;
  Engine& engine_;
  Api& api_;
  HostRegister& hosts_;
  PoolClock& clock_;
  std::uint64_t lastId_ = 0;
  std::size_t mostLinks_ = 0;
  std::map<LinkId, Link> links_;
  std::map<std::string, LinkId> linkOfAgent_;
  // The connections that have yet to say Hello: at most one for each name.
  std::map<std::string, LinkId> newcomers_;
};

}  // namespace gangway
