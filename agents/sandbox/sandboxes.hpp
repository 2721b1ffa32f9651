// A node's sandboxes, made, staged and removed off the event loop.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "agents/keeper/messages.hpp"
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
  // For an attempt that an earlier agent launched.
  void adopt(std::shared_ptr<const wire::Start> order);

  struct Ending {
    std::shared_ptr<const wire::Start> order;
    Progress progress;
    bool launched = false;
    bool stopped = false;
  };
  // Stages out, removes the sandbox, then calls `done`. If anything was staged, `delivered` is called before
  // the removal, since after that the staging cannot be repeated.
  void finish(Ending ending, Done delivered, Done done);

  const Staging& staging() const { return staging_; }

  void removeAllBut(std::vector<AttemptId> kept);

 private:
  struct Entry {
    // As planned; null if there is nothing to stage.
    std::shared_ptr<Sandbox> staged;
    keeper::Launch launch;
  };

  void stageIn(const std::shared_ptr<Sandbox>& sandbox, const Done& done);
  bool staged(const Sandbox& sandbox) const { return staging_.wanted && staging_.wanted(sandbox); }

  const Site& site_;
  Staging staging_;
  std::map<AttemptId, Entry> entries_;
  // Those whose sandbox is being made, and is still wanted.
  std::set<AttemptId> making_;
  // Two, so that removing a large tree delays no start.
  Worker maker_;
  Worker remover_;
};

}  // namespace gangway::agent
