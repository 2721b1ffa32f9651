// The hosts that have joined the pool, and the ones that are revoked, kept among the store's facts
// (docs/formats.md). It issues their certificates. What it refuses throws Error.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/tls/credentials.hpp"
#include "core/wire/joining.hpp"
#include "negotiator/server/engine.hpp"

namespace gangway {

struct HostRecord {
  Identity identity;
  // Whence it last called; for a manager, where its negotiator listens.
  std::string address;
  Time joined{};
  // The end of its latest certificate. A manager has none that ends.
  std::optional<Time> expires;
  std::optional<Time> revoked;
};

class HostRegister {
 public:
  // `config` outlives it. `credentials` are told of each revocation.
  HostRegister(Engine& engine, const PoolConfig& config, const HostConfig& own, Authority authority,
               Credentials credentials);

  // `from` is the caller's host, and `ownAddress` where it has reached this negotiator.
  wire::JoinGrant enrol(const wire::JoinRequest& request, const TokenTerms& token, const std::string& from,
                        const std::string& ownAddress);
  // In PEM.
  std::string recertify(const Identity& host, const std::string& publicKey);
  // A host has connected. One that joined after a backup was taken is entered again.
  void notice(const Identity& host, Time expires, const std::string& from);

  // All or none. Gives their names as they joined.
  std::vector<std::string> revoke(const std::vector<std::string>& names);
  // No token that has been issued so far admits a host any more.
  void voidTokens();

  std::vector<HostRecord> all() const;
  // Each is an Identity::text().
  const std::vector<std::string>& revoked() const { return revoked_; }
  // None while there is only one manager.
  std::vector<std::string> managerAddresses(const std::string& except) const;

 private:
  std::optional<HostRecord> find(const std::string& name) const;
  void save(const HostRecord& record);
  void bar(const Identity& host);
  void checkToken(const wire::JoinRequest& request, const TokenTerms& token) const;
  void claimName(const wire::JoinRequest& request, const TokenTerms& token);

  Engine& engine_;
  const PoolConfig& config_;
  HostConfig own_;
  Authority authority_;
  Credentials credentials_;
  std::vector<std::string> revoked_;
  std::map<std::string, std::string> managers_;
};

}  // namespace gangway
