// The connections of the agents: decodes their messages for the queue and the API, and carries orders back. A
// message that is damaged or out of turn closes its own link and harms nothing else.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "negotiator/server/api.hpp"

namespace gangway {

class AgentLinks {
 public:
  AgentLinks(Loop& loop, const std::string& path, Engine& engine, Api& api);

 private:
  struct Link {
    std::unique_ptr<Channel> channel;
    // Empty until Hello.
    std::string agent;
    bool isNode = false;
    std::map<std::uint64_t, Reply> calls;
  };

  void accept(Descriptor socket);
  void receive(LinkId id, wire::ToNegotiator message);
  void greet(LinkId id, const wire::Hello& hello);
  void call(LinkId id, wire::Call call);
  void send(LinkId id, const wire::ToAgent& message);
  void close(LinkId id, const std::string& reason);

  Loop& loop_;
  Engine& engine_;
  Api& api_;
  std::uint64_t lastId_ = 0;
  std::map<LinkId, Link> links_;
  std::map<std::string, LinkId> linkOfAgent_;
  Listener listener_;
};

}  // namespace gangway
