// A node's side of file transfer, joined to its attempts' lives. Each transfer runs on a thread of its own,
// so there are at most as many as the node has jobs, and the loop only starts and ends them.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "agents/sandbox/staging.hpp"
#include "core/transport/loop.hpp"

namespace gangway::transfer {

class Caller;

class NodeTransfers {
 public:
  // `server` is the submit host's address.
  NodeTransfers(Loop& loop, std::string server);
  // Cuts what is under way and reports nothing; the next agent repeats it.
  ~NodeTransfers();

  // Valid for as long as this lives.
  agent::Staging staging();

 private:
  struct Task;
  using Work = std::function<void(Caller&)>;

  // `then` runs on the loop, with a fault of `code` if `work` threw. Being cancelled is no fault.
  void start(AttemptId attempt, HoldCode code, Work work, const agent::Staging::Done& then);
  void cancel(AttemptId attempt);

  void stageIn(const std::shared_ptr<agent::Sandbox>& sandbox, const agent::Staging::Done& done);
  void stream(const agent::Sandbox& planned);

  Loop& loop_;
  std::string server_;
  std::list<std::shared_ptr<Task>> tasks_;
};

}  // namespace gangway::transfer
