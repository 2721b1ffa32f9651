// A node's way to one submit host, for one thread. It repeats a session for as long as that host is away.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "agents/transfer/link.hpp"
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

  TransferClient(Credentials credentials, Callee callee)
      : credentials_(std::move(credentials)), callee_(std::move(callee)) {}

  // Runs `session` on a new connection, again and again until it returns or throws anything but LinkLost.
  void call(const std::function<void(const Link&)>& session);
  void pause(Duration duration);

  // From any thread. Says whether call() had ever begun.
  bool cancel();

 private:
  void callOnce(const std::function<void(const Link&)>& session);
  // Makes `socket`, or none, the one that cancel() shuts down.
  void expose(int socket);

  Credentials credentials_;
  Callee callee_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool cancelled_ = false;
  bool used_ = false;
  int socket_ = -1;
};

}  // namespace gangway::transfer
