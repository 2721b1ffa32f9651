// The pool's nodes: what each offers, which are connected, and when each one's lease runs out.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "negotiator/queue/changes.hpp"

namespace gangway {

// One connection of an agent. An order dies with the connection that it was meant for.
enum class LinkId : std::uint64_t {};

struct Order {
  LinkId link{};
  wire::ToAgent message;
};

class Roster {
 public:
  struct Node {
    NodeRecord record;
    std::optional<LinkId> link;
    std::uint64_t incarnation = 0;
    // From when on none of its jobs can still be running; absent once that has been acted on.
    std::optional<Time> expiry;
  };

  // An earlier negotiator may have granted a lease just now, so every stored node gets a whole one.
  Roster(const std::vector<NodeRecord>& stored, Duration lease, Time now);

  // `hello` has an offer.
  void join(const wire::Hello& hello, LinkId link, Time now);
  void renew(const std::string& name, Time now);
  void disconnect(const std::string& name);

  // The nodes whose lease has run out since the last call.
  std::vector<std::string> takeExpired(Time now);
  std::optional<Time> nextExpiry() const;

  const std::map<std::string, Node>& nodes() const { return nodes_; }
  const Node& at(const std::string& name) const { return nodes_.at(name); }

  void takeChanges(Changes& changes);

 private:
  Duration patience_;
  std::map<std::string, Node> nodes_;
  std::set<std::pair<Time, std::string>> expiries_;
  std::set<std::string> touched_;
};

}  // namespace gangway
