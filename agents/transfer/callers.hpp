// The nodes that are connected to a submit host. Each connection has a thread, which serves one session after
// another, and the sessions that move whole files take turns.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "agents/transfer/link.hpp"
#include "core/tls/tls_listener.hpp"

namespace gangway::transfer {

class Callers {
 public:
  struct Caller {
    int socket = -1;
    // As in its certificate.
    std::string node;
  };
  // Serves the session that `first` opens. If it throws, the connection ends; an Error is told to the node.
  using Serve = std::function<void(const Caller&, const Link&, const Message& first)>;
  // Is told the size of each chunk that a session moves.
  using Counter = std::function<void(std::size_t)>;

  explicit Callers(Serve serve) : serve_(std::move(serve)) {}
  // Cuts the sessions that are under way, and waits for their threads.
  ~Callers();

  void accept(Accepted node);

  // For a session's thread. Turns come in order of arrival, and last until the session ends. Throws LinkLost.
  Counter takeTurn(const Caller& caller, JobId job, bool input);
  void setConcurrency(std::int64_t sessions);
  // The sessions that have a turn, as JSON.
  std::string report() const;

 private:
  struct Activity {
    JobId job;
    bool input = false;
    std::int64_t bytes = 0;
  };
  struct Open {
    std::string node;
    // While it has a turn.
    std::optional<Activity> activity;
    // Between two sessions.
    std::optional<Duration> idleSince;
    std::thread thread;
  };

  // The caller holds mutex_.
  bool makeRoomFor(const std::string& node);
  void endTurn(Open& open);

  void work(Accepted node);
  void serveSessions(const Caller& caller, const Link& link);
  // Nothing if the node has hung up, or has no use for the connection.
  std::optional<Message> awaitSession(const Caller& caller, const Link& link);

  Serve serve_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::int64_t concurrency_ = 1;
  std::int64_t turnsTaken_ = 0;
  // By socket.
  std::map<int, Open> open_;
  // Each thread joins the one that ended before it, so that none is in OpenSSL when the process exits.
  std::thread lastToEnd_;
  // By ticket, how to wake each session that waits for a turn.
  std::map<std::uint64_t, std::condition_variable> waiting_;
  std::uint64_t lastTicket_ = 0;
};

}  // namespace gangway::transfer
