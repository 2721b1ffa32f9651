// Reads what the ranks of a gang or a step print on one node, on a loop. Each rank writes to a conduit of its
// own, whose bytes are passed on in whole lines where others share their destination. A rank waits while that
// has no room, and those that have waited go first once it has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include "core/os/descriptor.hpp"
#include "core/stream/line_cutter.hpp"
#include "core/transport/loop.hpp"

namespace gangway::mpi {

class OutputReader {
 public:
  // As in conduits.hpp.
  enum class Through : std::uint8_t { pipe, terminal };
  struct Destination {
    std::function<bool()> hasRoom;
    // It is also called without room, for the last that a rank has printed.
    std::function<void(std::string bytes)> take;
  };

  // `onClosed` may be empty. It is called whenever the writers have closed the last conduit.
  explicit OutputReader(Loop& loop, std::function<void()> onClosed = {})
      : loop_(loop), onClosed_(std::move(onClosed)), lineTimer_(loop) {}

  // What the rank is to write to; empty, with errno set, on failure. Without `lines`, the bytes are passed on
  // as they come. A node that has no terminal left gives a pipe.
  Descriptor open(Through conduit, std::optional<stream::LineCutter> lines, Destination to);
  // The same for a conduit that is open already.
  void follow(Descriptor conduit, std::optional<stream::LineCutter> lines, Destination to);

  // A destination may have room again.
  void resume();
  // Passes on what has been written so far, and closes all conduits.
  void drain();
  bool closed() const { return sources_.empty(); }

 private:
  struct Source {
    Descriptor conduit;
    std::optional<stream::LineCutter> lines;
    Destination to;
    std::optional<Watch> watch;

    void pass(std::string bytes) const {
      if (!bytes.empty()) to.take(std::move(bytes));
    }
  };
  using Position = std::list<Source>::iterator;

  void await(Position source);
  void serve(Position source);
  // How much it has read; nothing at the end.
  static std::optional<std::size_t> pump(Source& source);
  void flushLinesBy(Duration due);
  void flushLines();

  Loop& loop_;
  std::function<void()> onClosed_;
  std::list<Source> sources_;
  // Those that have something to read, and no room for it.
  std::deque<Position> stalled_;
  Timer lineTimer_;
  std::optional<Duration> linesDue_;
};

}  // namespace gangway::mpi
