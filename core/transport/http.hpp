// The parts of HTTP that the API uses, and a blocking client for it.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "core/text/error.hpp"
#include "core/transport/api_error.hpp"

namespace gangway {

inline constexpr std::size_t maxRequestBodyBytes = std::size_t{120} << 20;
inline constexpr std::size_t maxRequestHeaderBytes = std::size_t{256} << 10;

// By name in lower case.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string target;
  std::string body;
  HttpHeaders headers;
};

// The body is JSON, unless a content-type header says otherwise.
struct HttpResponse {
  int status = 200;
  std::string body;
  HttpHeaders headers;

  // {"error": message, "code", "cause", "remedy"}
  static HttpResponse error(ErrorCode code, const std::string& message);
};

// A path and its query.
struct Target {
  std::string path;
  std::map<std::string, std::string> query;

  // Throws Error.
  static Target parse(std::string_view text);
  // With the query percent-encoded.
  std::string text() const;
};

// Nothing listens, or it went away before it answered.
class ConnectionError : public Error {
 public:
  ConnectionError(const std::string& message, bool wasSent) : Error(message), sent(wasSent) {}
  // Whether the request may have been acted on.
  bool sent;
};

// One request on a connection of its own. Waits for as long as the answer takes. Throws ConnectionError.
HttpResponse httpCall(const std::string& socketPath, const HttpRequest& request);

}  // namespace gangway
