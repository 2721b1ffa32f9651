// The caller's end of one step. It blocks, and needs no loop.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/os/descriptor.hpp"
#include "core/steps/frames.hpp"
#include "core/stream/lane_set.hpp"
#include "core/transport/frames.hpp"

namespace gangway::steps {

class Call {
 public:
  // Any may be left out. An exception from one leaves follow().
  struct Handlers {
    // Rank 0 gets what this descriptor gives.
    int input = -1;
    // `onEvent` is called whenever `events` is readable.
    int events = -1;
    std::function<void()> onEvent;
    // The step has had no room for some seconds.
    std::function<void(const std::string& reason)> onWaiting;
    std::function<void(const Started&)> onStarted;
    std::function<void(const RankOutput&)> onOutput;
  };

  // Throws Error.
  explicit Call(const std::string& socket);

  // First the StepRequest. A job shell that has gone shows in follow().
  void send(const FromCaller& message) const;
  // For rank 0's terminal. It does nothing before the step has started.
  void resize(stream::WindowSize size);
  // Until the step has ended. Throws Error if it is refused, or the job ends first.
  Ended follow(const Handlers& handlers);
  pid_t shellProcess() const;
  // Stops the step, and makes follow() throw. From any thread.
  void hangUp() const;

 private:
  std::optional<Ended> take(const ToCaller& message, const Handlers& handlers);
  void openStreams(std::size_t nodes, const Handlers& handlers);
  void passInput(int input);

  Descriptor socket_;
  FrameReader received_;
  std::optional<std::string> waitingFor_;
  // To each of the step's nodes, once it has started.
  std::deque<stream::LaneSet> streams_;
};

// This process's environment.
std::vector<std::string> ownEnvironment();

}  // namespace gangway::steps
