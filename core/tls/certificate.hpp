// Keys and certificates, as immutable values that any thread may share. What cannot be read throws Error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/role.hpp"
#include "core/text/quantities.hpp"

struct evp_pkey_st;
struct x509_st;

namespace gangway {

// Who a daemon is.
struct Identity {
  std::string name;
  Role role = Role::node;
  // Drawn when the host joins, and kept through renewals, so that a host that was revoked differs from a
  // later one of its name. 0 for a daemon that has the authority's key and vouches for itself.
  std::uint64_t enrolment = 0;

  // "node01/8f3a…": what is revoked.
  std::string text() const;
};

// ECDSA on P-256, unless it was read from a file.
class Key {
 public:
  static Key generate();
  // The first private key in `pem`.
  static Key fromPem(std::string_view pem);
  static Key fromPublicPart(std::string_view der);

  std::string pem() const;
  std::string publicPart() const;
  // Of the public part, in hexadecimal.
  std::string fingerprint() const;
  evp_pkey_st* handle() const { return handle_.get(); }

 private:
  friend class Certificate;

  explicit Key(std::shared_ptr<evp_pkey_st> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<evp_pkey_st> handle_;
};

// A certificate holds from this long before it was issued, for hosts whose clocks are behind.
inline constexpr Duration clockAllowance = std::chrono::days(1);

class Certificate {
 public:
  // At least one.
  static std::vector<Certificate> allIn(std::string_view pem);
  // Shares `handle` with its owner.
  explicit Certificate(x509_st* handle);

  // Nothing if it is not a daemon's.
  std::optional<Identity> identity() const;
  Time issued() const;
  Time expires() const;
  bool isFor(const Key& key) const;
  bool isSignedBy(const Key& key) const;
  // Whether its holder may show it as a TLS client.
  bool servesClients() const;
  // Without the private part.
  Key key() const;
  std::string commonName() const;

  std::string pem() const;
  x509_st* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<x509_st> handle_;
};

}  // namespace gangway
