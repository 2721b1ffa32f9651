// What a daemon shows its peers, and whom it believes. Copies share one state, and any thread may use them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/config/host_config.hpp"
#include "core/tls/authority.hpp"

struct ssl_st;

namespace gangway {

class Credentials {
 public:
  // All throw Error.
  Credentials(Key key, Certificate own, const Certificate& authority);
  // With a new key, in memory only. A negotiator's also accept the certificates of former authorities, so
  // that it can exchange them: it must check who has signed each peer's.
  static Credentials issuedBy(const Authority& authority, const Identity& identity);
  // A joined host's from its file; a manager's or a local pool's from the authority in its home.
  static Credentials ofAgent(const Home& home, const HostConfig& host, const std::string& name, Role role);

  const Identity& identity() const;
  Certificate certificate() const;

  Key key() const;
  Certificate authority() const;

  // The contents of Home::identity() with these. Throws Error unless they go together and are this daemon's.
  std::string fileWith(const Key& key, const Certificate& certificate, const Certificate& authority) const;
  // Both are for the connections to come. If the authority is another than before, only that is believed from
  // now on, and the open connections fail at their next use.
  void renew(Key key, Certificate certificate, const Certificate& authority) const;
  void reissue(const Authority& authority) const;
  // Rises with each change of authority.
  std::uint64_t generation() const;

  // This host's clock may be ahead. The time is known to be at least `now`, and a certificate that holds
  // beyond that has not expired.
  void setEarliestTime(Time now) const;
  bool overlooksExpiryOf(const Certificate& certificate) const;

  // Replaces the list, each an Identity::text(). Their open connections fail at their next use.
  void setRevoked(const std::vector<std::string>& identities) const;
  bool isRevoked(const Identity& identity) const;

  // For Session.
  void applyTo(ssl_st* connection) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// The same towards a service that is no daemon of ours, such as etcd.
class ServiceCredentials {
 public:
  // Paths of PEM files. The last two may be empty. Throws Error.
  ServiceCredentials(const std::string& authorities, const std::string& certificate, const std::string& key);

  // For Session.
  void applyTo(ssl_st* connection) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace gangway
