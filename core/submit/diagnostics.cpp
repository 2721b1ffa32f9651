#include "core/submit/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/classad/characters.hpp"

namespace gangway::submit {
namespace {

constexpr std::size_t widestExcerpt = 120;
constexpr std::size_t mostForOneLine = 3;

// One character for each of `text`, with no control characters and no broken UTF-8.
std::string harmless(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = classad::utf8Length(text);
    const auto first = static_cast<unsigned char>(text[0]);
    if (classad::isSpace(text[0])) {
      result += ' ';
    } else if (length == 0 || first < 0x20 || first == 0x7F ||
               (first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0)) {
      result += '?';
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t width(std::string_view text) {
  const std::string characters = harmless(text);
  return static_cast<std::size_t>(
      std::count_if(characters.begin(), characters.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string describe(const Place& place, std::string_view cause) {
  std::string message = harmless(place.file);
  if (place.line > 0) message += fmt::format(":{}", place.line);
  message.append(": ").append(harmless(cause));
  if (place.text.empty()) return message;
  const std::size_t spot = std::min(place.column, place.text.size());
  const std::size_t start = spot > widestExcerpt * 2 / 3 ? spot - widestExcerpt / 3 : 0;
  const std::string_view excerpt = std::string_view(place.text).substr(start, widestExcerpt);
  const std::string_view before = start > 0 ? "..." : "";
  const std::string_view after = start + excerpt.size() < place.text.size() ? "..." : "";
  const std::string indent(before.size() + width(excerpt.substr(0, spot - start)), ' ');
  const std::string tail(std::max<std::size_t>(width(excerpt.substr(spot - start, place.length)), 1) - 1,
                         '~');
  return fmt::format("{}\n    {}{}{}\n    {}^{}", message, before, harmless(excerpt), after, indent, tail);
}

}  // namespace

Place Place::narrowed(std::size_t offset, std::size_t count) const {
  return {file, line, text, column + offset, count};
}

PlacedError::PlacedError(const Place& place, std::string_view cause) : Error(describe(place, cause)) {}

void Warnings::add(const Place& place, std::string_view cause) {
  if (full()) return;
  std::vector<std::string>& messages = byLine_[{place.file, place.line}];
  if (place.line > 0 && messages.size() >= mostForOneLine) return;
  std::string message = describe(place, cause);
  if (std::find(messages.begin(), messages.end(), message) != messages.end()) return;
  messages.push_back(std::move(message));
  ++count_;
}

std::vector<std::string> Warnings::take() {
  std::vector<std::string> all;
  for (auto& [line, messages] : byLine_) std::move(messages.begin(), messages.end(), std::back_inserter(all));
  if (full()) all.push_back(fmt::format("only the first {} warnings are shown", mostInAll));
  return all;
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("\"{}{}\"", harmless(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

}  // namespace gangway::submit
