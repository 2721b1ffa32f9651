// A thread that does one thing again and again, with a pause before each time.
#pragma once

#include <functional>
#include <thread>

#include "core/text/quantities.hpp"

namespace gangway::etcd {

// An exception from `round` is logged, unless it repeats the last one. Destruction waits for the round in
// progress.
class PeriodicThread {
 public:
  PeriodicThread(Duration pause, std::function<void()> round);

 private:
  std::jthread thread_;
};

}  // namespace gangway::etcd
