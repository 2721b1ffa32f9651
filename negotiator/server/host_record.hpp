// What the pool remembers of a host that has joined, and its form as a fact of the store.
#pragma once

#include <optional>
#include <string>

#include "core/tls/certificate.hpp"

namespace gangway {

struct HostRecord {
  Identity identity;
  // Whence it last called; for a manager, where its negotiator listens.
  std::string address;
  Time joined{};
  // The end of its latest certificate. A manager has none that ends.
  std::optional<Time> expires;
  std::optional<Time> revoked;
  // When an earlier host of this name was revoked. No token from before that time admits the name.
  std::optional<Time> earlierRevoked;

  // The rest are fingerprints, and are empty until they are known. The authority that the host has:
  std::string authority;
  // The key that it last showed, and the one that it was last given a certificate for. Whoever has a former
  // authority's key can make a certificate in any host's name, but not for one of these.
  std::string shownKey;
  std::string issuedKey;

  static HostRecord parse(const std::string& text);
  std::string text() const;
};

}  // namespace gangway
