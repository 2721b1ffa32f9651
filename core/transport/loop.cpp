#include "core/transport/loop.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <utility>

#include "core/os/log.hpp"

namespace gangway {

namespace asio = boost::asio;
using Outcome = boost::system::error_code;

struct Loop::State {
  asio::io_context context{1};
};

Loop::Loop() : state_(std::make_unique<State>()) {
  // A peer that has gone is an error from write(), not the daemon's end.
  std::signal(SIGPIPE, SIG_IGN);
}

Loop::~Loop() = default;

void Loop::run() {
  const auto keepRunning = asio::make_work_guard(state_->context);
  while (!state_->context.stopped()) {
    try {
      state_->context.run();
    } catch (const std::exception& failure) {
      logWarning("{}", failure.what());
    }
  }
  state_->context.restart();
}

void Loop::stop() {
  state_->context.stop();
}

void Loop::post(std::function<void()> task) {
  asio::post(state_->context, std::move(task));
}

struct Timer::State {
  asio::steady_timer timer;
  // Asio cannot cancel a wait that has expired already, so each one checks that it is still the latest.
  std::uint64_t latest = 0;
};

Timer::Timer(Loop& loop) : state_(new State{asio::steady_timer(loop.state().context)}) {}
Timer::~Timer() = default;

void Timer::after(Duration delay, std::function<void()> task) {
  // Longer delays would overflow the clock's nanoseconds.
  state_->timer.expires_after(std::clamp<Duration>(delay, Duration{}, std::chrono::years(100)));
  state_->timer.async_wait(
      [weak = std::weak_ptr(state_), wait = ++state_->latest, task = std::move(task)](Outcome) {
        if (const auto state = weak.lock(); state && state->latest == wait) task();
      });
}

void Timer::cancel() {
  ++state_->latest;
  state_->timer.cancel();
}

struct Watch::State {
  asio::posix::stream_descriptor descriptor;

  static void wait(const std::shared_ptr<State>& state, asio::posix::descriptor_base::wait_type what,
                   std::function<void()> task) {
    state->descriptor.async_wait(what, [weak = std::weak_ptr(state), task = std::move(task)](Outcome) {
      if (!weak.expired()) task();
    });
  }
};

Watch::Watch(Loop& loop, int fd) : state_(new State{{loop.state().context, fd}}) {}

Watch::~Watch() {
  state_->descriptor.release();
}

void Watch::whenReadable(std::function<void()> task) {
  State::wait(state_, asio::posix::descriptor_base::wait_read, std::move(task));
}

void Watch::whenWritable(std::function<void()> task) {
  State::wait(state_, asio::posix::descriptor_base::wait_write, std::move(task));
}

struct Signals::State {
  State(Loop& loop, std::function<void(int)> onSignal)
      : set(loop.state().context), handler(std::move(onSignal)) {}

  static void wait(const std::shared_ptr<State>& state) {
    state->set.async_wait([weak = std::weak_ptr(state)](Outcome failure, int signal) {
      const auto alive = weak.lock();
      if (!alive || failure) return;
      wait(alive);
      alive->handler(signal);
    });
  }

  asio::signal_set set;
  std::function<void(int)> handler;
};

Signals::Signals(Loop& loop, std::initializer_list<int> signals, std::function<void(int)> handler)
    : state_(std::make_shared<State>(loop, std::move(handler))) {
  for (const int signal : signals) {
    state_->set.add(signal);
    // Asio's handler would fail a blocking call, on whichever thread it lands, with EINTR.
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }
  State::wait(state_);
}

Signals::~Signals() = default;

}  // namespace gangway
