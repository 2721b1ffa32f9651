#include "tests/simulation/schedule.hpp"

#include <algorithm>
#include <utility>

namespace gangway::simulation {
namespace {

constexpr auto isLater = [](const auto& a, const auto& b) {
  return a.time != b.time ? a.time > b.time : a.number > b.number;
};

}  // namespace

std::uint64_t Dice::rankStatus() {
  std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

void Schedule::at(Duration time, Task task, const Process* process, std::uint64_t life) {
  push({std::max(time, now_), ++lastNumber_, process, life, std::move(task)});
}

void Schedule::push(Event event) {
  heap_.push_back(std::move(event));
  std::push_heap(heap_.begin(), heap_.end(), isLater);
}

void Schedule::runUntil(Duration time) {
  while (!heap_.empty() && heap_.front().time <= time) {
    std::pop_heap(heap_.begin(), heap_.end(), isLater);
    Event event = std::move(heap_.back());
    heap_.pop_back();
    now_ = event.time;
    if (event.process != nullptr && !event.process->lives(event.life)) continue;
    if (event.process != nullptr && !event.process->awake()) {
      event.time = event.process->thaw();
      push(std::move(event));
      continue;
    }
    ++steps_;
    event.task();
    if (afterStep_) afterStep_();
  }
  now_ = time;
}

void Process::start() {
  ++life_;
  alive_ = true;
  thaw_ = {};
}

}  // namespace gangway::simulation
