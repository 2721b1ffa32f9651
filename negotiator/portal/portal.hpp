// The web portal (docs/portal.md): static pages that call the HTTP API as the user who signed in. Nothing
// listens until a user asks for a link. Everything here belongs to the loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/transport/loop.hpp"
#include "negotiator/portal/sessions.hpp"
#include "negotiator/portal/views.hpp"
#include "negotiator/portal/web_server.hpp"

namespace gangway::portal {

class Portal {
 public:
  // The loop must not run again once this is destroyed.
  Portal(Loop& loop, ApiCall api) : loop_(loop), api_(std::move(api)) {}

  bool listens() const { return server_ != nullptr; }
  // Moves there if it listens elsewhere. Throws Error.
  void listen(const WebAddress& address);
  // Also ends every link and session.
  void stop();
  // Ends the links and sessions that this submit host has vouched for, or all.
  void endSessions(const std::optional<std::string>& agent) { sessions_.end(agent); }

  // A link that signs `visitor` in. It names the server by `host`, or else by its address. Call while
  // listening.
  std::string link(const PortalUser& visitor, Duration lifetime, const std::optional<std::string>& host);

 private:
  void handle(const HttpRequest& request, const WebReply& reply);
  // Throws ApiError unless the request is addressed to this server, by one of its own pages or by no page at
  // all.
  void checkAddressing(const HttpRequest& request) const;
  void handleSignedIn(const HttpRequest& request, const Target& target, const WebReply& reply);

  Loop& loop_;
  ApiCall api_;
  Sessions sessions_;
  WebAddress address_;
  std::unique_ptr<Views> views_;
  std::unique_ptr<WebServer> server_;
};

}  // namespace gangway::portal
