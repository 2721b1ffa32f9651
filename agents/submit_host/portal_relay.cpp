#include "agents/submit_host/portal_relay.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/portal/relayed_request.hpp"
#include "core/text/json_text.hpp"

namespace gangway {

PortalRelay::PortalRelay(Loop& loop, Post post)
    : loop_(loop),
      post_(std::move(post)),
      secret_(fmt::format("{:016x}{:016x}", randomNumber(), randomNumber())) {}

std::string PortalRelay::linkTarget() const {
  return "/v1/portal/links?relay=" + secret_;
}

void PortalRelay::listen(std::uint16_t port) {
  if (!servers_.contains(port)) {
    auto server = std::make_unique<portal::WebServer>(
        portal::WebAddress{.port = port}, [this](HttpRequest request, portal::WebReply reply) {
          loop_.post([this, relayed = portal::RelayedRequest{secret_, std::move(request)},
                      reply = std::move(reply)] { post_(relayed.target(), relayed.request.body, reply); });
        });
    port = server->port();
    servers_[port] = std::move(server);
  }
  port_ = port;
}

HttpResponse PortalRelay::completeLink(const HttpResponse& answer) {
  nlohmann::json link = nlohmann::json::parse(answer.body);
  if (!link.contains("relay")) return answer;
  const nlohmann::json terms = link["relay"];
  try {
    try {
      if (const std::uint16_t port = terms.at("port"); port != 0) listen(port);
    } catch (const Error& taken) {
      // Any user of this host may have taken the pool's usual port.
      if (terms.at("port_required")) throw;
      logWarning("{}", taken.what());
    }
    if (servers_.empty()) listen(0);
  } catch (const Error& failure) {
    return HttpResponse::error(ErrorCode::invalidRequest, failure.what());
  }
  link.erase("relay");
  link["url"] = portal::signInLink(false, {terms.at("host"), port_}, terms.at("secret"));
  return {200, jsonText(link)};
}

}  // namespace gangway
