// One node's end of a step's stream (core/steps/frames.hpp): the standard streams of the step's processes
// there. The other end is the step's caller.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "core/steps/frames.hpp"
#include "mpi/entry/conduits.hpp"
#include "mpi/spawn/output_reader.hpp"

namespace gangway::mpi {

class StepStreams {
 public:
  // What a process is given. Without `input` it reads nothing.
  struct Ends {
    Descriptor input;
    Descriptor output;
    Descriptor error;
  };

  // `send` must deliver once and in order. `onClosed` is called whenever the last output has closed.
  StepStreams(Loop& loop, std::size_t window, stream::LaneSet::Send send, std::function<void()> onClosed);

  // With `lines`, its output is a terminal, and is cut so that it can be mixed with others'. Throws Error.
  Ends open(std::uint32_t rank, const steps::StepRequest& request, bool lines);

  // Throws Error on a frame that makes no sense.
  void receive(std::string_view frame) { endpoint_.receive(frame); }
  // The caller has gone, so what the processes print from now on is dropped.
  void discardOutput();
  bool closed() const { return reader_.closed(); }
  // Sends what has been written so far, and closes them.
  void drain();

 private:
  OutputReader::Destination destinationOf(std::uint32_t rank, bool error);

  Loop& loop_;
  stream::Endpoint endpoint_;
  OutputReader reader_;
  // Rank 0's.
  std::optional<Terminal> terminal_;
  bool discarding_ = false;
};

}  // namespace gangway::mpi
