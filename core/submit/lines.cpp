#include "core/submit/lines.hpp"

#include <algorithm>

#include "core/classad/characters.hpp"
#include "core/submit/limits.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {

Lines::Lines(std::string file, std::string_view text, bool numbered, std::size_t longestLine)
    : file_(std::move(file)),
      rest_(withoutByteOrderMark(text)),
      numbered_(numbered),
      longestLine_(longestLine) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw PlacedError({file_, 1}, "the file is in UTF-16; save it as UTF-8");
  }
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    const std::string_view before = text.substr(0, zero);
    const auto line = static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n')) + 1;
    throw PlacedError({file_, line}, "this is not a text file: it holds a zero byte; check the file's name");
  }
}

std::optional<std::string_view> Lines::raw() {
  if (rest_.empty()) return std::nullopt;
  if (numbered_) ++line_;
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != '\n' && rest_[end] != '\r') ++end;
  if (end > longestLine_) {
    throw PlacedError({file_, line_}, "the line is longer than " + std::to_string(longestLine_ >> 20) +
                                          " MiB; put long data in a file of its own");
  }
  const std::string_view line = rest_.substr(0, end);
  rest_.remove_prefix(end);
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
  return line;
}

std::optional<Place> Lines::statement() {
  std::optional<Place> place;
  while (const auto next = raw()) {
    std::string_view line = trim(*next);
    if (line.starts_with('#') || (line.empty() && !place)) continue;
    if (!place) place = Place{file_, line_};
    const bool continues = line.ends_with('\\');
    if (continues) line.remove_suffix(1);
    place->text += line;
    if (place->text.size() > maxValueBytes) {
      throw PlacedError(
          *place, "the line and its continuations are longer than 1 MiB; put long data in a file of its own");
    }
    if (continues) continue;
    if (!trim(place->text).empty()) break;
    place.reset();
  }
  if (place) place->text = std::string(trim(place->text));
  return place && !place->text.empty() ? place : std::nullopt;
}

std::size_t trailingComment(std::string_view value) {
  char quote = 0;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const char c = value[at];
    if (c == '\\') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#' && (at == 0 || classad::isSpace(value[at - 1]))) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace gangway::submit
