// A browser's request as a submit host's agent passes it on to the negotiator: as one call to the API, with
// the request's body as its own, and the rest in its query.
#pragma once

#include <map>
#include <string>

#include "core/transport/http.hpp"

namespace gangway::portal {

inline constexpr const char* relayPath = "/v1/portal/relay";

struct RelayedRequest {
  // A secret that lasts for as long as the agent keeps its ports. A session is good only with the one that
  // its link was made for, so whoever takes such a port later can do nothing with what browsers then send
  // there.
  std::string relay;
  // It has only the headers that the portal reads.
  HttpRequest request;

  std::string target() const;
  static RelayedRequest of(std::map<std::string, std::string> query, std::string body);
};

}  // namespace gangway::portal
