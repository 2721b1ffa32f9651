// Runs the jobs of the local and scheduler universes on a submit host, as their owners. It is a node without
// slots, cgroups or transfers: the same protocol, sandboxes and keeper, so its jobs outlast this agent. The
// keeper is started for the first such job.
//
// These jobs are never frozen. No other host could run them, so there is no second attempt to guard against,
// and a DAG goes on with its scripts while the negotiator is away.
#pragma once

#include <functional>
#include <vector>

#include "agents/daemon/keeper_link.hpp"
#include "agents/protocol/attempts.hpp"
#include "agents/sandbox/sandboxes.hpp"

namespace gangway::agent {

class LocalJobs {
 public:
  LocalJobs(Loop& loop, const Options& options, std::function<void(const Progress&)> report);

  // Calls `ready` once all() has what an earlier agent left running.
  void open(std::function<void()> ready);
  // For Hello.
  std::vector<Progress> all() const { return attempts_.all(); }
  // False if the message is not its business.
  bool receive(const wire::ToAgent& message);
  // As in Attempts.
  void heartbeat(Duration lease);
  wire::OwnerAnswer answer(const wire::OwnerQuery& query) const;

 private:
  void obey(const wire::ToAgent& order);
  void openKeeper();
  void adopt(const keeper::Inventory& inventory);
  void keeperLost();
  void act();
  void carryOut(Effect effect);
  void setLeased(bool leased);

  Home home_;
  std::function<void(const Progress&)> report_;
  std::function<void()> ready_;
  Site site_;
  Attempts attempts_;
  Sandboxes sandboxes_;
  KeeperLink keeper_;
  Timer keeperRetry_;
  // Whether the keeper has sent its inventory, and has not been told to end.
  bool keeperReady_ = false;
  // The orders that wait for that.
  std::vector<wire::ToAgent> backlog_;
  bool leased_ = false;
  bool acting_ = false;
};

}  // namespace gangway::agent
