#include "mpi/entry/standard_streams.hpp"

#include <utility>

#include "core/text/error.hpp"

namespace gangway::mpi {

using stream::Lane;

StandardStreams::StandardStreams(Loop& loop, const std::optional<stream::WindowSize>& terminal)
    : endpoint_(loop, {.onNote = [this](const stream::Note& note) { obey(note); },
                       .onProgress = [this] { announceIfOver(); }}) {
  if (terminal) {
    endpoint_.readFrom(Lane::output, terminal_.emplace(loop, *terminal, endpoint_).screen());
    return;
  }
  for (const auto& [lane, theirs] :
       {std::pair{Lane::input, &input_}, {Lane::output, &output_}, {Lane::error, &error_}}) {
    Conduit ends = openPipe();
    if (!ends.reading) throw systemError("cannot make a pipe");
    *theirs = std::move(lane == Lane::input ? ends.reading : ends.writing);
    lane == Lane::input ? endpoint_.writeTo(lane, std::move(ends.writing))
                        : endpoint_.readFrom(lane, std::move(ends.reading));
  }
}

void StandardStreams::obey(const stream::Note& note) {
  if (note.kind == stream::Note::Kind::resize && terminal_) terminal_->resize(note.size);
  if (note.kind == stream::Note::Kind::signal && onSignal) onSignal(note.number);
  if (note.kind != stream::Note::Kind::leave) return;
  clientHasLeft_ = true;
  endpoint_.dropSources();
  announceIfOver();
}

void StandardStreams::finish(std::optional<int> status, std::function<void()> then) {
  finished_ = true;
  hasStatus_ = status.has_value();
  whenOver_ = std::move(then);
  if (terminal_) terminal_->stopTyping();
  endpoint_.endSources();
  if (status) endpoint_.note({stream::Note::Kind::status, *status});
  announceIfOver();
}

bool StandardStreams::isOver() const {
  // A job's client learns of the end from the negotiator, so a job need not wait for it to hear that here.
  return finished_ && (clientHasLeft_ || (hasStatus_ ? endpoint_.delivered() : endpoint_.bytesDelivered()));
}

void StandardStreams::announceIfOver() {
  if (whenOver_ && isOver()) std::exchange(whenOver_, nullptr)();
}

}  // namespace gangway::mpi
