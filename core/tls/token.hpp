// What lets a host join a pool. Its secret is a TLS pre-shared key, so it proves the manager to the joiner as
// well, and never crosses the network. The manager derives the secret from the terms, and keeps no list.
//
// Its text is gangway1.ROLE.ISSUED.EXPIRES.SECRET, in Unix milliseconds and hexadecimal. One that names hosts
// begins with gangway2, and has its node list in hexadecimal before the secret. The secret is the
// HMAC-SHA-256 of the rest under the authority's key.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/config/role.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

inline constexpr std::size_t maxTokenNamesBytes = 1000;

struct TokenTerms {
  // Role::negotiator admits another manager.
  Role role = Role::node;
  Time issued{};
  Time expires{};
  // A node list in lower case. If there is one, the token is only for those hosts, and lets each join again
  // from the address that it had.
  std::string names;

  // Throws Error.
  static TokenTerms parse(std::string_view text);
  std::string text() const;
};

struct Token {
  TokenTerms terms;
  // 32 bytes.
  std::string secret;

  // Overlooks a byte order mark, letter case and white space. Throws Error.
  static Token parse(std::string_view text);
  std::string text() const;
};

}  // namespace gangway
