#include "launcher/sbatch/file_patterns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway::slurm {

std::string padded(const std::string& digits, std::size_t width) {
  return fmt::format("{:0>{}}", digits, width);
}

bool appendsToFiles(const Options& options) {
  const Option* mode = options.find("open-mode");
  if (mode == nullptr) return false;
  const std::string word = lowerCase(mode->value);
  if (word.front() != 'a' && word.front() != 't') mode->refuse("this is no mode; choose append or truncate");
  return word.front() == 'a';
}

std::string expandPattern(const Option& pattern, const PatternValue& value) {
  constexpr std::string_view slurmsLetters = "AabJjNnrSstux";
  constexpr std::int64_t widest = 10;
  const std::string& text = pattern.value;
  if (text.find('\\') != std::string::npos) return replaceAll(text, "\\", "");
  std::string name;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end =
        text[at] == '%' ? text.find_first_not_of("0123456789", at + 1) : std::string::npos;
    if (end == at + 1 && text[end] == '%') {
      name += text[++at];
    } else if (end == std::string::npos || slurmsLetters.find(text[end]) == std::string_view::npos) {
      name += text[at];
    } else {
      const auto width = std::min(parseInteger(text.substr(at + 1, end - at - 1)).value_or(1), widest);
      const auto piece = value(text[end], static_cast<std::size_t>(std::max<std::int64_t>(width, 1)));
      if (!piece) pattern.refuse(fmt::format("Gangway has no %{} here; use %j, %A, %a or %x", text[end]));
      name += *piece;
      at = end;
    }
  }
  return name;
}

}  // namespace gangway::slurm
