#include "core/tls/token.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::string_view tokenMark = "gangway1";
constexpr std::size_t secretDigits = 64;

Error notAToken() {
  return Error(
      "this is not a whole join token; copy the line that \"gangway pool token\" prints on the manager");
}

}  // namespace

TokenTerms TokenTerms::parse(std::string_view text) {
  const auto parts = split(text, ".");
  if (parts.size() != 4 || parts[0] != tokenMark) throw notAToken();
  const auto role = roleNamed(parts[1]);
  const auto issued = parseInteger(parts[2]);
  const auto expires = parseInteger(parts[3]);
  if (!role || !issued || !expires) throw notAToken();
  return {*role, Time(Duration(*issued)), Time(Duration(*expires))};
}

std::string TokenTerms::text() const {
  return fmt::format("{}.{}.{}.{}", tokenMark, roleName(role), issued.time_since_epoch().count(),
                     expires.time_since_epoch().count());
}

Token Token::parse(std::string_view text) {
  const std::string clean = lowerCase(join(split(withoutByteOrderMark(text), " \t\r\n"), ""));
  const auto dot = clean.rfind('.');
  if (dot == std::string::npos || clean.size() - dot - 1 != secretDigits) throw notAToken();
  Token token{TokenTerms::parse(clean.substr(0, dot))};
  for (std::size_t at = dot + 1; at < clean.size(); at += 2) {
    const char* digits = clean.data() + at;
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) throw notAToken();
    token.secret += static_cast<char>(byte);
  }
  return token;
}

std::string Token::text() const {
  std::string text = terms.text() + ".";
  for (const char byte : secret) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace gangway
