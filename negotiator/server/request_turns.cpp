#include "negotiator/server/request_turns.hpp"

#include <utility>

#include "core/classad/budget.hpp"

namespace gangway {

void LoopTurns::run(const std::string& user, std::function<void()> task) {
  if (waiting_.has(user) || work_[user] >= requestSliceWork) return runLater(user, std::move(task));
  charge(user, task);
}

void LoopTurns::runLater(const std::string& user, std::function<void()> task) {
  waiting_.push(user, std::move(task));
  scheduleTurn();
}

void LoopTurns::charge(const std::string& user, const std::function<void()>& task) {
  const classad::WorkMeter meter;
  task();
  work_[user] += meter.work();
}

void LoopTurns::scheduleTurn() {
  if (std::exchange(scheduled_, true)) return;
  turn_.after(Duration::zero(), [this] {
    scheduled_ = false;
    work_.clear();
    // First, in case a task throws.
    if (!waiting_.empty()) scheduleTurn();
    for (const classad::WorkMeter slice; !waiting_.empty() && slice.work() < requestSliceWork;) {
      const auto [user, task] = waiting_.pop();
      charge(user, task);
    }
  });
}

void ThreadTurns::run(const std::string& user, Task task) {
  const auto [line, isFirst] = waiting_.try_emplace(user);
  line->second.push_back(std::move(task));
  if (isFirst) startNext(user);
}

void ThreadTurns::startNext(const std::string& user) {
  std::deque<Task>& line = waiting_.at(user);
  if (line.empty()) {
    waiting_.erase(user);
    return;
  }
  const Task task = std::move(line.front());
  line.pop_front();
  task([this, user] { startNext(user); });
}

}  // namespace gangway
