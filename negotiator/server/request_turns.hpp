// Keeps one user's requests from delaying another's, and from holding the loop (docs/classads.md).
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "core/transport/loop.hpp"
#include "negotiator/queue/round_robin.hpp"

namespace gangway {

// The work (classad::WorkMeter) after which a request on the loop should let others have a turn.
inline constexpr std::size_t requestSliceWork = 100'000;

// For work on the loop. A user who has had a slice since the loop last turned waits in line.
class LoopTurns {
 public:
  explicit LoopTurns(Loop& loop) : turn_(loop) {}

  // At once, if the user may.
  void run(const std::string& user, std::function<void()> task);
  // For the rest of a task that has had its slice.
  void runLater(const std::string& user, std::function<void()> task);

 private:
  void charge(const std::string& user, const std::function<void()>& task);
  void scheduleTurn();

  RoundRobin<std::function<void()>> waiting_;
  std::map<std::string, std::size_t> work_;
  bool scheduled_ = false;
  Timer turn_;
};

// For work on a thread that all users share. Each user has one task there at a time.
class ThreadTurns {
 public:
  // A task calls its argument once, on the loop, when it has ended.
  using Task = std::function<void(std::function<void()> ended)>;

  void run(const std::string& user, Task task);

 private:
  void startNext(const std::string& user);

  // For each user who has a task under way, those that follow it.
  std::map<std::string, std::deque<Task>> waiting_;
};

}  // namespace gangway
