// One end of a stream, on a loop: a LaneSet whose lanes may be joined to descriptors.
//
// It must not be destroyed inside its handlers.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/stream/lane_set.hpp"
#include "core/transport/loop.hpp"

namespace gangway::stream {

class Endpoint : public LaneSet {
 public:
  // Each may be empty.
  struct Handlers {
    // For a lane without writeTo(). Call taken() when done with them. Empty bytes are the lane's end.
    std::function<void(Lane, std::string_view bytes)> onBytes;
    std::function<void(const Note&)> onNote;
    // A lane may have room again, and delivered() may have become true.
    std::function<void()> onProgress;
  };

  Endpoint(Loop& loop, Handlers handlers, std::size_t window = windowBytes);

  // Both make the descriptor non-blocking, so it must not be shared with another program.
  void readFrom(Lane lane, Descriptor source);
  // Closes `sink` at the lane's end, and then calls `atEnd`. If its reader has gone, the lane stands still.
  void writeTo(Lane lane, Descriptor sink, std::function<void()> atEnd = {});

  // As LaneSender::flush().
  void flush();
  // Each source ends as soon as it is empty, whoever else may still write to it.
  void endSources();
  // Closes the sources, so that their writers get EPIPE.
  void dropSources();
  // Closes the sinks, with what they have not taken.
  void dropSinks();

  // Whether every source has ended, and the other end has all their bytes and all notes.
  bool delivered() const;
  // The same, but it need not have heard of the ends.
  bool bytesDelivered() const;

 private:
  struct Source {
    Descriptor file;
    std::optional<Watch> watch;
    bool waiting = false;
  };
  struct Sink {
    Descriptor file;
    std::optional<Watch> watch;
    std::function<void()> atEnd;
    std::string unwritten;
    // It stays true once `file` is closed.
    bool joined = false;
    bool waiting = false;

    void close();
  };

  void readSource(Lane lane);
  void handOver(Lane lane, std::string_view bytes);
  void writeSink(Lane lane);
  void acknowledgeSoon();

  Loop& loop_;
  Handlers handlers_;
  std::array<Source, allLanes.size()> sources_;
  std::array<Sink, allLanes.size()> sinks_;
  Timer acknowledgement_;
  bool acknowledging_ = false;
  bool ending_ = false;
};

}  // namespace gangway::stream
