#include "negotiator/portal/portal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "negotiator/portal/assets.hpp"

namespace gangway::portal {
namespace {

constexpr std::string_view bearer = "Bearer ";

std::string headerOf(const HttpRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? "" : found->second;
}

// The secret comes in a header that only the portal's own script adds. A cookie would go along with other
// sites' requests, and to every other port of this host.
std::string sessionOf(const HttpRequest& request) {
  const auto given = headerOf(request, "authorization");
  return given.starts_with(bearer) ? given.substr(bearer.size()) : "";
}

// "[::1]:80" gives "::1".
std::string withoutPort(const std::string& host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  return host.substr(0, host.find(':'));
}

std::optional<HttpResponse> assetAt(const std::string& path) {
  static const std::map<std::string_view, std::string> types{{"html", "text/html; charset=utf-8"},
                                                             {"css", "text/css; charset=utf-8"},
                                                             {"js", "text/javascript; charset=utf-8"},
                                                             {"svg", "image/svg+xml"}};
  const auto all = assets();
  const auto asset =
      std::ranges::find(all, path == "/" ? "index.html" : std::string_view(path).substr(1), &Asset::name);
  if (asset == all.end()) return std::nullopt;
  return HttpResponse{200,
                      std::string(asset->text),
                      {{"content-type", types.at(asset->name.substr(asset->name.rfind('.') + 1))}}};
}

}  // namespace

void Portal::checkAddressing(const HttpRequest& request, bool relayed) const {
  // A site that points its own name at this address (DNS rebinding) still sends that name. Any port will do,
  // for the sake of ssh -L.
  const auto host = lowerCase(withoutPort(headerOf(request, "host")));
  if (host != "localhost" && host != "127.0.0.1" && host != "::1" &&
      (relayed || (host != address_.ip && !server_->certifies(host)))) {
    throw ApiError(
        ErrorCode::forbidden,
        "the portal is not served under this host name; use the link that \"gangway portal\" prints");
  }
  const auto own = (!relayed && address_.secure() ? "https://" : "http://") + headerOf(request, "host");
  if (const auto origin = headerOf(request, "origin"); !origin.empty() && !equalIgnoringCase(origin, own)) {
    throw ApiError(ErrorCode::forbidden, "the portal takes no requests from other sites' pages");
  }
}

void Portal::handle(const HttpRequest& request, const std::string& relay, const WebReply& reply) {
  answering(reply, [&] { route(request, relay, reply); });
}

void Portal::route(const HttpRequest& request, const std::string& relay, const WebReply& reply) {
  if (relay.empty() ? !server_ : stopped_)
    throw ApiError(ErrorCode::notSignedIn, "the portal has been stopped; \"gangway portal\" starts it again");
  checkAddressing(request, !relay.empty());
  const auto target = Target::parse(request.target);
  if (!target.path.starts_with('/'))
    throw ApiError(ErrorCode::invalidRequest, "a request's target must begin with /");
  if (request.method == "GET") {
    if (auto asset = assetAt(target.path)) return reply(std::move(*asset));
    // A scraper cannot sign in, and the metrics name no user and no job.
    if (target.path == "/metrics") return api_({}, request, reply);
  }
  if (request.method == "POST" && target.path == "/portal/session") {
    const auto session = sessions_.signIn(request.body, relay, timeSinceBoot(), config_.sessionLife);
    if (!session)
      throw ApiError(ErrorCode::notSignedIn, "this sign-in link has expired, or has been used already");
    // The browser is about to forget it, and could then never sign it out.
    sessions_.signOut(sessionOf(request));
    return reply(jsonResponse({{"session", *session}}));
  }
  if (request.method == "POST" && target.path == "/portal/sign-out") {
    sessions_.signOutByHash(request.body);
    return reply({200, "{}"});
  }
  handleSignedIn(request, relay, target, reply);
}

void Portal::handleSignedIn(const HttpRequest& request, const std::string& relay, const Target& target,
                            const WebReply& reply) {
  const auto session = sessionOf(request);
  const auto visitor = sessions_.visitor(session, relay, timeSinceBoot());
  if (!visitor) throw ApiError(ErrorCode::notSignedIn, "you are not signed in");

  if (target.path == "/portal/session") {
    if (request.method == "DELETE") sessions_.signOut(session);
    return reply(jsonResponse({{"user", visitor->user},
                               {"directory", visitor->directory},
                               {"environment", visitor->environment},
                               {"umask", visitor->umask}}));
  }
  if (request.method == "GET" && target.path.starts_with("/portal/"))
    return views_->show(*visitor, target, reply);
  const auto parts = split(target.path, "/");
  if (parts.size() < 2 || parts[0] != "v1") throw ApiError(ErrorCode::notFound, "there is no such page");
  // A session must not renew itself, nor leave waits behind that nobody hears.
  if (parts[1] == "portal" || parts[1] == "transitions" || parts.back() == "wait")
    throw ApiError(ErrorCode::forbidden, "this route is only on the API's socket");
  api_(*visitor, request, reply);
}

}  // namespace gangway::portal
