#include "core/text/host_port.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {

HostPort HostPort::parse(std::string_view text, std::uint16_t portIfNone) {
  constexpr std::size_t longestHost = 253;
  text = trim(text);
  const auto malformed = [&] {
    return Error(fmt::format("\"{}\" is not an address; write HOST, HOST:PORT or [IPV6]:PORT", text));
  };
  std::string_view host = text;
  std::optional<std::string_view> port;
  if (text.starts_with('[')) {
    const auto close = text.find(']');
    if (close == std::string_view::npos) throw malformed();
    host = text.substr(1, close - 1);
    const std::string_view rest = text.substr(close + 1);
    if (!rest.empty() && !rest.starts_with(':')) throw malformed();
    if (!rest.empty()) port = rest.substr(1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    port = text.substr(host.size() + 1);
  }
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789.-_:%";
  if (text.empty() || host.size() > longestHost ||
      lowerCase(host).find_first_not_of(allowed) != std::string::npos) {
    throw malformed();
  }
  const auto number = port ? parseInteger(*port) : portIfNone;
  if (!number || *number < 0 || *number > UINT16_MAX)
    throw Error(fmt::format("\"{}\" has no usable port; write a number up to 65535 after the colon", text));
  return {std::string(host), static_cast<std::uint16_t>(*number)};
}

std::string HostPort::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

}  // namespace gangway
