// The pool's nodes: what each offers, which are connected, and when each one's lease runs out.
//
// A node is given up only while some other node is heard. If none is, the fault is likely the negotiator's
// own: it was stopped, or its host is cut off. Nor would requeuing help, since no node could be given the
// jobs. So the leases that run out meanwhile are only overdue, and when a node is heard again, every node
// gets a whole new lease in which to come back.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "negotiator/queue/changes.hpp"
#include "negotiator/queue/lease_terms.hpp"

namespace gangway {

// One connection of an agent. An order dies with the connection that it was meant for.
enum class LinkId : std::uint64_t {};

struct AgentOrder {
  LinkId link{};
  wire::ToAgent message;
};

class NodeTable {
 public:
  struct Node {
    NodeRecord record;
    std::optional<LinkId> link;
    std::uint64_t incarnation = 0;
    // From when on none of its jobs can still be running; absent once that has been acted on.
    std::optional<Time> expiry;
    // While it has a link: when that counts as silent.
    Time silentAt{};
  };

  // An earlier negotiator may have granted a lease just now, so every stored node gets a whole one: of
  // `earlierLease`, if that is the longer.
  NodeTable(const std::vector<NodeRecord>& stored, Duration lease, Duration earlierLease, Time now);

  // `hello` has an offer.
  void join(const wire::Hello& hello, LinkId link, Time now);
  void renew(const std::string& name, Time now);
  void disconnect(const std::string& name);

  // The node is not expected back. If it joins all the same, it stays.
  void retire(const std::string& name);
  bool isRetiring(const std::string& name) const { return retiring_.contains(name); }
  // The retired nodes whose lease has run out.
  std::vector<std::string> retired() const;
  void forget(const std::string& name);

  // A connected node that has been silent for too long. Disconnect it.
  std::optional<std::string> nextSilent(Time now) const;
  // The nodes that have been given up since the last call.
  std::vector<std::string> takeExpired(Time now);
  // The nodes whose lease has run out while no node was heard. Their jobs are frozen, or dead.
  const std::set<std::string>& overdue() const { return overdue_; }
  // When either of the two will next have something.
  std::optional<Time> nextExpiry() const;

  const LeaseTerms& terms() const { return terms_; }
  // That a node may still hold, for the next negotiator's `earlierLease`.
  Duration longestLease(Time now) const { return now < inheritedUntil_ ? inherited_.lease : terms_.lease; }

  const std::map<std::string, Node>& nodes() const { return nodes_; }
  const Node& at(const std::string& name) const { return nodes_.at(name); }

  void takeChanges(Changes& changes);

 private:
  bool cutOff(Time now) const { return now - lastHeard_ > terms_.silence(); }
  void extend(const std::string& name, Node& node, Time expiry);

  LeaseTerms terms_;
  LeaseTerms inherited_;
  Time inheritedUntil_;
  // From any node.
  Time lastHeard_;
  std::map<std::string, Node> nodes_;
  std::set<std::pair<Time, std::string>> expiries_;
  std::set<std::pair<Time, std::string>> silences_;
  std::set<std::string> overdue_;
  std::set<std::string> retiring_;
  std::set<std::string> touched_;
};

}  // namespace gangway
