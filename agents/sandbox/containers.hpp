// Gets a job's image ready on its node, and says how its processes enter it (docs/environment.md#containers).
//
// Attempts that need one image take turns. The first finds it missing and has it fetched and unpacked, and
// the others then find it in the cache. An image is unpacked with its user's rights and serves only that
// user, so nobody can read another's private image, or change one that another runs.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "agents/sandbox/image_cache.hpp"
#include "agents/sandbox/staging.hpp"
#include "core/transport/worker.hpp"

namespace gangway::agent {

class Containers {
 public:
  using Done = Staging::Done;
  // Brings the sandbox's inputs.
  using StageIn = std::function<void(const Done&)>;

  Containers(Loop& loop, const Site& site) : loop_(loop), site_(site), cache_(site) {}
  ~Containers();

  // Calls `stageIn` at most once, and `done` once. Unless that gets a fault, a job that names an image then
  // has SlotSetup::container.
  void prepare(const std::shared_ptr<Sandbox>& sandbox, StageIn stageIn, Done done);
  // `done` is still called.
  void abandon(AttemptId attempt);

 private:
  struct Task;
  using SharedTask = std::shared_ptr<Task>;

  // Runs `work` on a thread of the task's own, since any path of a user's may hang. Then calls `next`, or
  // ends the task if `work` has thrown or the task is abandoned.
  void step(const SharedTask& task, std::function<void()> work, std::function<void()> next);
  void queueUp(const SharedTask& task);
  void takeTurn(const SharedTask& task);
  void endTurn(const SharedTask& task);
  void stageAndUnpack(const SharedTask& task);
  void finish(const SharedTask& task, std::optional<Fault> fault);

  Loop& loop_;
  const Site& site_;
  ImageCache cache_;
  std::map<AttemptId, SharedTask> tasks_;
  // By key. It is the turn of the first.
  std::map<std::string, std::deque<SharedTask>> turns_;
};

}  // namespace gangway::agent
