#include "core/text/key_lines.hpp"

#include "core/text/strings.hpp"

namespace gangway {

std::string valueIn(std::string_view text, std::string_view name, char separator) {
  for (const std::string_view line : split(text, "\n")) {
    const auto at = line.find(separator);
    if (at == std::string_view::npos || trim(line.substr(0, at)) != name) continue;
    return replaceAll(std::string(trim(line.substr(at + 1))), "\"", "");
  }
  return "";
}

}  // namespace gangway
