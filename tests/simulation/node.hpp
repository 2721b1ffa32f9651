// A node: the real Attempts, driven as the agent's Node drives them, above a model keeper.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agents/protocol/attempts.hpp"
#include "tests/simulation/keeper.hpp"
#include "tests/simulation/uplink.hpp"

namespace gangway::simulation {

class Node {
 public:
  Node(World& world, std::deque<Negotiator>& negotiators, std::string name);

  // Of the agent.
  void start();
  void kill();
  // Interrupts its jobs, as before a shutdown.
  void leave();
  void cutPower();

  // Whether a process of the attempt is here, or the agent is making or clearing its sandbox.
  bool worksOn(AttemptId attempt) const { return keeper.runs(attempt) || inHand_.contains(attempt); }
  bool empty() const { return keeper.empty() && attempts_.empty(); }

  const std::string name;
  const HostId host;
  Process process;
  BootClock clock;
  Keeper keeper;
  Uplink uplink;
  // What becomes of the preparations that begin from now on.
  struct Preparation {
    Duration delay{};
    std::optional<Fault> fault;
  } preparation;

 private:
  agent::Attempts freshAttempts() const;
  // For planted bugs. The first is how much longer than the keeper the agent believes its lease to be.
  Duration unseenLease() const;
  void falsify(Progress& progress) const;

  wire::Hello hello() const;
  void welcomed();
  void fromNegotiator(wire::ToAgent message);
  void attachKeeper();
  void fromKeeper(const keeper::Report& report);
  void act();
  void carryOut(agent::Effect effect);
  void prepareAfter(Duration delay, AttemptId attempt, const std::optional<Fault>& fault);
  void launch(const agent::Launch& wanted);
  void finish(const agent::Finish& finish);

  World& world_;
  agent::Attempts attempts_;
  std::shared_ptr<KeeperConnection> keeperLink_;
  std::uint64_t incarnation_ = 0;
  std::map<AttemptId, agent::StartOrder> inHand_;
  std::set<AttemptId> heldUp_;
  bool leaving_ = false;
};

}  // namespace gangway::simulation
