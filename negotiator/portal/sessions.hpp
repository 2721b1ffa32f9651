// Who may use the portal. A sign-in link works once and soon expires; using it begins a session. Both are
// random secrets kept only in memory, so a restart ends them all. The time is passed in, from
// timeSinceBoot().
//
// A link's secret is in the URL's fragment, which reaches no log. A session's is a header that only the
// portal's script adds, and no cookie, so that other sites cannot make requests with it. It is bound to the
// port's holder, so that a user who takes a port that the portal has left gains nothing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::portal {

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
  // The way by which the browser must come: a RelayedRequest::relay, or empty for the negotiator's own port.
  std::string relay;
};

class Sessions {
 public:
  // Gives the link's secret.
  std::string invite(const PortalUser& visitor, Duration now, Duration lifetime);
  // Gives the session's secret, or nothing if the link is unknown, used or expired.
  std::optional<std::string> signIn(const std::string& link, const std::string& relay, Duration now,
                                    Duration lifetime);
  std::optional<PortalUser> visitor(const std::string& session, const std::string& relay, Duration now) const;
  void signOut(const std::string& session);
  // For a browser that could not say so at the time, and has kept only the secret's SHA-256, in hex.
  void signOutByHash(const std::string& hash) { sessions_.erase(hash); }
  // Ends the links and sessions of these visitors.
  void end(const std::function<bool(const PortalUser&)>& whose);
  // No session that has begun lasts longer than this.
  void shorten(Duration lifetime);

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
