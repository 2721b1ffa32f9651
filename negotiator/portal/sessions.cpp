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
  return {digest.begin(), digest.end()};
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

std::optional<std::string> Sessions::signIn(const std::string& link, Duration now) {
  const auto used = links_.extract(hashOf(link));
  if (used.empty() || used.mapped().expires <= now) return std::nullopt;
  return grant(sessions_, used.mapped().visitor, now, sessionLifetime);
}

std::optional<PortalUser> Sessions::visitor(const std::string& session, Duration now) const {
  const auto found = sessions_.find(hashOf(session));
  if (found == sessions_.end() || found->second.expires <= now) return std::nullopt;
  return found->second.visitor;
}

void Sessions::end(const std::optional<std::string>& agent) {
  for (Grants* grants : {&links_, &sessions_})
    std::erase_if(*grants, [&](const auto& entry) { return !agent || entry.second.visitor.agent == *agent; });
}

void Sessions::signOut(const std::string& session) {
  sessions_.erase(hashOf(session));
}

}  // namespace gangway::portal
