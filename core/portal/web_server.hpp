// An HTTP or HTTPS server for browsers, on a thread of its own so that TLS costs the scheduler nothing. Every
// request is bounded in size and time, and the connections in number.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/text/host_port.hpp"
#include "core/transport/http.hpp"

namespace gangway::portal {

inline constexpr std::size_t maxWebBodyBytes = std::size_t{1} << 20;
inline constexpr std::size_t maxWebHeaderBytes = std::size_t{32} << 10;
inline constexpr std::size_t maxWebConnections = 256;

// Call once, from any thread, also after the server has gone.
using WebReply = std::function<void(HttpResponse)>;

struct WebAddress {
  // A numeric IPv4 or IPv6 address.
  std::string ip = "127.0.0.1";
  // 0 takes any that is free.
  std::uint16_t port = 0;
  // The text of PEM files. Both empty for plain HTTP.
  std::string certificate;
  std::string key;

  bool operator==(const WebAddress&) const = default;
  bool secure() const { return !certificate.empty(); }
};

// Throws Error if no server could be made for it, even were the port free.
void checkWebAddress(const WebAddress& address);

std::string signInLink(bool secure, const HostPort& site, const std::string& secret);

class WebServer {
 public:
  // `handler` runs on the server's thread. Throws Error, also for any address but loopback without TLS.
  WebServer(const WebAddress& address, std::function<void(HttpRequest, WebReply)> handler);
  // Drops every connection.
  ~WebServer();

  std::uint16_t port() const;
  // Whether the certificate is for this host name or address. From any thread.
  bool certifies(const std::string& host) const;
  // The first host name or address that the certificate is for, other than a wildcard or loopback; or
  // nothing.
  std::string certifiedName() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::portal
