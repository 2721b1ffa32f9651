// A submit host's half of the way from a client to a job. For each connection it asks the negotiator where
// the job is and whether the user may enter it, calls the agent there, and passes frames both ways unread. It
// keeps nothing that matters: when it dies, the two ends meet again through its successor.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agents/relay/negotiator_calls.hpp"
#include "core/stream/request.hpp"
#include "core/tls/tls_channel.hpp"

namespace gangway::relay {

inline constexpr std::size_t maxStreamsOfUser = 512;

// What an answer of the negotiator that is not 200 means to a client.
stream::Reply replyForRefusal(const HttpResponse& response);

class ClientRelay {
 public:
  struct Setting {
    NegotiatorCalls negotiator;
    // The host of the negotiator, for an agent beside it whose address is only a port.
    std::function<std::string()> managerHost;
    // A local pool's one user has no limit.
    bool manyUsers = false;
  };

  ClientRelay(Loop& loop, Credentials credentials, Setting setting)
      : loop_(loop), credentials_(std::move(credentials)), setting_(std::move(setting)) {}

  // `socket` has asked for `target` with an Upgrade header, and has been told to go on.
  void accept(Descriptor socket, const std::string& user, const std::string& target);

 private:
  struct Connection {
    std::string user;
    std::uint64_t call = 0;
    std::optional<Channel> client;
    std::optional<TlsChannel> far;
    // The client's request, until `far` is there.
    std::optional<std::string> request;
    bool opened = false;
  };

  void fromClient(Connection& connection, std::string_view frame);
  void dial(std::uint64_t id, const HttpResponse& location);
  void farClosed(std::uint64_t id, const std::string& agent, const std::string& reason);
  void close(std::uint64_t id);

  Loop& loop_;
  Credentials credentials_;
  Setting setting_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Connection> connections_;
  std::map<std::string, std::size_t> countOfUser_;
};

}  // namespace gangway::relay
