// The standard streams of a step's processes on one node. What they print goes to the step's leader, and they
// wait once too much of it is under way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/stream/line_cutter.hpp"
#include "core/transport/loop.hpp"
#include "mpi/steps/messages.hpp"

namespace gangway::mpi {

// What one node may have under way. The leader gives credit in pieces of a quarter of it.
inline constexpr std::size_t stepOutputWindow = std::size_t{512} << 10;

class StepStreams {
 public:
  // What a process is given. Without `input` it reads nothing.
  struct Ends {
    Descriptor input;
    Descriptor output;
    Descriptor error;
  };

  // `onClosed` is called whenever the last output has closed.
  StepStreams(Loop& loop, std::function<void(ForLeader)> send, std::function<void()> onClosed)
      : loop_(loop), send_(std::move(send)), onClosed_(std::move(onClosed)), flushTimer_(loop) {}

  // With `lines`, its output is a terminal, and is cut so that it can be mixed with others'. Throws Error.
  Ends open(std::uint32_t rank, const steps::StepRequest& request, bool lines);

  void write(std::string input);
  void resize(steps::TerminalSize size) const;
  void credit(std::size_t bytes);
  bool closed() const { return sources_.empty(); }
  // Passes on what has been written so far, and closes them.
  void drain();

 private:
  struct Source {
    std::uint32_t rank = 0;
    bool error = false;
    Descriptor pipe;
    std::optional<stream::LineCutter> lines;
    std::optional<Watch> watch;
    bool awaited = false;
  };

  void follow(std::uint32_t rank, bool error, Descriptor pipe, std::optional<stream::LineCutter> lines);
  void await(Source& source);
  // How much it has read; nothing at the end.
  std::optional<std::size_t> pump(Source& source);
  void pass(const Source& source, std::string bytes);
  void flushLater();
  void writeOn();

  Loop& loop_;
  std::function<void(ForLeader)> send_;
  std::function<void()> onClosed_;
  std::list<Source> sources_;
  std::size_t underWay_ = 0;
  Timer flushTimer_;
  bool flushDue_ = false;
  Descriptor input_;
  std::optional<Watch> inputWatch_;
  std::string unwritten_;
  bool terminal_ = false;
};

}  // namespace gangway::mpi
