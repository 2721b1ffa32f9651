#include "core/config/portal_config.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "core/config/setting.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

HostPort listenSetting(const Setting& setting) {
  const std::string text =
      setting.node().is_integer() ? std::to_string(setting.count(1, UINT16_MAX)) : setting.string();
  HostPort address = setting.locate([&] { return parseListenAddress(text); });
  if (address.port == 0) setting.fail("listen needs a port, as in \"127.0.0.1:8080\"");
  return address;
}

std::string pemFileSetting(const Setting& setting) {
  std::string path(trim(setting.string()));
  if (!path.starts_with('/')) setting.fail(setting.name() + " must be the absolute path of a PEM file");
  return path;
}

}  // namespace

HostPort parseListenAddress(std::string_view text) {
  HostPort address = HostPort::parse(parseInteger(trim(text)) ? fmt::format(":{}", trim(text)) : text);
  if (address.host.empty() || equalIgnoringCase(address.host, "localhost")) address.host = "127.0.0.1";
  const std::string ip = address.host.substr(0, address.host.find('%'));
  in6_addr unused{};
  if (::inet_pton(AF_INET, ip.c_str(), &unused) != 1 && ::inet_pton(AF_INET6, ip.c_str(), &unused) != 1) {
    throw Error(fmt::format("\"{}\" is not an IP address; give 127.0.0.1, or 0.0.0.0 for all of a host's",
                            address.host));
  }
  return address;
}

PortalConfig readPortal(const Setting& table) {
  PortalConfig config;
  table.read({
      {"listen", [&](const Setting& s) { config.listen = listenSetting(s); }},
      {"certificate", [&](const Setting& s) { config.certificate = pemFileSetting(s); }},
      {"key", [&](const Setting& s) { config.key = pemFileSetting(s); }},
      {"host",
       [&](const Setting& s) {
         const std::string text = s.string();
         const HostPort name = s.locate([&] { return HostPort::parse(text); });
         if (name.port != 0) s.fail("host takes no port; links have that of listen");
         config.host = name.host;
       }},
      {"session_life", [&](const Setting& s) { config.sessionLife = s.duration(std::chrono::seconds(1)); }},
  });
  if (config.certificate.empty() != config.key.empty())
    table.failName("the portal's certificate and key go together; give both");
  if (config.certificate.empty() && !config.host.empty())
    table.failName("the portal's host is one of its certificate's names; add certificate and key");
  if (!config.certificate.empty() && !config.listen)
    table.failName("the portal has a certificate and no address; add listen = \"0.0.0.0:8443\"");
  if (config.certificate.empty() && config.listen && !config.listen->host.starts_with("127.") &&
      config.listen->host != "::1") {
    table.failName(fmt::format(
        "the portal listens on {} only with TLS, or sign-ins would cross the network in the clear; "
        "add certificate and key",
        config.listen->host));
  }
  return config;
}

}  // namespace gangway
