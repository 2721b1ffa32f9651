// One end of a TLS 1.3 connection, without its socket: bytes from the network go in, and bytes for it come
// out. Between daemons it opens only once each has shown a certificate of the pool, or a join token, and they
// have a protocol version in common; nothing is delivered before that. For one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/text/error.hpp"
#include "core/tls/credentials.hpp"

namespace gangway {

// The versions of the daemons' messages that a release speaks (docs/formats.md).
struct Protocols {
  std::uint16_t oldest = 2;
  std::uint16_t newest = 2;
};

// Whom a caller means to reach.
struct Expected {
  Role role = Role::negotiator;
  // Empty for any.
  std::string name;
  // For a port that serves several kinds of call: which one this is, unless it is the usual one.
  std::string service;
};

// One end will not have the other, and trying again will not change that.
class Rejection : public Error {
 public:
  using Error::Error;
};

class Session {
 public:
  static Session calling(const Credentials& credentials, Expected expected, Protocols protocols = {});
  // With `admitting`, a caller may show one of its tokens instead of a certificate.
  static Session answering(const Credentials& credentials, const std::optional<Authority>& admitting = {},
                           Protocols protocols = {});
  static Session joining(const Token& token);
  // The service's certificate must be for `host`, a name or an IP address.
  static Session callingService(const ServiceCredentials& credentials, const std::string& host);

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Adds to received(). Throws Rejection or Error, after which takeOutput() tells the peer why.
  void receive(std::string_view fromNetwork);
  // Only while open. Throws Error.
  void send(std::string_view bytes);
  std::string takeOutput();

  bool isOpen() const;
  // Whether the peer has said that it sends no more.
  bool hasEnded() const;
  // Empty until it is open. The caller erases what it has used.
  std::string& received();

  // Once open. A caller with a token has no name.
  const Identity& peer() const;
  // Nothing for a caller with a token.
  std::optional<Certificate> peerCertificate() const;
  // What the caller's token says, if it showed one. It may have expired.
  const std::optional<TokenTerms>& token() const;
  std::uint16_t protocol() const;
  // As in the caller's Expected.
  std::string_view service() const;

 private:
  struct State;
  Session();

  std::unique_ptr<State> state_;
};

}  // namespace gangway
