// The agents of the pool's submit hosts: which are connected, and where nodes reach them. Nothing here is
// stored: each says it again when it connects.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/node_table.hpp"

namespace gangway {

class SubmitHosts {
 public:
  // Appends to `orders`.
  SubmitHosts(const NodeTable& nodeTable, std::vector<AgentOrder>& orders)
      : nodeTable_(nodeTable), orders_(orders) {}

  // Tells every node if the address is new.
  void join(const wire::Hello& hello, LinkId link);
  // False if it is no connected submit host.
  bool leave(const std::string& agent) { return links_.erase(agent) > 0; }
  // Tells a node that has just joined.
  void introduce(LinkId node);

  // Whether it has ever joined this negotiator over a network, which that of a local pool does not.
  bool remote(const std::string& agent) const;
  // Empty if it has never joined this negotiator.
  std::string addressOf(const std::string& agent) const;
  std::optional<LinkId> linkOf(const std::string& agent) const;
  // False if it is away.
  bool send(const std::string& agent, wire::ToAgent message);

 private:
  const NodeTable& nodeTable_;
  std::vector<AgentOrder>& orders_;
  std::map<std::string, LinkId> links_;
  wire::SubmitHosts directory_;
};

}  // namespace gangway
