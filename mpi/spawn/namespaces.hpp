// The PMIx namespaces on one node: the gang's own, one for each step, and those of other nodes that a rank
// here has connected to. It carries their fences and their requests for each other's data between the job
// shells.
//
// A step's name tells which node leads it. A node that meets a name it does not know asks that one.
//
// libpmix leaks a copy of the topology with each namespace, and a script may run 100,000 steps. So one that
// no rank has used stays registered, and goes to its leader's next step of the same shape.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/wire/pending_requests.hpp"
#include "mpi/exchange/fences.hpp"
#include "mpi/spawn/pmix_server.hpp"
#include "mpi/spawn/prompt_acks.hpp"

namespace gangway::mpi {

class Namespaces {
 public:
  // `send` must also reach this node.
  Namespaces(Loop& loop, const GangPlan& job, Fences& fences, Send send)
      : loop_(loop), job_(job), fences_(fences), send_(std::move(send)) {}

  pmix::Handlers handlers();
  // The first add() calls it.
  void beforeFirst(std::function<void()> startServer) { startServer_ = std::move(startServer); }

  // Registers one that has ranks here; `parts` has each rank's program. Throws Error.
  void add(const GangPlan& plan, const std::vector<std::uint32_t>& parts,
           const std::optional<pmix::Process>& parent, RankEvents events);
  void remove(const std::string& name, bool staysRegistered);

  // For the steps that this node leads. `nodeOfRank` has indexes into the job's nodes.
  // `shape` stands for all that its registration depends on, and is empty if that is never the same again.
  std::string announce(std::uint64_t serial, const std::vector<NodeIndex>& nodeOfRank,
                       const std::string& shape);
  // Give the shape only if no rank has used it. Returns whether it is to stay registered.
  bool withdraw(const std::string& name, const std::string& shape);

  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);

 private:
  enum class Verb : std::uint8_t { fetch, describe, answer };
  struct Known {
    std::vector<NodeIndex> nodeOfRank;
    // Absent unless it has ranks here.
    std::optional<RankEvents> events;
    // Ranks of another namespace may still speak of it after its end.
    bool joined = false;
  };

  const RankEvents* eventsOf(const std::string& name) const;
  // Calls `then` once all are registered here, or with false if one cannot be.
  void learn(std::vector<pmix::Process> processes, std::function<void(bool)> then);
  void fence(const std::string& purpose, std::vector<pmix::Process> processes, std::string data,
             pmix::Answer answer);
  void enter(const std::string& purpose, const std::vector<pmix::Process>& processes, const std::string& data,
             const pmix::Answer& answer);
  void fetch(const pmix::Process& process, const pmix::Answer& answer);

  Loop& loop_;
  const GangPlan& job_;
  Fences& fences_;
  Send send_;
  std::function<void()> startServer_;
  std::map<std::string, Known> known_;
  std::map<std::string, std::vector<NodeIndex>> led_;
  // Names by their shapes.
  std::multimap<std::string, std::string> unused_;
  PendingRequests<pmix::Answer> asked_;
  std::optional<PromptAcks> promptAcks_;
  bool newClients_ = false;
};

}  // namespace gangway::mpi
