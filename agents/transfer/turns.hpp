// Lets one thread at a time hold each key.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

namespace gangway::transfer {

class Turns {
 public:
  class Turn {
   public:
    Turn(Turns& turns, std::string key) : turns_(turns), key_(std::move(key)) {
      std::unique_lock lock(turns_.mutex_);
      turns_.released_.wait(lock, [this] { return turns_.taken_.insert(key_).second; });
    }
    Turn(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      turns_.taken_.erase(key_);
      turns_.released_.notify_all();
    }

   private:
    Turns& turns_;
    std::string key_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<std::string> taken_;
};

}  // namespace gangway::transfer
