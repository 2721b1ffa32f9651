// The hosts that have joined the pool, and the ones that are revoked, kept among the store's facts.
// It issues their certificates. What it refuses throws Error.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/tls/credentials.hpp"
#include "core/wire/joining.hpp"
#include "negotiator/server/engine.hpp"
#include "negotiator/server/host_record.hpp"
#include "negotiator/server/pool_clock.hpp"

namespace gangway {

class HostRegister {
 public:
  // `config` and `clock` outlive it. `credentials` are told of each revocation.
  HostRegister(Engine& engine, const PoolConfig& config, const HostConfig& own, const PoolClock& clock,
               Authority authority, Credentials credentials);

  // `from` is the caller's host, and `ownAddress` where it has reached this negotiator.
  wire::JoinGrant enrol(const wire::JoinRequest& request, const TokenTerms& token, const std::string& from,
                        const std::string& ownAddress);
  // In PEM.
  std::string recertify(const Identity& host, const std::string& publicKey);
  // A host has connected. One that joined after a backup was taken is entered again.
  void notice(const Certificate& shown, const std::string& from);

  // Gives the hosts' records, or throws unless all can be revoked.
  std::vector<HostRecord> revocable(const std::vector<std::string>& names) const;
  // A manager is cut off only by replacing the authority.
  void revoke(const std::vector<std::string>& names);
  // No token that has been issued so far admits a host any more.
  void voidTokens();

  const Authority& authority() const { return authority_; }
  // Notes that no manager may lead without `next`. Once that is stored, call adopt().
  void announce(const Authority& next);
  void adopt(Authority next);
  // Of a certificate that the negotiator's credentials have accepted.
  bool isOfFormerAuthority(const Certificate& shown) const;
  bool hasFormerAuthority(const HostRecord& host) const;
  // Gives a certificate for the same host and key, and then the present authority's, in PEM.
  std::string exchange(const Certificate& former);

  std::vector<HostRecord> all() const;
  // Each is an Identity::text().
  const std::vector<std::string>& revoked() const { return revoked_; }
  // None while there is only one manager.
  std::vector<std::string> managerAddresses(const std::string& except) const;

 private:
  std::optional<HostRecord> find(const std::string& name) const;
  void save(const HostRecord& record);
  void bar(const Identity& host);
  // Notes it in the record, which the caller saves.
  Certificate certify(HostRecord& record, const Key& key) const;

  // In enrolment.cpp. The second gives the record that the host is to have.
  void checkToken(const wire::JoinRequest& request, const TokenTerms& token) const;
  HostRecord claimName(const wire::JoinRequest& request, const TokenTerms& token, const std::string& from);

  Engine& engine_;
  const PoolConfig& config_;
  HostConfig own_;
  const PoolClock& clock_;
  Authority authority_;
  std::string fingerprint_ = authority_.fingerprint();
  Credentials credentials_;
  std::vector<std::string> revoked_;
  std::map<std::string, std::string> managers_;
};

}  // namespace gangway
