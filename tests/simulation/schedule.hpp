// Simulated time and chance. All that happens in a simulation is an event here, so a seed decides everything.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::simulation {

using namespace std::chrono_literals;

// SplitMix64. The standard distributions differ from library to library, and a seed must replay anywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t rankStatus();
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(rankStatus() % limit); }
  bool percent(std::uint32_t chance) { return below(100) < chance; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below(static_cast<std::size_t>((most - least).count()) + 1));
  }

 private:
  std::uint64_t state_;
};

class Process;

class Schedule {
 public:
  using Task = std::function<void()>;

  // Since the simulation began. No simulated program sees it.
  Duration now() const { return now_; }
  // Tasks of the same time run in the order given. One for a process runs only in that life of it.
  void at(Duration time, Task task, const Process* process = nullptr, std::uint64_t life = 0);
  void after(Duration delay, Task task) { at(now_ + delay, std::move(task)); }
  void runUntil(Duration time);
  // `check` follows every step.
  void afterEachStep(Task check) { afterStep_ = std::move(check); }
  std::uint64_t steps() const { return steps_; }

 private:
  struct Event {
    Duration time{};
    std::uint64_t number = 0;
    const Process* process = nullptr;
    std::uint64_t life = 0;
    Task task;
  };

  void push(Event event);

  Duration now_{};
  std::uint64_t lastNumber_ = 0;
  std::uint64_t steps_ = 0;
  std::vector<Event> heap_;
  Task afterStep_;
};

// A daemon, through all its lives. What is due to it while it is frozen happens, in order, when it thaws.
class Process {
 public:
  explicit Process(Schedule& schedule) : schedule_(schedule) {}

  void start();
  void kill() { alive_ = false; }
  void freeze(Duration length) { thaw_ = schedule_.now() + length; }

  bool alive() const { return alive_; }
  bool awake() const { return alive_ && thaw_ <= schedule_.now(); }
  bool lives(std::uint64_t life) const { return alive_ && life == life_; }
  std::uint64_t life() const { return life_; }
  Duration thaw() const { return thaw_; }

  void after(Duration delay, Schedule::Task task) const {
    schedule_.at(schedule_.now() + delay, std::move(task), this, life_);
  }

 private:
  Schedule& schedule_;
  std::uint64_t life_ = 0;
  bool alive_ = false;
  Duration thaw_{};
};

// A host's timeSinceBoot(), which runs a little fast or slow.
struct BootClock {
  Duration atStart{};
  std::int64_t perMille = 1000;

  Duration read(Duration now) const { return atStart + now * perMille / 1000; }
  // How long until it reads `time`.
  Duration until(Duration time, Duration now) const {
    return time <= read(now) ? 0ms : ((time - atStart) * 1000 + Duration(perMille - 1)) / perMille - now;
  }
};

}  // namespace gangway::simulation
