// The web portal (docs/portal.md): static pages that call the HTTP API as the user who signed in. Nothing
// listens until a user asks for a link, unless pool.toml gives an address. Everything here belongs to the
// loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/config/portal_config.hpp"
#include "core/portal/web_server.hpp"
#include "core/transport/loop.hpp"
#include "negotiator/portal/sessions.hpp"
#include "negotiator/portal/views.hpp"

namespace gangway::portal {

class Portal {
 public:
  // The loop must not run again once this is destroyed.
  Portal(Loop& loop, ApiCall api) : loop_(loop), api_(std::move(api)), retry_(loop) {}

  // Listens where the settings say, and reads their files anew. If it cannot, it gives the cause, stays where
  // it is, and tries again each second: a deposed leader may still have the port.
  std::optional<std::string> configure(const PortalConfig& config);
  // Unless it listens already: where the settings say, or else on a free port. Throws Error.
  void ensureListening();
  // Moves there if it listens elsewhere. Throws Error.
  void listen(const WebAddress& address);
  // Until the next link or reload. Also ends every link and session. False if it was not in service.
  bool stop();
  // Ends the links and sessions that this submit host has vouched for, or all.
  void endSessions(const std::optional<std::string>& agent);

  // Whether link() with this `host` would lead to the manager's loopback.
  bool isOnlyForThisHost(const std::string& host) const;
  // 0 if the settings have none.
  std::uint16_t configuredPort() const { return config_.listen ? config_.listen->port : 0; }
  // The secret of a link that signs `visitor` in.
  std::string invite(const PortalUser& visitor, Duration lifetime);
  // Such a link to the negotiator's own port. If `host` is not empty, it is the server's name there. Call
  // while listening.
  std::string link(const PortalUser& visitor, Duration lifetime, const std::string& host);

  // `relay` is as PortalUser has it.
  void handle(const HttpRequest& request, const std::string& relay, const WebReply& reply);

 private:
  std::optional<std::string> listenAsConfigured();
  WebAddress configuredAddress() const;
  void closePort();
  std::string ownName() const;
  void route(const HttpRequest& request, const std::string& relay, const WebReply& reply);
  // Throws ApiError unless the request is addressed to this server, by one of its own pages or by no page at
  // all.
  void checkAddressing(const HttpRequest& request, bool relayed) const;
  void handleSignedIn(const HttpRequest& request, const std::string& relay, const Target& target,
                      const WebReply& reply);

  Loop& loop_;
  ApiCall api_;
  PortalConfig config_;
  Timer retry_;
  // Why it does not listen where the settings say, as last logged.
  std::optional<std::string> problem_;
  // Whether a link has been made, or a port opened, since the start or the last stop().
  bool inService_ = false;
  bool stopped_ = false;
  Sessions sessions_;
  WebAddress address_;
  std::unique_ptr<Views> views_;
  std::unique_ptr<WebServer> server_;
};

}  // namespace gangway::portal
