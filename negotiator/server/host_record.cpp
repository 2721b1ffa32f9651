#include "negotiator/server/host_record.hpp"

#include <nlohmann/json.hpp>

namespace gangway {

HostRecord HostRecord::parse(const std::string& text) {
  const auto json = nlohmann::json::parse(text);
  const auto time = [&](const char* key) {
    return json.contains(key) ? std::optional(Time(Duration(json[key].get<Duration::rep>()))) : std::nullopt;
  };
  return {
      .identity = {json.at("name").get<std::string>(), roleNamed(json.at("role").get<std::string>()).value(),
                   json.at("enrolment").get<std::uint64_t>()},
      .address = json.at("address").get<std::string>(),
      .joined = time("joined").value(),
      .expires = time("expires"),
      .revoked = time("revoked"),
      .earlierRevoked = time("earlier_revoked"),
      .authority = json.value("authority", ""),
      .shownKey = json.value("shown_key", ""),
      .issuedKey = json.value("issued_key", "")};
}

std::string HostRecord::text() const {
  nlohmann::json json{{"name", identity.name},
                      {"role", roleName(identity.role)},
                      {"enrolment", identity.enrolment},
                      {"address", address},
                      {"joined", unixMilliseconds(joined)}};
  if (expires) json["expires"] = unixMilliseconds(*expires);
  if (revoked) json["revoked"] = unixMilliseconds(*revoked);
  if (earlierRevoked) json["earlier_revoked"] = unixMilliseconds(*earlierRevoked);
  if (!authority.empty()) json["authority"] = authority;
  if (!shownKey.empty()) json["shown_key"] = shownKey;
  if (!issuedKey.empty()) json["issued_key"] = issuedKey;
  return json.dump();
}

}  // namespace gangway
