// A negotiator: the real Queue, driven as the daemon's Engine and AgentLinks drive it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/queue.hpp"
#include "tests/simulation/connection.hpp"
#include "tests/simulation/storage.hpp"

namespace gangway::simulation {

using AgentConnection = Connection<wire::ToNegotiator, wire::ToAgent>;

// Sends the message, and in a storm sometimes twice.
template <class Message, class Send>
void sendPerhapsTwice(World& world, Message message, const Send& send) {
  if (world.weather == Weather::stormy && world.dice.percent(3)) send(message);
  send(std::move(message));
}

class Negotiator {
 public:
  struct Hooks {
    // The cluster that a Call with this target submits.
    std::function<Cluster(const std::string& token)> cluster;
    std::function<void(const Negotiator&)> onRound;
    // After a node's Hello, and before any other message of its own, with the time at which that was sent.
    std::function<void(const std::string& node)> onJoin;
    std::function<void(const std::string& node, Duration sent)> onMessage;
  };

  Negotiator(World& world, Storage& storage, std::string name, Hooks hooks);

  void start();
  // Without power, its connections are not even closed.
  void crash(bool powerCut);
  // `followed` is the highest epoch that the caller's host has saved.
  std::shared_ptr<AgentConnection> dial(End<wire::ToAgent> agent, std::uint64_t followed);

  // Whether it knows that no other leads.
  bool leads() const { return queue_ && (!storage_.shared() || world_.now() < provenUntil_); }
  // Only while it leads. A round follows change().
  const Queue& queue() const { return *queue_; }
  Queue& change();
  Time now() const { return calendar_ + world_.now(); }
  // As `gangway admin check`, which must never find a difference.
  void audit();
  // If its queue may have changed since the last call.
  void checkInvariants();

  const std::string name;
  const HostId host;
  Process process;
  // For its next term.
  PoolConfig config;
  // As if its clock had stood still: it goes on believing that it leads. No protocol can protect a node that
  // knows no better, so it acts on that only towards those that have followed a successor.
  bool deluded = false;

 private:
  struct Link {
    std::shared_ptr<AgentConnection> connection;
    std::uint64_t followed = 0;
    // Its key, as the connection's handlers know it.
    std::shared_ptr<LinkId> id;
    // Empty until Hello.
    std::string agent;
    bool isNode = false;
  };
  struct Batch {
    Effects effects;
    std::vector<AgentOrder> answers;
  };

  template <class Work, class Then>
  void askStorage(const Work& work, const Then& then);
  void campaign();
  void lead(std::uint64_t term, Stored stored, Duration asked);
  void keepAlive();
  void resign();

  void receive(LinkId id, wire::ToNegotiator message);
  void renewAgainLater(LinkId id);
  void greet(LinkId id, const wire::Hello& hello);
  void submit(LinkId id, const wire::Call& call);
  void grant(AgentOrder order);
  void send(AgentOrder order);
  void close(LinkId id);

  void round();
  void flush();
  void publish(Batch& batch);

  World& world_;
  Storage& storage_;
  Hooks hooks_;
  bool powered_ = true;
  Time calendar_{};
  std::uint64_t term_ = 0;
  Duration provenUntil_{};
  std::optional<Queue> queue_;
  std::map<LinkId, Link> links_;
  std::uint64_t lastLink_ = 0;
  std::vector<AgentOrder> answers_;
  bool roundDue_ = false;
  bool unchecked_ = false;
  // Which commit is under way.
  std::optional<std::uint64_t> commit_;
  std::uint64_t commits_ = 0;
  std::optional<Time> wake_;
};

}  // namespace gangway::simulation
