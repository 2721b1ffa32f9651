// The part of HostRegister that admits a host which shows a token.
#include <fmt/core.h>

#include <algorithm>

#include "core/os/system.hpp"
#include "core/text/host_port.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/host_register.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxHosts = 100'000;

std::string_view flagOfRole(Role role) {
  return role == Role::node ? "" : role == Role::submit ? " --submit-only" : " --manager";
}

std::string_view kindOfHost(Role role) {
  return role == Role::node ? "node" : role == Role::submit ? "submit host" : "manager";
}

Error nameTaken(const HostRecord& holder, const TokenTerms& token, const std::string& from) {
  const std::string& name = holder.identity.name;
  if (!token.names.empty() && token.role == holder.identity.role) {
    return Error(fmt::format(
        "the name {0} is taken, by the host at {1}, and this one calls from {2}; if {0} has moved, run "
        "\"gangway admin revoke {0}\" and get a new token",
        name, holder.address, from));
  }
  return Error(fmt::format(
      "the name {0} is taken, by a {1} that joined at {2}; choose another with --name. If this is that host, "
      "reinstalled, get a token with \"gangway pool token --name {0}\"; if that host is gone, run \"gangway "
      "admin revoke {0}\" and get a new token",
      name, kindOfHost(holder.identity.role), formatTime(holder.joined)));
}

}  // namespace

void HostRegister::checkToken(const wire::JoinRequest& request, const TokenTerms& token) const {
  const std::string remedy =
      fmt::format("get one with \"gangway pool token{}\" on the manager", flagOfRole(request.role));
  if (token.expires <= std::min(engine_.now(), currentTime()))
    throw Error(fmt::format("the token expired at {}; {}", formatTime(token.expires), remedy));
  if (const auto voided = engine_.facts().find(tokensVoidFact);
      voided != engine_.facts().end() && unixMilliseconds(token.issued) <= parseInteger(voided->second)) {
    throw Error("the token has been revoked; " + remedy);
  }
  if (token.role != request.role) {
    throw Error(fmt::format("the token is for a {}, and this host asks to be a {}; {}",
                            kindOfHost(token.role), kindOfHost(request.role), remedy));
  }
  if (!token.names.empty() && std::ranges::count(expandNodeList(token.names), lowerCase(request.name)) == 0) {
    throw Error(fmt::format("the token is only for {}, and this host is called {}; give --name, or {}",
                            token.names, request.name, remedy));
  }
}

HostRecord HostRegister::claimName(const wire::JoinRequest& request, const TokenTerms& token,
                                   const std::string& from) {
  const bool manager = request.role == Role::negotiator;
  HostRecord fresh{.identity = {request.name, request.role, manager ? 0 : randomNumber() | 1},
                   .joined = engine_.now()};
  const std::optional<HostRecord> earlier = find(request.name);
  if (!earlier) {
    if (engine_.facts().size() >= maxHosts) throw Error(fmt::format("a pool has at most {} hosts", maxHosts));
    return fresh;
  }
  fresh.earlierRevoked = earlier->revoked ? earlier->revoked : earlier->earlierRevoked;
  if (fresh.earlierRevoked >= token.issued) {
    throw Error(
        fmt::format("{} was revoked after this token was made; get a new one on the manager", request.name));
  }
  if (earlier->revoked) return fresh;
  const bool sameRole = earlier->identity.role == request.role;
  if (manager && sameRole && !equalIgnoringCase(request.name, own_.name)) {
    // It fetches the authority anew, or takes the place of a manager that is gone.
    managers_.erase(earlier->identity.name);
    return fresh;
  }
  // It keeps its enrolment, so that nodes which join at every boot do not swell the list of revocations.
  if (!token.names.empty() && sameRole && earlier->identity.name == request.name && earlier->address == from)
    return *earlier;
  if (!earlier->expires || *earlier->expires >= clock_.earliest()) throw nameTaken(*earlier, token, from);
  bar(earlier->identity);
  credentials_.setRevoked(revoked_);
  return fresh;
}

wire::JoinGrant HostRegister::enrol(const wire::JoinRequest& request, const TokenTerms& token,
                                    const std::string& from, const std::string& ownAddress) {
  checkHostName(request.name);
  checkToken(request, token);
  const Key key = Key::fromPublicPart(request.publicKey);
  if (request.role == Role::negotiator && own_.etcd.endpoints.empty()) {
    throw Error(
        "this pool keeps its queue in SQLite, which one manager alone can use; set [etcd] in the manager's "
        "host.toml first");
  }
  HostRecord record = claimName(request, token, from);
  record.authority = fingerprint_;
  if (request.role == Role::negotiator) {
    HostRecord self = find(own_.name).value();
    if (self.address.empty()) self.address = ownAddress;
    save(self);
    record.address = HostPort{from, request.port}.text();
    save(record);
    return {.authority = authority_.pem(), .negotiators = managerAddresses(request.name)};
  }
  record.address = from;
  record.shownKey.clear();
  const Certificate certificate = certify(record, key);
  save(record);
  return {certificate.pem(), authority_.certificate().pem(), managerAddresses(own_.name)};
}

}  // namespace gangway
