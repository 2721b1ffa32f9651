// The node's end of a stream: the pipes, or the terminal, that processes get as their standard streams, and
// that lead to a client. They work from the start, and hold a window's worth until the client attaches.
#pragma once

#include <functional>
#include <optional>

#include "core/stream/endpoint.hpp"
#include "mpi/entry/conduits.hpp"

namespace gangway::mpi {

class StandardStreams {
 public:
  // With `terminal`, all three are one terminal of that size. Throws Error.
  StandardStreams(Loop& loop, const std::optional<stream::WindowSize>& terminal);

  // The processes' ends, which block. They stay open for as long as this lives.
  int input() const { return terminal_ ? terminal_->device() : input_.get(); }
  int output() const { return terminal_ ? terminal_->device() : output_.get(); }
  int error() const { return terminal_ ? terminal_->device() : error_.get(); }
  bool isTerminal() const { return terminal_.has_value(); }

  // Nothing more will be written. Calls `then` once the client has every byte, and `status` if there is one.
  void finish(std::optional<int> status, std::function<void()> then = {});
  bool isOver() const;

  stream::Endpoint& endpoint() { return endpoint_; }

  // Both may be empty. Without the second, the streams wait for their client for ever.
  std::function<void(int signal)> onSignal;
  std::function<void()> onAbandoned;

 private:
  void obey(const stream::Note& note);
  void announceIfOver();

  stream::Endpoint endpoint_;
  Descriptor input_;
  Descriptor output_;
  Descriptor error_;
  std::optional<Terminal> terminal_;
  std::function<void()> whenOver_;
  bool finished_ = false;
  bool hasStatus_ = false;
  bool clientHasLeft_ = false;
};

}  // namespace gangway::mpi
