#include "mpi/spawn/step_streams.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "core/text/error.hpp"

namespace gangway::mpi {

StepStreams::StepStreams(Loop& loop, std::size_t window, stream::LaneSet::Send send,
                         std::function<void()> onClosed)
    : loop_(loop),
      endpoint_(loop,
                {.onNote =
                     [this](const stream::Note& note) {
                       if (note.kind == stream::Note::Kind::resize && terminal_) terminal_->resize(note.size);
                     },
                 .onProgress = [this] { reader_.resume(); }},
                window),
      reader_(loop, std::move(onClosed)) {
  endpoint_.attach(std::move(send));
}

StepStreams::Ends StepStreams::open(std::uint32_t rank, const steps::StepRequest& request, bool lines) {
  if (rank == 0 && request.terminal) {
    const int device = terminal_.emplace(loop_, *request.terminal, endpoint_).device();
    reader_.follow(terminal_->screen(), std::nullopt, destinationOf(rank, false));
    return {copyOfDescriptor(device), copyOfDescriptor(device), copyOfDescriptor(device)};
  }
  const auto opened = [](Descriptor end) {
    if (!end) throw systemError("cannot make a pipe for a rank");
    return end;
  };
  Ends ends;
  if (rank == 0 && request.input) {
    Conduit input = openPipe();
    ends.input = opened(std::move(input.reading));
    endpoint_.writeTo(stream::Lane::input, std::move(input.writing));
  }
  std::optional<stream::LineCutter> cutter;
  if (lines || request.label) cutter.emplace(request.label ? fmt::format("{}: ", rank) : "");
  using enum OutputReader::Through;
  ends.output = opened(reader_.open(lines ? terminal : pipe, cutter, destinationOf(rank, false)));
  ends.error = opened(reader_.open(pipe, cutter, destinationOf(rank, true)));
  return ends;
}

OutputReader::Destination StepStreams::destinationOf(std::uint32_t rank, bool error) {
  return {[this] { return discarding_ || endpoint_.room(stream::Lane::output) > 0; },
          [this, rank, error](const std::string& bytes) {
            if (!discarding_)
              endpoint_.write(stream::Lane::output, steps::RankOutput{rank, error, bytes}.framed());
          }};
}

void StepStreams::discardOutput() {
  discarding_ = true;
  reader_.resume();
}

void StepStreams::drain() {
  reader_.drain();
  endpoint_.transmitAll();
  endpoint_.dropSinks();
  terminal_.reset();
}

}  // namespace gangway::mpi
