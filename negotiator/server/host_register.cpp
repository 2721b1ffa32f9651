#include "negotiator/server/host_register.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/os/system.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxHosts = 100'000;

std::string millisecondsText(Time time) {
  return std::to_string(time.time_since_epoch().count());
}

std::string hostRecordText(const HostRecord& record) {
  nlohmann::json json{{"name", record.identity.name},
                      {"role", roleName(record.identity.role)},
                      {"enrolment", record.identity.enrolment},
                      {"address", record.address},
                      {"joined", record.joined.time_since_epoch().count()}};
  if (record.expires) json["expires"] = record.expires->time_since_epoch().count();
  if (record.revoked) json["revoked"] = record.revoked->time_since_epoch().count();
  return json.dump();
}

HostRecord parseHostRecord(const std::string& text) {
  const auto json = nlohmann::json::parse(text);
  const auto time = [&](const char* key) {
    return json.contains(key) ? std::optional(Time(Duration(json[key].get<Duration::rep>()))) : std::nullopt;
  };
  return {{json.at("name").get<std::string>(), roleNamed(json.at("role").get<std::string>()).value(),
           json.at("enrolment").get<std::uint64_t>()},
          json.at("address").get<std::string>(),
          time("joined").value(),
          time("expires"),
          time("revoked")};
}

std::string_view flagOfRole(Role role) {
  return role == Role::node ? "" : role == Role::submit ? " --submit-only" : " --manager";
}

std::string_view kindOfHost(Role role) {
  return role == Role::node ? "node" : role == Role::submit ? "submit host" : "manager";
}

}  // namespace

HostRegister::HostRegister(Engine& engine, const PoolConfig& config, const HostConfig& own,
                           Authority authority, Credentials credentials)
    : engine_(engine),
      config_(config),
      own_(own),
      authority_(std::move(authority)),
      credentials_(std::move(credentials)) {
  for (const auto& [key, text] : engine.facts()) {
    if (key.starts_with(revocationFacts)) revoked_.push_back(key.substr(key.find('/') + 1));
  }
  credentials_.setRevoked(revoked_);
  for (const HostRecord& record : all()) {
    if (record.identity.role == Role::negotiator && !record.revoked)
      managers_[record.identity.name] = record.address;
  }
  if (own.joined() && engine.electionRole() == ElectionRole::leader && !find(own.name))
    save({{own.name, Role::negotiator}, "", currentTime()});
}

std::optional<HostRecord> HostRegister::find(const std::string& name) const {
  const auto fact = engine_.facts().find(hostFacts + lowerCase(name));
  return fact == engine_.facts().end() ? std::nullopt : std::optional(parseHostRecord(fact->second));
}

std::vector<HostRecord> HostRegister::all() const {
  std::vector<HostRecord> records;
  for (const auto& [key, text] : engine_.facts()) {
    if (key.starts_with(hostFacts)) records.push_back(parseHostRecord(text));
  }
  return records;
}

void HostRegister::save(const HostRecord& record) {
  engine_.setFact(hostFacts + lowerCase(record.identity.name), hostRecordText(record));
  managers_.erase(record.identity.name);
  if (record.identity.role == Role::negotiator && !record.revoked)
    managers_[record.identity.name] = record.address;
}

std::vector<std::string> HostRegister::managerAddresses(const std::string& except) const {
  std::vector<std::string> addresses;
  for (const auto& [name, address] : managers_) {
    if (managers_.size() > 1 && name != except && !address.empty()) addresses.push_back(address);
  }
  return addresses;
}

void HostRegister::checkToken(const wire::JoinRequest& request, const TokenTerms& token) const {
  const std::string remedy =
      fmt::format("get one with \"gangway pool token{}\" on the manager", flagOfRole(request.role));
  if (token.expires <= currentTime())
    throw Error(fmt::format("the token expired at {}; {}", formatTime(token.expires), remedy));
  if (const auto voided = engine_.facts().find(tokensVoidFact);
      voided != engine_.facts().end() &&
      token.issued.time_since_epoch().count() <= parseInteger(voided->second)) {
    throw Error("the token has been revoked; " + remedy);
  }
  if (token.role != request.role) {
    throw Error(fmt::format("the token is for a {}, and this host asks to be a {}; {}",
                            kindOfHost(token.role), kindOfHost(request.role), remedy));
  }
}

void HostRegister::claimName(const wire::JoinRequest& request, const TokenTerms& token) {
  checkHostName(request.name);
  const std::optional<HostRecord> earlier = find(request.name);
  if (!earlier) {
    if (engine_.facts().size() >= maxHosts) throw Error(fmt::format("a pool has at most {} hosts", maxHosts));
  } else if (earlier->revoked) {
    if (token.issued > *earlier->revoked) return;
    throw Error(
        fmt::format("{} was revoked after this token was made; get a new one on the manager", request.name));
  } else if (earlier->identity.role == Role::negotiator && request.role == Role::negotiator &&
             !equalIgnoringCase(request.name, own_.name)) {
    // It replaces a manager that is gone, which cannot be revoked.
    managers_.erase(earlier->identity.name);
  } else if (earlier->expires && *earlier->expires < currentTime()) {
    bar(earlier->identity);
    credentials_.setRevoked(revoked_);
  } else {
    throw Error(
        fmt::format("the name {0} is taken, by a {1} that joined at {2}; choose another with --name, or if "
                    "that host is gone, run \"gangway admin revoke {0}\" and get a new token",
                    earlier->identity.name, kindOfHost(earlier->identity.role), formatTime(earlier->joined)));
  }
}

wire::JoinGrant HostRegister::enrol(const wire::JoinRequest& request, const TokenTerms& token,
                                    const std::string& from, const std::string& ownAddress) {
  checkToken(request, token);
  const Key key = Key::fromPublicPart(request.publicKey);
  if (request.role == Role::negotiator && own_.etcd.endpoints.empty()) {
    throw Error(
        "this pool keeps its queue in SQLite, which one manager alone can use; set [etcd] in the manager's "
        "host.toml first");
  }
  claimName(request, token);
  if (request.role == Role::negotiator) {
    HostRecord self = find(own_.name).value();
    if (self.address.empty()) self.address = ownAddress;
    save(self);
    save({{request.name, Role::negotiator}, HostPort{from, request.port}.text(), currentTime()});
    return {.authority = authority_.pem(), .negotiators = managerAddresses(request.name)};
  }
  const Identity identity{request.name, request.role, randomNumber() | 1};
  const Certificate certificate = authority_.issue(identity, key, config_.certificateLife, engine_.now());
  save({identity, from, currentTime(), certificate.expires()});
  return {certificate.pem(), authority_.certificate().pem(), managerAddresses(own_.name)};
}

std::string HostRegister::recertify(const Identity& host, const std::string& publicKey) {
  const Certificate certificate =
      authority_.issue(host, Key::fromPublicPart(publicKey), config_.certificateLife, engine_.now());
  if (auto record = find(host.name); record && record->identity.text() == host.text()) {
    record->expires = certificate.expires();
    save(*record);
  }
  return certificate.pem();
}

void HostRegister::notice(const Identity& host, Time expires, const std::string& from) {
  if (host.enrolment == 0) return;
  std::optional<HostRecord> record = find(host.name);
  if (record && record->identity.text() == host.text()) {
    if (std::exchange(record->address, from) != from) save(*record);
  } else {
    save({host, from, currentTime(), expires});
  }
}

void HostRegister::bar(const Identity& host) {
  engine_.setFact(revocationFacts + host.text(), millisecondsText(currentTime()));
  revoked_.push_back(host.text());
}

std::vector<std::string> HostRegister::revoke(const std::vector<std::string>& names) {
  std::map<std::string, HostRecord> records;
  for (const std::string& name : names) {
    const std::optional<HostRecord> record = find(name);
    if (!record)
      throw Error(fmt::format(
          "no host named \"{}\" has joined with a token; \"gangway admin hosts\" lists them", name));
    if (record->identity.role == Role::negotiator) {
      throw Error(
          fmt::format("{} is a manager, and has the authority's key, which cannot be taken back; if it is "
                      "not to be trusted, make a new pool",
                      name));
    }
    records.emplace(record->identity.name, *record);
  }
  std::vector<std::string> revoked;
  for (auto& [name, record] : records) {
    revoked.push_back(name);
    if (record.revoked) continue;
    record.revoked = currentTime();
    save(record);
    bar(record.identity);
  }
  credentials_.setRevoked(revoked_);
  return revoked;
}

void HostRegister::voidTokens() {
  engine_.setFact(tokensVoidFact, millisecondsText(currentTime()));
}

}  // namespace gangway
