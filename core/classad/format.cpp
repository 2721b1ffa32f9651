#include "core/classad/format.hpp"

#include <fmt/printf.h>

#include <algorithm>

#include "core/classad/characters.hpp"
#include "core/classad/unparse.hpp"

namespace gangway::classad {
namespace {

// `specification` is the percent sign, flags, width and precision.
std::string converted(const std::string& specification, char letter, const Value& value) {
  const auto among = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
  if (among("dixXouc")) return value.integer() ? fmt::sprintf(specification + letter, *value.integer()) : "";
  if (among("feEgG")) return value.number() ? fmt::sprintf(specification + letter, *value.number()) : "";
  if (!among("svV")) throw fmt::format_error("unknown conversion");
  const auto* text = value.as<std::string>();
  return fmt::sprintf(specification + 's',
                      text != nullptr && letter != 'V' ? *text : unparse(value, Style::old));
}

}  // namespace

std::string formatted(std::string_view format, const Value& value) {
  std::string result;
  bool seen = false;
  try {
    for (std::size_t at = 0; at < format.size(); ++at) {
      if (format[at] != '%' || format.substr(at).starts_with("%%")) {
        result += format[at];
        if (format[at] == '%') ++at;
        continue;
      }
      const std::size_t end = format.find_first_not_of("-+ #.0123456789", at + 1);
      const std::size_t letter = format.find_first_not_of("lhzL", end);
      if (seen || letter == std::string_view::npos) throw fmt::format_error("not one conversion");
      const std::string specification(format.substr(at, end - at));
      if (std::search_n(specification.begin(), specification.end(), 5, 0,
                        [](char c, int) { return isDigit(c); }) != specification.end()) {
        throw fmt::format_error("too wide");
      }
      result += converted(specification, format[letter], value);
      seen = true;
      at = letter;
    }
  } catch (const fmt::format_error&) {
    throw Error("cannot use the format " + stringLiteral(format.substr(0, 100)) +
                "; give one conversion, such as %d, %05d, %.2f or %s");
  }
  return result;
}

std::string_view substring(std::string_view text, std::int64_t start, std::int64_t length) {
  const std::int64_t size = std::ssize(text);
  start = std::clamp<std::int64_t>(start < 0 ? size + start : start, 0, size);
  length = std::max<std::int64_t>(length < 0 ? size - start + length : length, 0);
  return text.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(length));
}

}  // namespace gangway::classad
