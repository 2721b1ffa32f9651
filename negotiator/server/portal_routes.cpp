// Sign-in links, and with the first of them the portal itself.
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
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

json makeLink(portal::Portal& portal, const Request& request) {
  if (request.body.size() > maxLinkRequestBytes)
    throw ApiError(ErrorCode::tooLarge, "a request for a link may have at most 4 MiB");
  const auto body = request.json();
  const auto seconds = body.value("seconds", usualLinkSeconds);
  if (seconds <= 0 || seconds > mostLinkSeconds)
    throw Error("a link must expire after more than 0s and within 1d");
  const portal::PortalUser visitor{
      request.caller.user,          request.caller.admin,
      body.value("directory", "/"), body.value("environment", std::vector<std::string>{}),
      request.caller.agent,         body.value("umask", 022) & 0777};
  const auto host = body.contains("host") ? std::optional<std::string>(body["host"]) : std::nullopt;
  if (body.contains("listen")) {
    request.requireAdmin("choose where the portal listens");
    portal.listen(addressOf(body["listen"]));
  } else if (!portal.listens()) {
    portal.listen({});
  }
  const Duration lifetime(static_cast<std::int64_t>(1000 * seconds));
  return {{"url", portal.link(visitor, lifetime, host)}, {"user", visitor.user}, {"seconds", seconds}};
}

}  // namespace

void addPortalRoutes(Api& api) {
  const auto portal = std::make_shared<portal::Portal>(
      api.engine().loop(), [&api](const portal::PortalUser& visitor, const HttpRequest& request,
                                  std::function<void(HttpResponse)> then) {
        api.call(visitor.user, visitor.agent, request, Reply(std::move(then)));
      });
  api.engine().observeCommits([portal](const Changes& changes, std::chrono::duration<double> /*took*/) {
    for (const auto& [key, text] : changes.facts) {
      // Whoever had the former authority's key could speak as any submit host.
      if (key == authorityFact) portal->endSessions(std::nullopt);
      if (key.starts_with(revocationFacts)) portal->endSessions(split(key, "/").at(1));
    }
  });
  // Neither route stores anything, so both work while the store does not.
  api.add("POST", "/v1/portal/links", [portal](const Request& request, const Reply& reply) {
    reply(responseOf([&] { return makeLink(*portal, request); }));
  });
  api.add("POST", "/v1/portal/stop", [portal](const Request& request, const Reply& reply) {
    request.requireAdmin("stop the portal");
    const bool listened = portal->listens();
    portal->stop();
    reply(responseOf([&] { return json{{"stopped", listened}}; }));
  });
}

}  // namespace gangway
