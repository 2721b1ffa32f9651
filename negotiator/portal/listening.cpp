// The part of Portal that says where it listens, and makes the links that lead there.
#include <utility>

#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/transport/network.hpp"
#include "negotiator/portal/portal.hpp"

namespace gangway::portal {

std::optional<std::string> Portal::configure(const PortalConfig& config) {
  if (config_.listen && !config.listen) closePort();
  config_ = config;
  sessions_.shorten(config_.sessionLife);
  retry_.cancel();
  return config_.listen ? listenAsConfigured() : std::nullopt;
}

WebAddress Portal::configuredAddress() const {
  constexpr std::size_t maxPemBytes = std::size_t{1} << 20;
  if (!config_.listen) return {};
  const auto pem = [](const std::string& path) {
    std::string text = path.empty() ? "" : readFile(path, maxPemBytes);
    if (text.empty() && !path.empty()) throw Error(path + " is empty; it should be a PEM file");
    return text;
  };
  return {config_.listen->host, config_.listen->port, pem(config_.certificate), pem(config_.key)};
}

std::optional<std::string> Portal::listenAsConfigured() {
  try {
    listen(configuredAddress());
  } catch (const Error& failure) {
    const std::string problem = std::string("[portal] in pool.toml: ") + failure.what();
    if (std::exchange(problem_, problem) != problem) logWarning("{}", problem);
    retry_.after(std::chrono::seconds(1), [this] { listenAsConfigured(); });
  }
  return problem_;
}

void Portal::ensureListening() {
  if (!server_) listen(configuredAddress());
}

void Portal::listen(const WebAddress& address) {
  if (!server_ || address != address_) {
    checkWebAddress(address);
    const bool staysOnPort = server_ && address.port == server_->port();
    // With only a new certificate, the sessions go on.
    if (staysOnPort) server_.reset();
    try {
      auto server = std::make_unique<WebServer>(address, [this](HttpRequest request, WebReply reply) {
        loop_.post(
            [this, request = std::move(request), reply = std::move(reply)] { handle(request, "", reply); });
      });
      if (!staysOnPort) closePort();
      server_ = std::move(server);
    } catch (const Error&) {
      if (!server_) closePort();
      throw;
    }
    address_ = address;
    logInfo("the portal listens on {}", HostPort{address.ip, server_->port()}.text());
  }
  retry_.cancel();
  problem_.reset();
  inService_ = true;
  stopped_ = false;
}

// Another user could take the port, and be sent the secrets of the pages that are still open.
void Portal::closePort() {
  sessions_.end([](const PortalUser& visitor) { return visitor.relay.empty(); });
  server_.reset();
}

bool Portal::stop() {
  endSessions(std::nullopt);
  server_.reset();
  retry_.cancel();
  stopped_ = true;
  return std::exchange(inService_, false);
}

void Portal::endSessions(const std::optional<std::string>& agent) {
  sessions_.end([&](const PortalUser& visitor) { return !agent || visitor.agent == *agent; });
}

bool Portal::isOnlyForThisHost(const std::string& host) const {
  // While the settings' address does not work, a link by way of the submit host still does.
  if (!server_ && (!config_.listen || problem_)) return true;
  const bool secure = server_ ? address_.secure() : !config_.certificate.empty();
  // Whoever gives a name has a proxy or a tunnel there.
  const bool named = !host.empty() || !config_.host.empty();
  return isLoopback(server_ ? address_.ip : config_.listen->host) && !(secure && named);
}

std::string Portal::ownName() const {
  if (!address_.secure()) return address_.ip;
  for (const std::string& name : {config_.host, address_.ip, hostName()}) {
    if (!name.empty() && server_->certifies(name)) return name;
  }
  if (std::string name = server_->certifiedName(); !name.empty() && !isLoopback(address_.ip)) return name;
  return server_->certifies("localhost") ? "localhost" : address_.ip;
}

std::string Portal::invite(const PortalUser& visitor, Duration lifetime) {
  if (!views_) views_ = std::make_unique<Views>(loop_, api_);
  inService_ = true;
  stopped_ = false;
  return sessions_.invite(visitor, timeSinceBoot(), lifetime);
}

std::string Portal::link(const PortalUser& visitor, Duration lifetime, const std::string& host) {
  return signInLink(address_.secure(), {host.empty() ? ownName() : host, server_->port()},
                    invite(visitor, lifetime));
}

}  // namespace gangway::portal
