// A node's way to the submit host, for one thread. It repeats a session for as long as the submit host is
// away.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "agents/transfer/link.hpp"
#include "core/text/quantities.hpp"

namespace gangway::transfer {

// Thrown by a Caller once it has been cancelled.
struct Cancelled {};

class Caller {
 public:
  explicit Caller(std::string address) : address_(std::move(address)) {}

  // Runs `session` on a new connection, again and again until it returns or throws anything but LinkLost.
  void call(const std::function<void(const Link&)>& session);
  void pause(Duration duration);

  // From any thread.
  void cancel();

 private:
  // Makes `socket`, or none, the one that cancel() shuts down.
  void expose(int socket);

  std::string address_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool cancelled_ = false;
  int socket_ = -1;
};

}  // namespace gangway::transfer
