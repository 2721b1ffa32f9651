#include "core/tls/token.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::string_view tokenMark = "gangway1";
constexpr std::string_view namedTokenMark = "gangway2";
constexpr std::size_t secretDigits = 64;

Error notAToken() {
  return Error(
      "this is not a whole join token; copy the line that \"gangway pool token\" prints on the manager");
}

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string fromHexadecimal(std::string_view text) {
  if (text.size() % 2 != 0) throw notAToken();
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    const char* digits = text.data() + at;
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) throw notAToken();
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

TokenTerms TokenTerms::parse(std::string_view text) {
  const auto parts = split(text, ".");
  const bool named = parts.size() == 5 && parts[0] == namedTokenMark;
  if (!named && (parts.size() != 4 || parts[0] != tokenMark)) throw notAToken();
  const auto role = roleNamed(parts[1]);
  const auto issued = parseInteger(parts[2]);
  const auto expires = parseInteger(parts[3]);
  if (!role || !issued || !expires) throw notAToken();
  return {*role, Time(Duration(*issued)), Time(Duration(*expires)), named ? fromHexadecimal(parts[4]) : ""};
}

std::string TokenTerms::text() const {
  const std::string terms = fmt::format("{}.{}.{}.{}", names.empty() ? tokenMark : namedTokenMark,
                                        roleName(role), unixMilliseconds(issued), unixMilliseconds(expires));
  return names.empty() ? terms : terms + "." + hexadecimal(names);
}

Token Token::parse(std::string_view text) {
  const std::string clean = lowerCase(join(split(withoutByteOrderMark(text), " \t\r\n"), ""));
  const auto dot = clean.rfind('.');
  if (dot == std::string::npos || clean.size() - dot - 1 != secretDigits) throw notAToken();
  return {TokenTerms::parse(clean.substr(0, dot)), fromHexadecimal(clean.substr(dot + 1))};
}

std::string Token::text() const {
  return terms.text() + "." + hexadecimal(secret);
}

}  // namespace gangway
