// A thread for work that may block, such as anything on a disk, so that an event loop never does it.
#pragma once

#include <functional>
#include <memory>

#include "core/transport/loop.hpp"

namespace gangway {

class Worker {
 public:
  explicit Worker(Loop& loop);
  // Finishes the work already given. No `then` runs afterwards.
  ~Worker();

  // Runs `work` on the thread, in the order given, and then `then` on the loop. An exception from `work` is
  // logged.
  void run(std::function<void()> work, std::function<void()> then = {});

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
