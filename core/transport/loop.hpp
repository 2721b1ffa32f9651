// A daemon's event loop, and what can wait on it. Everything here belongs to the loop's thread, but for
// Loop::post(). Destroying an object cancels its callbacks, also from inside one of them. An exception that
// leaves a callback is logged, and the loop goes on. A process with a Loop ignores SIGPIPE.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "core/text/quantities.hpp"

namespace gangway {

class Loop {
 public:
  Loop();
  ~Loop();

  // Until stop().
  void run();
  void stop();
  // Runs `task` after the events that are ready now. From any thread.
  void post(std::function<void()> task);

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  // Replaces what was set before.
  void after(Duration delay, std::function<void()> task);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// One-shot waits on a descriptor, which the caller keeps open for as long as this lives. Waiting makes it
// non-blocking. A descriptor has at most one Watch.
class Watch {
 public:
  Watch(Loop& loop, int fd);
  ~Watch();

  // Call after a read or write that would have blocked, or before the first.
  void whenReadable(std::function<void()> task);
  void whenWritable(std::function<void()> task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Calls `handler` on the loop. Blocking reads and writes go on through these signals.
class Signals {
 public:
  Signals(Loop& loop, std::initializer_list<int> signals, std::function<void(int)> handler);
  ~Signals();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
