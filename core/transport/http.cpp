#include "core/transport/http.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "core/text/json_text.hpp"
#include "core/text/remedy.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string percentEncoded(std::string_view text) {
  std::string encoded;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool plain = byte < 128 && (std::isalnum(byte) != 0 ||
                                      std::string_view("-._~,").find(character) != std::string_view::npos);
    encoded += plain ? std::string(1, character) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string percentDecoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
      throw Error("the URL has a % without two hexadecimal digits; write a percent sign as %25");
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

}  // namespace

HttpResponse HttpResponse::error(ErrorCode code, const std::string& message) {
  const auto [cause, remedy] = partsOfMessage(message);
  return {httpStatusOf(code),
          jsonText(nlohmann::json{
              {"error", message}, {"code", errorCodeName(code)}, {"cause", cause}, {"remedy", remedy}})};
}

Target Target::parse(std::string_view text) {
  const auto mark = text.find('?');
  Target target{.path = percentDecoded(text.substr(0, mark))};
  if (mark == std::string_view::npos) return target;
  for (const std::string& pair : split(replaceAll(std::string(text.substr(mark + 1)), "+", " "), "&")) {
    const auto equals = pair.find('=');
    target.query[percentDecoded(pair.substr(0, equals))] =
        equals == std::string::npos ? "" : percentDecoded(pair.substr(equals + 1));
  }
  return target;
}

std::string Target::text() const {
  std::string text = replaceAll(percentEncoded(path), "%2F", "/");
  char separator = '?';
  for (const auto& [name, value] : query) {
    text += separator + percentEncoded(name) + "=" + percentEncoded(value);
    separator = '&';
  }
  return text;
}

}  // namespace gangway
