// Measures what running jobs use, every few seconds while there are any, and off the event loop.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "agents/keeper/messages.hpp"
#include "core/transport/worker.hpp"

namespace gangway::agent {

class Meter {
 public:
  // `askKeeper` is to get the keeper's Leaders to measure().
  Meter(Loop& loop, std::string agentDirectory, std::function<void()> askKeeper,
        std::function<void(AttemptId, const Usage&)> onUsage);

  // Call when a job starts.
  void wake();
  void measure(const keeper::Leaders& leaders);

 private:
  void measureProcesses(std::map<AttemptId, pid_t> leaders);
  void measureDisk(const keeper::Leaders& leaders);

  std::string agentDirectory_;
  // On timeSinceBoot().
  Duration diskDueAt_{};
  std::function<void()> askKeeper_;
  std::function<void(AttemptId, const Usage&)> onUsage_;
  Timer timer_;
  bool due_ = false;
  Worker reader_;
};

}  // namespace gangway::agent
