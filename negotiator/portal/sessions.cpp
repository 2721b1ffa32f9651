#include "negotiator/portal/sessions.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "core/os/system.hpp"

namespace gangway::portal {
namespace {

std::string hashOf(const std::string& secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string Sessions::grant(Grants& grants, const PortalUser& visitor, Duration now, Duration lifetime) {
  std::erase_if(grants, [&](const auto& entry) { return entry.second.expires <= now; });
  std::vector<Grants::iterator> own;
  for (auto entry = grants.begin(); entry != grants.end(); ++entry) {
    if (entry->second.visitor.user == visitor.user) own.push_back(entry);
  }
  if (own.size() >= maxSecretsPerUser)
    grants.erase(std::ranges::min(own, {}, [](auto entry) { return entry->second.made; }));
  auto secret = fmt::format("{:016x}{:016x}", randomNumber(), randomNumber());
  grants[hashOf(secret)] = {visitor, now, now + lifetime};
  return secret;
}

std::string Sessions::invite(const PortalUser& visitor, Duration now, Duration lifetime) {
  return grant(links_, visitor, now, lifetime);
}

std::optional<std::string> Sessions::signIn(const std::string& link, const std::string& relay, Duration now,
                                            Duration lifetime) {
  const auto used = links_.extract(hashOf(link));
  if (used.empty() || used.mapped().expires <= now || used.mapped().visitor.relay != relay)
    return std::nullopt;
  return grant(sessions_, used.mapped().visitor, now, lifetime);
}

std::optional<PortalUser> Sessions::visitor(const std::string& session, const std::string& relay,
                                            Duration now) const {
  const auto found = sessions_.find(hashOf(session));
  if (found == sessions_.end() || found->second.expires <= now || found->second.visitor.relay != relay)
    return std::nullopt;
  return found->second.visitor;
}

void Sessions::end(const std::function<bool(const PortalUser&)>& whose) {
  for (Grants* grants : {&links_, &sessions_})
    std::erase_if(*grants, [&](const auto& entry) { return whose(entry.second.visitor); });
}

void Sessions::shorten(Duration lifetime) {
  for (auto& [hash, session] : sessions_)
    session.expires = std::min(session.expires, session.made + lifetime);
}

void Sessions::signOut(const std::string& session) {
  sessions_.erase(hashOf(session));
}

}  // namespace gangway::portal
