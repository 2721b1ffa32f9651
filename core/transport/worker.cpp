#include "core/transport/worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/os/log.hpp"

namespace gangway {

struct Worker::State {
  struct Item {
    std::function<void()> work;
    std::function<void()> then;
  };

  void serve(Loop& loop, const std::weak_ptr<State>& self) {
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [this] { return closing || !items.empty(); });
      if (items.empty()) return;
      Item item = std::move(items.front());
      items.pop_front();
      lock.unlock();
      try {
        item.work();
      } catch (const std::exception& failure) {
        logWarning("{}", failure.what());
      }
      item.work = nullptr;
      if (item.then) {
        loop.post([self, then = std::move(item.then)] {
          if (!self.expired()) then();
        });
      }
      lock.lock();
    }
  }

  std::mutex mutex;
  std::condition_variable wake;
  std::deque<Item> items;
  bool closing = false;
  std::thread thread;
};

Worker::Worker(Loop& loop) : state_(std::make_shared<State>()) {
  state_->thread =
      std::thread([&loop, state = state_.get(), self = std::weak_ptr(state_)] { state->serve(loop, self); });
}

Worker::~Worker() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->wake.notify_one();
  state_->thread.join();
}

void Worker::run(std::function<void()> work, std::function<void()> then) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->items.push_back({std::move(work), std::move(then)});
  }
  state_->wake.notify_one();
}

}  // namespace gangway
