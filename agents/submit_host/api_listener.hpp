// api.sock: takes the requests of this host's users, and says who made each as the kernel knows it. It keeps
// each user within limits (docs/api.md), so that a greedy, slow or silent client delays nobody else.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/process/owner_rules.hpp"
#include "core/transport/http_connection.hpp"
#include "core/transport/socket.hpp"
#include "core/transport/worker.hpp"

namespace gangway {

struct ApiLimits {
  std::size_t connections = 8192;
  // Not in a local pool, whose one user may have them all.
  std::size_t connectionsPerUser = 256;
  // The bytes of requests and answers that are under way.
  std::size_t bytesPerUser = std::size_t{256} << 20;
  // To take an answer and send the next request. An answer may itself be awaited for ever.
  Duration turn = std::chrono::seconds(30);
};

class ApiListener {
 public:
  struct Handlers {
    // A connection has one request at a time, which goes by the connection's number.
    std::function<void(std::uint64_t id, const std::string& user, HttpRequest)> onRequest;
    std::function<void(std::uint64_t id)> onClose;
  };

  // Throws Error.
  ApiListener(Loop& loop, const std::string& path, OwnerRules owners, Handlers handlers,
              ApiLimits limits = {});

  // Does nothing if the connection has closed.
  void respond(std::uint64_t id, const HttpResponse& response);
  // Answers "101 Switching Protocols", and then gives the connection up to `heir`, unless it has closed.
  void upgrade(std::uint64_t id, const std::string& protocol, std::function<void(Descriptor)> heir);
  // The groups of the user whose request is being handed over.
  std::vector<std::string> unixGroupsOf(std::uint64_t id) const;

 private:
  struct Connection {
    explicit Connection(Loop& loop) : turn(loop) {}

    std::unique_ptr<HttpConnection> connection;
    // It is the connection's.
    int socket = -1;
    uid_t uid = 0;
    std::size_t bytes = 0;
    bool answered = false;
    Timer turn;
  };
  struct Share {
    std::size_t connections = 0;
    std::size_t bytes = 0;
  };
  struct KnownName {
    std::string name;
    Duration until{};
    std::vector<std::string> groups;
  };

  void accept(Descriptor socket);
  void hold(Connection& client, std::size_t bytes);
  void progress(std::uint64_t id, std::size_t bytes);
  void identify(std::uint64_t id, HttpRequest request);
  void admit(std::uint64_t id, const std::string& user, HttpRequest request);
  void beginTurn(std::uint64_t id);
  void hangUp(std::uint64_t id);

  Loop& loop_;
  OwnerRules owners_;
  Handlers handlers_;
  ApiLimits limits_;
  std::string ownName_;
  std::uint64_t lastId_ = 0;
  std::map<std::uint64_t, Connection> connections_;
  std::map<uid_t, Share> shares_;
  std::map<uid_t, KnownName> names_;
  Worker directory_;
  Listener listener_;
};

}  // namespace gangway
