// Completes a gang's start order with its roster (core/wire/roster.hpp), and passes a large one on.
//
// A node that lacks the roster asks its parent for it, and again each second. A node that gets it sends it to
// its children unasked. So nobody has to remember a question that came too early, and any message may be
// lost.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agents/daemon/routed_message.hpp"
#include "agents/protocol/attempts.hpp"
#include "core/transport/loop.hpp"

namespace gangway::agent {

class RosterRelay {
 public:
  struct Handlers {
    // Null if the attempt is not known here.
    std::function<const wire::Start*(AttemptId)> orderOf;
    std::function<void(const wire::Peer& to, const RoutedMessage&)> send;
    // How long a parent may stay silent. Nothing while the negotiator is away, since the parent may then be
    // waiting for its own order.
    std::function<std::optional<Duration>()> timeout;
  };
  // Without a fault, the order is complete.
  using Done = std::function<void(const StartOrder&, std::optional<Fault>)>;

  RosterRelay(Loop& loop, Handlers handlers) : handlers_(std::move(handlers)), timer_(loop) {}

  // `done` may be called at once.
  void complete(const StartOrder& order, Done done);
  void abandon(AttemptId attempt);
  // A roster, or a request for one, from the node `speaker`.
  void receive(const std::string& speaker, RoutedMessage message);
  // Asks again for what is missing. It calls itself each second while anything is.
  void repeat();

 private:
  struct Waiting {
    StartOrder order;
    Done done;
    std::int64_t repeats = 0;
  };

  void ask(const wire::Start& order) const;
  void tell(const wire::Start& order, std::uint32_t node) const;
  void accept(const Waiting& waiting, std::string roster) const;

  Handlers handlers_;
  std::map<AttemptId, Waiting> waiting_;
  Timer timer_;
};

}  // namespace gangway::agent
