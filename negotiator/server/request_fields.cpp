#include "negotiator/server/request_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "core/transport/http.hpp"

namespace gangway {

std::vector<std::string> nodesNamedIn(const nlohmann::json& body, const Policy& policy) {
  if (body.value("all", false)) return policy.nodeNames();
  std::vector<std::string> names = expandNodeList(join(body.value("nodes", std::vector<std::string>()), ","));
  if (names.empty()) throw Error(R"(no node is named; give "nodes" or "all")");
  for (const auto& name : names) {
    if (policy.hasNode(name)) continue;
    const auto meant = closestWord(name, policy.nodeNames());
    throw ApiError(ErrorCode::notFound,
                   fmt::format("there is no node \"{}\"; {}", name,
                               meant ? "did you mean \"" + *meant + "\"?" : "\"gangway status\" lists them"));
  }
  std::ranges::sort(names, nodeNameLess);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::optional<Time> momentIn(const nlohmann::json& body, const char* field) {
  const nlohmann::json given = body.value(field, nlohmann::json());
  if (given.is_null()) return std::nullopt;
  if (!given.is_number() || given < 0 || given > 1e11)
    throw Error(fmt::format("\"{}\" must be a Unix time in seconds", field));
  return Time(std::chrono::round<Duration>(std::chrono::duration<double>(given.get<double>())));
}

std::string reasonIn(const nlohmann::json& body, const std::string& byDefault) {
  constexpr std::size_t maxReasonBytes = 2000;
  std::string reason = body.value("reason", "");
  if (reason.size() > maxReasonBytes)
    throw Error(fmt::format("a reason has at most {} bytes; shorten it", maxReasonBytes));
  return reason.empty() ? byDefault : reason;
}

}  // namespace gangway
