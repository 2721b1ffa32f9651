// A request to the API from a batch script on a node that serves no users. It goes to the node's agent as one
// frame, and is made in the name of the job's owner (docs/batch.md).
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/transport/http.hpp"

namespace gangway {

inline constexpr std::size_t maxJobCallBytes = std::size_t{1} << 20;

// Beside the socket that $GANGWAY_AGENT_SOCKET names.
inline std::string jobCallSocket(const std::string& agentSocket) {
  return agentSocket + ".api";
}

struct JobCall {
  // As in $GANGWAY_ATTEMPT.
  std::string attempt;
  // Such as "GET /v1/jobs?ids=12".
  std::string line;
  std::string body;

  // Throws Error.
  static JobCall decode(std::string_view frame);
};

// The answer's frame: whether the request succeeded, and the JSON.
std::string encodeJobAnswer(bool ok, const std::string& body);

// Waits for as long as the answer takes. Throws ConnectionError and Error.
HttpResponse callFromJob(const std::string& agentSocket, const std::string& attempt,
                         const HttpRequest& request);

}  // namespace gangway
