// The keys and barriers behind PMI-1 and PMI-2, with which MPICH and its kin start. Each node keeps the whole
// store; what ranks put is exchanged at barriers. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/exchange/fences.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

inline constexpr std::size_t maxPmiValueBytes = 1024;

// The store of one program that the ranks run together.
class PmiStore : public std::enable_shared_from_this<PmiStore> {
 public:
  PmiStore(const GangPlan& plan, Fences& fences, std::string name);

  const std::string& name() const { return name_; }
  void put(std::uint32_t rank, const std::string& key, const std::string& value);
  std::optional<std::string> get(const std::string& key) const;

  // `group` is "WORLD", "NODE" or ranks such as "0,2", and may end in a tag such as ":7". `done` is called
  // once all of the group have entered, and what they have put can be got. Throws Error on any other group.
  void enterBarrier(std::uint32_t rank, const std::string& group, std::function<void()> done);

  // These keys are seen only on this node, and need no barrier.
  void putOnNode(const std::string& key, const std::string& value);
  std::optional<std::string> getOnNode(const std::string& key) const;
  void awaitOnNode(const std::string& key, std::function<void(const std::string& value)> done);

 private:
  using Waiting = std::map<std::uint32_t, std::function<void()>>;

  void exchange(const std::string& group, std::vector<NodeIndex> nodes, Waiting waiting);

  const GangPlan& plan_;
  Fences& fences_;
  std::string name_;
  std::map<std::string, std::string> values_;
  // What each rank here has put since the last barrier of all ranks.
  std::map<std::uint32_t, std::string> unshared_;
  std::map<std::string, Waiting> barriers_;
  std::map<std::string, std::string> nodeValues_;
  std::multimap<std::string, std::function<void(const std::string&)>> awaited_;
};

// A rank's script may run several programs in turn. The k-th programs of all ranks share a store.
class PmiStores {
 public:
  PmiStores(const GangPlan& plan, Fences& fences) : plan_(plan), fences_(fences) {}

  std::shared_ptr<PmiStore> join(std::uint32_t rank);

 private:
  struct Filling {
    std::shared_ptr<PmiStore> store;
    std::size_t joined = 0;
  };

  const GangPlan& plan_;
  Fences& fences_;
  std::map<std::uint32_t, std::uint64_t> programsOf_;
  // The stores that some rank here has yet to join.
  std::map<std::uint64_t, Filling> filling_;
};

}  // namespace gangway::mpi
