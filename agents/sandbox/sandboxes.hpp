// A node's sandboxes, made, staged and removed off the event loop.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/containers.hpp"
#include "agents/sandbox/exit_records.hpp"
#include "agents/sandbox/spare_sandboxes.hpp"
#include "agents/sandbox/staging.hpp"
#include "core/transport/worker.hpp"

namespace gangway::agent {

class Sandboxes {
 public:
  using Done = Staging::Done;

  Sandboxes(Loop& loop, const Site& site, Staging staging);

  // `done` is called later, on the loop. Unless it gets a fault, takeLaunch() may then be called once.
  void prepare(std::shared_ptr<const wire::Start> order, Done done);
  // Cuts the preparation short. Its `done` is still called.
  void abandon(AttemptId attempt);
  keeper::Launch takeLaunch(AttemptId attempt);
  // What this agent has launched for a rank, until finish().
  std::optional<ProcessPlan> processOfRank(AttemptId attempt, std::uint32_t rank) const;
  // For an attempt that an earlier agent launched.
  void adopt(const std::shared_ptr<const wire::Start>& order);

  // No process of a launched attempt is left.
  void exited(const std::shared_ptr<const wire::Start>& order, const Progress& progress);

  struct Ending {
    std::shared_ptr<const wire::Start> order;
    bool launched = false;
    // Absent if the outputs are to stay on the node.
    std::optional<Disposal> disposal;
    // As in its Progress.
    Duration age = Duration::max();
  };
  // Stages out, then calls `done`. The sandbox is removed first, unless outputs are left in it. If anything
  // was staged, `delivered` is called before the removal, since after that the staging cannot be repeated.
  void finish(const Ending& ending, const Staging::Delivered& delivered, const Staging::Delivered& done);

  // The ends of the attempts whose outputs are on the node. Blocks briefly.
  std::vector<Progress> undelivered() const;
  // The attempt has saved a checkpoint, and its sandbox stays for the one that continues it, or until
  // discard().
  void retain(AttemptId attempt);
  void discard(AttemptId attempt);

  const Staging& staging() const { return staging_; }

  void removeAllBut(std::vector<AttemptId> kept);

 private:
  struct Entry {
    // As planned; null if there is nothing to stage.
    std::shared_ptr<Sandbox> staged;
    keeper::Launch launch;
    // As staging has left it.
    std::shared_ptr<const Sandbox> launched;
  };

  void stageIn(const std::shared_ptr<Sandbox>& sandbox, const Done& done);
  // The sandbox as planned, or null if the attempt has nothing to stage.
  std::shared_ptr<Sandbox> stagedOf(const std::shared_ptr<const wire::Start>& order) const;
  void expireUndelivered();
  void expireSpares();
  bool staged(const Sandbox& sandbox) const { return staging_.wanted && staging_.wanted(sandbox); }

  const Site& site_;
  Staging staging_;
  Containers containers_;
  ExitRecords exits_;
  Timer expiry_;
  SpareSandboxes spares_;
  Timer sparesExpiry_;
  bool sparesExpire_ = false;
  std::map<AttemptId, Entry> entries_;
  // Each with its timeSinceBoot().
  std::map<AttemptId, Duration> retained_;
  // The attempts whose sandbox is being made, and is still wanted.
  std::set<AttemptId> making_;
  // Two, so that removing a large tree delays no start.
  Worker maker_;
  Worker remover_;
};

}  // namespace gangway::agent
