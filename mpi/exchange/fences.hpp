// Fences among a gang's nodes: each brings some data, and all leave with the concatenation. The data goes up
// a tree and comes down it again, so N nodes take O(log N) rounds and each talks to at most fenceArity + 1
// others.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "mpi/exchange/reliable_channel.hpp"

namespace gangway::mpi {

inline constexpr std::size_t fenceArity = 8;

class Fences {
 public:
  using Done = std::function<void(std::string all)>;

  // `send` must deliver once and in order.
  Fences(NodeIndex self, Send send) : self_(self), send_(std::move(send)) {}

  // The k-th fence of one `name` is the same fence on all of `nodes`, which are sorted and include this one.
  // `done` may be called at once.
  void enter(const std::string& name, std::vector<NodeIndex> nodes, std::string_view data, Done done);
  // Throws Error on a message that makes no sense.
  void receive(std::string_view message);

 private:
  using Id = std::pair<std::string, std::uint64_t>;

  // Children may arrive before this node has entered.
  struct Fence {
    std::vector<NodeIndex> nodes;
    std::string gathered;
    std::size_t arrivals = 0;
    Done done;
  };

  std::size_t positionIn(const Fence& fence) const;
  std::vector<NodeIndex> childrenIn(const Fence& fence) const;
  void ascend(const Id& id);
  void release(const Id& id, std::string all);

  NodeIndex self_;
  Send send_;
  std::map<std::string, std::uint64_t> entered_;
  std::map<Id, Fence> open_;
};

}  // namespace gangway::mpi
