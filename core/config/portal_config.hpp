// The [portal] table of pool.toml (docs/portal.md).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/text/host_port.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

class Setting;

struct PortalConfig {
  // Where the leader listens from its start. Without it, the first link opens a free port of 127.0.0.1.
  std::optional<HostPort> listen;
  // The paths of PEM files. Both are empty for plain HTTP.
  std::string certificate;
  std::string key;
  // The name in links; empty for one of the certificate's.
  std::string host;
  Duration sessionLife = std::chrono::hours(12);
};

PortalConfig readPortal(const Setting& table);

// "8080", "127.0.0.1", "0.0.0.0:8443", "::1" or "[::1]:8080". The host is 127.0.0.1 if it is left out, and
// the port 0. Throws Error.
HostPort parseListenAddress(std::string_view text);

}  // namespace gangway
