// An agent's standing with the negotiator: until when its jobs may run, when to ask for more, when to give up
// on a connection, and which leaders are deposed. It is deterministic and does no I/O. All times are on the
// node's timeSinceBoot().
//
// A lease runs from when it was asked for, so it ends here before the negotiator, which counts from when it
// heard the request, takes it for ended.
#pragma once

#include <cstdint>
#include <optional>

#include "core/wire/messages.hpp"

namespace gangway::agent {

class Lease {
 public:
  enum class Action : std::uint8_t {
    none,
    renew,  // send a Renewal with the present time
    leave,  // the negotiator is silent: close the connection, and try the next
  };

  // `epoch` is the highest that this host has followed, as it was last saved. With `standby`, there is
  // another negotiator to turn to, so a silent one is left sooner.
  Lease(std::uint64_t epoch, bool standby) : epoch_(epoch), standby_(standby) {}

  void setStandby(bool standby) { standby_ = standby; }

  // Hello has just been sent on a new connection.
  void greeted(Duration now);
  // False for a deposed leader, whose connection must be closed with nothing more of it read.
  [[nodiscard]] bool welcome(const wire::Welcome& welcome, Duration now);
  // Call it for every other message. False if that came before a Welcome, and must not be obeyed.
  [[nodiscard]] bool admit(const wire::ToAgent& message);

  // While connected: call action() at nextAction(), which greeted(), welcome() and action() may move.
  Duration nextAction() const;
  Action action(Duration now);

  // How long to wait for what was asked at `since`: `wanted`, or less as the lease nears its end. TCP tries
  // ever more seldom, so a new connection may get through where an old one would not in time. Once the lease
  // has ended it is at most half a lease, since a negotiator that returns waits a whole one for its nodes.
  Duration hurried(Duration wanted, Duration since) const;

  Duration until() const { return until_; }
  Duration length() const { return length_; }
  std::uint64_t epoch() const { return epoch_; }

 private:
  Duration timeout() const;

  std::uint64_t epoch_;
  bool standby_;
  // The latest Welcome's.
  Duration length_{};
  Duration heartbeat_{};
  Duration until_{};

  Duration greetedAt_{};
  // Absent until this connection's Welcome.
  std::optional<Duration> nextRenewal_;
  // Since when an answer has been due, with nothing heard.
  std::optional<Duration> waitingSince_;
  // Connections in a row that were left for their silence.
  int silences_ = 0;
};

}  // namespace gangway::agent
