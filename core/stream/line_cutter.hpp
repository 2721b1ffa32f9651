// Cuts one writer's bytes into whole lines, so that several writers can share a file without tearing each
// other's. It adds no byte unless it is given a label. No I/O and no clock.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/text/quantities.hpp"

namespace gangway::stream {

// A longer line is passed on in parts.
inline constexpr std::size_t maxLineBytes = std::size_t{16} << 20;
// How long the start of a line waits for the rest, so that a prompt or a last word is not kept from view.
inline constexpr Duration partialLineDelay{750};

class LineCutter {
 public:
  // `label` goes before each line.
  explicit LineCutter(std::string label = {}) : label_(std::move(label)) {}

  // The lines that `bytes` complete.
  std::string take(std::string_view bytes, Duration now);
  // When to call flush(); absent unless the start of a line is waiting.
  std::optional<Duration> due() const { return partial_.empty() ? std::nullopt : std::optional(due_); }
  // What there is of the present line. Its rest gets no second label.
  std::string flush();
  // The same at the writer's end. A labelled line also gets the newline that it lacks.
  std::string finish();

 private:
  std::string_view pendingLabel() const { return midLine_ ? std::string_view() : label_; }

  std::string label_;
  std::string partial_;
  Duration due_{};
  // Whether the start of the present line has been passed on.
  bool midLine_ = false;
};

}  // namespace gangway::stream
