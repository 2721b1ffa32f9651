// Who may use the portal. A sign-in link works once and soon expires; using it begins a session. Both are
// random secrets kept only in memory, so a restart ends them all. The time is passed in, from
// timeSinceBoot().
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::portal {

inline constexpr Duration sessionLifetime = std::chrono::hours(12);
// Beyond this many links, or sessions, a user's oldest ends.
inline constexpr std::size_t maxSecretsPerUser = 64;

struct PortalUser {
  std::string user;
  bool admin = false;
  // Where `gangway portal` was run, and its NAME=value entries for PATH and the like: the submit form's
  // defaults.
  std::string directory;
  std::vector<std::string> environment;
  // The submit host that vouched for the user.
  std::string agent;
  // That of `gangway portal`, for the form's jobs.
  int umask = 022;
};

class Sessions {
 public:
  // Gives the link's secret.
  std::string invite(const PortalUser& visitor, Duration now, Duration lifetime);
  // Gives the session's secret, or nothing if the link is unknown, used or expired.
  std::optional<std::string> signIn(const std::string& link, Duration now);
  std::optional<PortalUser> visitor(const std::string& session, Duration now) const;
  void signOut(const std::string& session);
  // Ends the links and sessions that this submit host has vouched for, or all.
  void end(const std::optional<std::string>& agent);

 private:
  struct Grant {
    PortalUser visitor;
    Duration made;
    Duration expires;
  };
  // By the secret's hash, so that the time that a lookup takes tells nothing about any secret.
  using Grants = std::map<std::string, Grant>;

  static std::string grant(Grants& grants, const PortalUser& visitor, Duration now, Duration lifetime);

  Grants links_;
  Grants sessions_;
};

}  // namespace gangway::portal
