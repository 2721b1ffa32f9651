// A certificate authority. Whoever has a pool's can admit any host to it in any role. Immutable, so any
// thread may use it. What cannot be done throws Error.
//
// An authority can be replaced by a successor, which has the same name and a new key. The old key signs one
// last certificate, a link, for the new one, and is then dropped. A host that knows only the old authority
// follows the link, so it still recognises the negotiator, and can be given a certificate of the new one.
//
// Its file has its key and certificate in PEM; then for each former authority, the latest first, that one's
// link and its own certificate.
// The keys are ECDSA P-256. A certificate's subject has the role as OU, the name as CN and the enrolment as
// serialNumber. A host's own key never leaves it, and the authority's is never in etcd.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tls/certificate.hpp"
#include "core/tls/token.hpp"

namespace gangway {

// No certificate outlives its authority.
inline constexpr Duration authorityLife = std::chrono::days(30 * 365);

// A host that has been away for more replacements than this must join again.
inline constexpr std::size_t maxFormerAuthorities = 20;

class Authority {
 public:
  struct Former {
    // By this one, for its successor's key.
    Certificate link;
    Certificate certificate;
  };

  static Authority create();
  static Authority fromPem(std::string_view pem);
  static Authority load(const std::string& path);
  // Several processes may race to make it, and all get the same.
  static Authority loadOrCreate(const std::string& path);

  // With the private key.
  std::string pem() const;
  const Certificate& certificate() const { return certificate_; }

  // Tells it from its predecessors and successors.
  std::string fingerprint() const { return key_.fingerprint(); }

  Authority successor() const;
  // The latest first.
  const std::vector<Former>& formers() const { return formers_; }
  // Whether that is its fingerprint, or a former one's.
  bool continues(const std::string& fingerprint) const;
  bool isOfSamePool(const Authority& other) const;

  // It holds for as long as the authority does, so it does not depend on this host's clock.
  Certificate issue(const Identity& identity, const Key& key) const;
  Certificate issue(const Identity& identity, const Key& key, Duration life, Time now) const;
  // For a server or a client that is no daemon of ours, such as etcd. `hosts` are names or IP addresses.
  Certificate issueForService(const std::string& name, const std::vector<std::string>& hosts,
                              const Key& key) const;
  Token sign(const TokenTerms& terms) const;

 private:
  Authority(Key key, Certificate certificate) : key_(std::move(key)), certificate_(std::move(certificate)) {}

  Key key_;
  Certificate certificate_;
  std::vector<Former> formers_;
};

}  // namespace gangway
