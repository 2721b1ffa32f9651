// Sign-in links, the portal's life, and the requests that submit hosts pass on for it.
#include <nlohmann/json.hpp>

#include "core/config/host_config.hpp"
#include "core/portal/relayed_request.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"
#include "negotiator/portal/portal.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr double usualLinkSeconds = 600;
constexpr double mostLinkSeconds = 24 * 3600;
constexpr std::size_t maxLinkRequestBytes = std::size_t{4} << 20;

portal::WebAddress addressOf(const json& listen) {
  const auto port = listen.value("port", std::int64_t{0});
  if (port < 0 || port > UINT16_MAX) throw Error("a port is a number up to 65535");
  return {listen.value("ip", "127.0.0.1"), static_cast<std::uint16_t>(port), listen.value("certificate", ""),
          listen.value("key", "")};
}

// `ownHost` is this manager's name in the pool.
json makeLink(portal::Portal& portal, const Request& request, const std::string& ownHost) {
  if (request.body.size() > maxLinkRequestBytes)
    throw ApiError(ErrorCode::tooLarge, "a request for a link may have at most 4 MiB");
  const auto body = request.json();
  const auto seconds = body.value("seconds", usualLinkSeconds);
  if (seconds <= 0 || seconds > mostLinkSeconds)
    throw Error("a link must expire after more than 0s and within 1d");
  const Duration lifetime(static_cast<std::int64_t>(1000 * seconds));
  portal::PortalUser visitor{
      request.caller.user,          request.caller.admin,
      body.value("directory", "/"), body.value("environment", std::vector<std::string>{}),
      request.caller.agent,         body.value("umask", 022) & 0777};
  const std::string host = body.value("host", "");
  const auto chosen = body.contains("listen") ? std::optional(addressOf(body["listen"])) : std::nullopt;
  if (chosen) request.requireAdmin("choose where the portal listens");

  json link{{"user", visitor.user}, {"seconds", seconds}};
  const bool isElsewhere = request.caller.remote && hostOfAgent(request.caller.agent) != ownHost;
  const bool isOnLoopback =
      chosen ? isLoopback(chosen->ip) && (host.empty() || !chosen->secure()) : portal.isOnlyForThisHost(host);
  if (isElsewhere && isOnLoopback) {
    if (chosen && chosen->secure())
      throw Error(
          "only the manager has TLS, and its loopback is out of reach from here; give --listen 0.0.0.0:PORT");
    visitor.relay = request.parameter("relay");
    link["relay"] = {{"secret", portal.invite(visitor, lifetime)},
                     {"host", host.empty() ? "127.0.0.1" : host},
                     {"port", chosen ? chosen->port : portal.configuredPort()},
                     {"port_required", chosen.has_value()}};
  } else {
    chosen ? portal.listen(*chosen) : portal.ensureListening();
    link["url"] = portal.link(visitor, lifetime, host);
  }
  return link;
}

}  // namespace

void addPortalRoutes(Api& api, const std::string& ownHost) {
  Loop& loop = api.engine().loop();
  const auto portal = std::make_shared<portal::Portal>(
      loop, [&api](const portal::PortalUser& visitor, const HttpRequest& request,
                   std::function<void(HttpResponse)> then) {
        api.call(visitor.user, visitor.agent, request, Reply(std::move(then)));
      });
  // Only the leader listens, so that a scraper of all managers counts nothing twice.
  if (api.engine().electionRole() == ElectionRole::leader) {
    portal->configure(api.config().portal);
    api.observeReloads([&api, portal] { return portal->configure(api.config().portal); });
  }
  api.engine().observeCommits([portal](const Changes& changes, std::chrono::duration<double> /*took*/) {
    for (const auto& [key, text] : changes.facts) {
      // Whoever had the former authority's key could speak as any submit host.
      if (key == authorityFact) portal->endSessions(std::nullopt);
      if (key.starts_with(revocationFacts)) portal->endSessions(split(key, "/").at(1));
    }
  });
  // No route here stores anything, so all work while the store does not.
  api.add("POST", "/v1/portal/links", [portal, ownHost](const Request& request, const Reply& reply) {
    reply(responseOf([&] { return makeLink(*portal, request, ownHost); }));
  });
  api.add("POST", "/v1/portal/stop", [portal](const Request& request, const Reply& reply) {
    request.requireAdmin("stop the portal");
    reply(responseOf([&] { return json{{"stopped", portal->stop()}}; }));
  });
  api.add("POST", portal::relayPath, [&loop, portal](Request request, const Reply& reply) {
    if (!request.caller.user.empty())
      throw ApiError(ErrorCode::forbidden, "this route is only for a submit host's agent");
    const auto relayed = portal::RelayedRequest::of(std::move(request.query), std::move(request.body));
    portal->handle(relayed.request, relayed.relay, [&loop, reply](HttpResponse response) {
      loop.post([reply, response = std::move(response)] { reply(response); });
    });
  });
}

}  // namespace gangway
