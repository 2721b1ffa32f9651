#include "core/submit/sizes.hpp"

#include <charconv>
#include <cmath>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {

std::optional<std::int64_t> sizeIn(SizeUnit unit, std::string_view text) {
  text = trim(text);
  if (text.empty() || (!classad::isDigit(text.front()) && text.front() != '.')) return std::nullopt;
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (problem != std::errc()) return std::nullopt;
  if (const std::string suffix = lowerCase(trim({end, text.end()})); !suffix.empty()) {
    const std::size_t power = std::string_view("bkmgtp").find(suffix.front());
    const std::string ending = suffix.substr(1);
    if (power == std::string_view::npos ||
        (!ending.empty() && (power == 0 || (ending != "b" && ending != "ib" && ending != "i"))))
      return std::nullopt;
    number = std::ldexp(number, static_cast<int>(power) * 10 - static_cast<int>(unit));
  }
  if (number > 0x1p50) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(number));
}

}  // namespace gangway::submit
