#include "negotiator/etcd/periodic_thread.hpp"

#include <condition_variable>
#include <mutex>
#include <string>
#include <utility>

#include "core/os/log.hpp"

namespace gangway::etcd {

PeriodicThread::PeriodicThread(Duration pause, std::function<void()> round)
    : thread_([pause, round = std::move(round)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any wake;
        std::unique_lock lock(mutex);
        std::string lastFailure;
        while (!wake.wait_for(lock, stop, pause, [&stop] { return stop.stop_requested(); })) {
          try {
            round();
            lastFailure.clear();
          } catch (const std::exception& failure) {
            if (std::exchange(lastFailure, failure.what()) != failure.what()) logWarning("{}", lastFailure);
          }
        }
      }) {}

}  // namespace gangway::etcd
