// Looks after a node (docs/nodes.md): runs its prolog, epilog and health check, counts the starts that it
// fails, and says when it is to be taken out or brought back. While it is out, it refuses every start.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "agents/health/condition.hpp"
#include "agents/health/scripts.hpp"
#include "agents/sandbox/site.hpp"
#include "core/config/care_config.hpp"
#include "core/transport/worker.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

class Health {
 public:
  // `onChange` is called, on the loop, when unhealthyReason() has changed.
  Health(Loop& loop, const Site& site, HealthConfig config, std::function<void()> onChange);

  // Why the node is out; empty if it is not.
  const std::string& unhealthyReason() const { return unhealthyReason_; }
  void resume();
  void setUnkillable(std::string reason);
  // Takes the node out until its scratch disk has room again.
  void setDiskFull();

  // An attempt's moments, in order. `done` may be called at once.
  void beforePreparing(const wire::Start& order, const std::function<void(std::optional<Fault>)>& done);
  void prepared();
  // The attempt fails before beforePreparing(), which does not count against the node.
  void excuse(AttemptId attempt) { refused_.insert(attempt); }
  // If its prolog still runs, `done` will get a fault, so that nothing more is prepared.
  void abandon(AttemptId attempt) { inProlog_.erase(attempt); }
  // No process of it is left, or none was started.
  void afterEnding(const wire::Start& order, const Progress& progress, bool launched,
                   const std::function<void()>& done);

 private:
  std::vector<std::string> environmentFor(const wire::Start* order) const;
  std::string file() const { return site_.directory + "/unhealthy"; }
  void check();
  void awaitRoom();
  void review();
  Worker& disk() { return disk_ ? *disk_ : disk_.emplace(loop_); }

  const Site& site_;
  HealthConfig config_;
  std::function<void()> onChange_;
  Condition condition_;
  std::string unhealthyReason_;
  std::string saved_;
  std::set<AttemptId> refused_;
  std::set<AttemptId> inProlog_;
  std::set<AttemptId> awaitingEpilog_;
  Scripts jobScripts_;
  Scripts checks_;
  Timer nextCheck_;
  Timer nextLook_;
  // Saves the reason off the loop. It is started when there first is a reason to save.
  std::optional<Worker> disk_;
  Loop& loop_;
};

}  // namespace gangway::agent
