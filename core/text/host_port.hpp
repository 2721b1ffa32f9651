// Network addresses, as people write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

struct HostPort {
  // A name, or an IP address without brackets. May be empty.
  std::string host;
  std::uint16_t port = 0;

  // "head", "head:7460", "10.0.0.1:7460", "fd00::1", "[fd00::1]:7460" or ":7460". Throws Error.
  static HostPort parse(std::string_view text, std::uint16_t portIfNone = 0);
  std::string text() const;
};

// An address is a Unix socket's absolute path, or else a HostPort.
inline bool isSocketPath(std::string_view address) {
  return address.starts_with('/');
}

}  // namespace gangway
