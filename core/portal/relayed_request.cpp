#include "core/portal/relayed_request.hpp"

#include <array>
#include <utility>

namespace gangway::portal {
namespace {

constexpr std::array relayedHeaders{"authorization", "host", "origin"};

}  // namespace

std::string RelayedRequest::target() const {
  Target call{relayPath, {{"relay", relay}, {"method", request.method}, {"target", request.target}}};
  for (const char* name : relayedHeaders) {
    if (const auto header = request.headers.find(name); header != request.headers.end())
      call.query.insert(*header);
  }
  return call.text();
}

RelayedRequest RelayedRequest::of(std::map<std::string, std::string> query, std::string body) {
  RelayedRequest relayed{query["relay"], {query["method"], query["target"], std::move(body)}};
  for (const char* name : relayedHeaders) relayed.request.headers[name] = query[name];
  return relayed;
}

}  // namespace gangway::portal
