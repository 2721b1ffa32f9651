// A certificate authority. Whoever has a pool's can admit any host to it in any role. Immutable, so any
// thread may use it. What cannot be done throws Error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tls/certificate.hpp"
#include "core/tls/token.hpp"

namespace gangway {

// No certificate outlives its authority.
inline constexpr Duration authorityLife = std::chrono::days(30 * 365);

class Authority {
 public:
  static Authority create();
  static Authority fromPem(std::string_view pem);
  static Authority load(const std::string& path);
  // Several processes may race to make it, and all get the same.
  static Authority loadOrCreate(const std::string& path);

  // With the private key.
  std::string pem() const;
  const Certificate& certificate() const { return certificate_; }

  Certificate issue(const Identity& identity, const Key& key, Duration life = authorityLife) const;
  // For a server or a client that is no daemon of ours, such as etcd. `hosts` are names or IP addresses.
  Certificate issueForService(const std::string& name, const std::vector<std::string>& hosts,
                              const Key& key) const;
  Token sign(const TokenTerms& terms) const;

 private:
  Authority(Key key, Certificate certificate) : key_(std::move(key)), certificate_(std::move(certificate)) {}

  Key key_;
  Certificate certificate_;
};

}  // namespace gangway
