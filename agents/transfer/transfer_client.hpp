// A node's way to one submit host, for one thread. It repeats a session for as long as that host is away.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "agents/transfer/kept_connections.hpp"
#include "core/text/quantities.hpp"
#include "core/tls/credentials.hpp"

namespace gangway::transfer {

// Thrown by a TransferClient once it has been cancelled.
struct Cancelled {};

class TransferClient {
 public:
  // The submit host that a client calls. These functions run on the client's thread.
  struct Callee {
    // As in its certificate.
    std::string name;
    // Asked before each try; empty while it is not known.
    std::function<std::string()> address;
    // May be empty. Called after each try that fails, once the host has been away for a second or so.
    std::function<void()> onAway;
  };

  // Without `kept`, each session has a connection of its own.
  TransferClient(Credentials credentials, Callee callee, KeptConnections* kept = nullptr)
      : credentials_(std::move(credentials)), callee_(std::move(callee)), kept_(kept) {}

  // Runs `session` again and again until it returns or throws anything but LinkLost. If it returns, it must
  // have sent its last message and read all answers, since the next session may get the same connection.
  void call(const std::function<void(const Link&)>& session);
  // Runs it once, with another node. Throws LinkLost.
  void callPeer(const Agent& node, const std::function<void(const Link&)>& session);
  void pause(Duration duration);
  void checkCancelled();

  // From any thread. Says whether call() had ever begun.
  bool cancel();

 private:
  class Exposure;

  void callOnce(const std::function<void(const Link&)>& session);
  Connection connect(const std::string& address, Expected expected, Duration timeout);
  bool isAlive(const Connection& connection);
  bool isCancelled();
  // Makes `socket`, or none, the one that cancel() shuts down.
  void expose(int socket);

  Credentials credentials_;
  Callee callee_;
  KeptConnections* kept_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool cancelled_ = false;
  bool used_ = false;
  int socket_ = -1;
};

}  // namespace gangway::transfer
