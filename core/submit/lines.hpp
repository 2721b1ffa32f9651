// The lines of a submit file or an item list. A byte order mark, CRLF or CR line ends and a missing last
// newline change nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/submit/diagnostics.hpp"
#include "core/submit/limits.hpp"

namespace gangway::submit {

class Lines {
 public:
  // `text` must outlive this. Throws PlacedError if it is not text. With `numbered` false, places have no
  // line.
  Lines(std::string file, std::string_view text, bool numbered = true,
        std::size_t longestLine = maxValueBytes);

  // The next line as it stands, without its end.
  std::optional<std::string_view> raw();
  // The next line that is neither blank nor a comment, trimmed, and joined with its continuations.
  std::optional<Place> statement();
  // The place of the line that raw() gave last, which is `text`.
  Place place(std::string_view text) const { return {file_, line_, std::string(text)}; }

 private:
  std::string file_;
  std::string_view rest_;
  bool numbered_;
  std::size_t longestLine_;
  std::size_t line_ = 0;
};

// Where a `#` that looks like the start of a comment stands in `value`: after a blank, outside quotes.
std::size_t trailingComment(std::string_view value);

}  // namespace gangway::submit
