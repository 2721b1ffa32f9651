#include "negotiator/server/host_register.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway {

HostRegister::HostRegister(Engine& engine, const PoolConfig& config, const HostConfig& own,
                           const PoolClock& clock, Authority authority, Credentials credentials)
    : engine_(engine),
      config_(config),
      own_(own),
      clock_(clock),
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
  if (!own.joined() || engine.electionRole() != ElectionRole::leader) return;
  if (!find(own.name)) save({{own.name, Role::negotiator}, "", engine.now()});
  // A replacement may have been cut short after the file was written.
  if (!authority_.formers().empty()) announce(authority_);
}

std::optional<HostRecord> HostRegister::find(const std::string& name) const {
  const auto fact = engine_.facts().find(hostFacts + lowerCase(name));
  return fact == engine_.facts().end() ? std::nullopt : std::optional(HostRecord::parse(fact->second));
}

std::vector<HostRecord> HostRegister::all() const {
  std::vector<HostRecord> records;
  for (const auto& [key, text] : engine_.facts()) {
    if (key.starts_with(hostFacts)) records.push_back(HostRecord::parse(text));
  }
  return records;
}

void HostRegister::save(const HostRecord& record) {
  const std::string key = hostFacts + lowerCase(record.identity.name);
  const std::string text = record.text();
  // When a whole pool comes back at once, little or nothing is new.
  if (const auto fact = engine_.facts().find(key); fact == engine_.facts().end() || fact->second != text)
    engine_.setFact(key, text);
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

Certificate HostRegister::certify(HostRecord& record, const Key& key) const {
  Certificate certificate = authority_.issue(record.identity, key, config_.certificateLife, engine_.now());
  record.expires = certificate.expires();
  record.issuedKey = key.fingerprint();
  return certificate;
}

std::string HostRegister::recertify(const Identity& host, const std::string& publicKey) {
  std::optional<HostRecord> record = find(host.name);
  const bool known = record && record->identity.text() == host.text();
  if (!known) record = {host};
  const Certificate certificate = certify(*record, Key::fromPublicPart(publicKey));
  if (known) save(*record);
  return certificate.pem();
}

void HostRegister::notice(const Certificate& shown, const std::string& from) {
  const Identity host = shown.identity().value();
  if (host.enrolment == 0) return;
  std::optional<HostRecord> record = find(host.name);
  if (!record || record->identity.text() != host.text()) {
    record = {.identity = host,
              .joined = engine_.now(),
              .expires = shown.expires(),
              .earlierRevoked = !record           ? std::nullopt
                                : record->revoked ? record->revoked
                                                  : record->earlierRevoked};
  }
  record->address = from;
  record->authority = fingerprint_;
  record->shownKey = shown.key().fingerprint();
  save(*record);
}

void HostRegister::bar(const Identity& host) {
  engine_.setFact(revocationFacts + host.text(), std::to_string(unixMilliseconds(currentTime())));
  revoked_.push_back(host.text());
}

std::vector<HostRecord> HostRegister::revocable(const std::vector<std::string>& names) const {
  std::map<std::string, HostRecord> byName;
  for (const std::string& name : names) {
    const std::optional<HostRecord> record = find(name);
    if (!record)
      throw Error(fmt::format(
          "no host named \"{}\" has joined with a token; \"gangway admin hosts\" lists them", name));
    if (equalIgnoringCase(name, own_.name)) {
      throw Error(
          fmt::format("{} is a manager, and the one that leads; stop it, and revoke it once another manager "
                      "has taken over",
                      name));
    }
    byName.emplace(record->identity.name, *record);
  }
  std::vector<HostRecord> records;
  records.reserve(byName.size());
  for (auto& [name, record] : byName) records.push_back(std::move(record));
  return records;
}

void HostRegister::revoke(const std::vector<std::string>& names) {
  for (HostRecord& record : revocable(names)) {
    if (record.revoked) continue;
    // On the clock that dates tokens.
    record.revoked = currentTime();
    save(record);
    if (record.identity.role != Role::negotiator) bar(record.identity);
  }
  credentials_.setRevoked(revoked_);
}

void HostRegister::voidTokens() {
  engine_.setFact(tokensVoidFact, std::to_string(unixMilliseconds(currentTime())));
}

void HostRegister::announce(const Authority& next) {
  if (const auto fact = engine_.facts().find(authorityFact);
      fact == engine_.facts().end() || fact->second != next.fingerprint()) {
    engine_.setFact(authorityFact, next.fingerprint());
  }
  HostRecord self = find(own_.name).value();
  self.authority = next.fingerprint();
  save(self);
}

void HostRegister::adopt(Authority next) {
  authority_ = std::move(next);
  fingerprint_ = authority_.fingerprint();
}

bool HostRegister::isOfFormerAuthority(const Certificate& shown) const {
  return !authority_.formers().empty() && !shown.isSignedBy(authority_.certificate().key());
}

bool HostRegister::hasFormerAuthority(const HostRecord& host) const {
  return !authority_.formers().empty() && host.authority != fingerprint_;
}

std::string HostRegister::exchange(const Certificate& former) {
  const Identity host = former.identity().value();
  std::optional<HostRecord> record = find(host.name);
  const std::string key = former.key().fingerprint();
  if (!record || record->revoked || (key != record->shownKey && key != record->issuedKey)) {
    throw Error(
        "the pool's authority has been replaced, and this host's key was not known by then; run \"gangway "
        "admin "
        "revoke " +
        host.name + "\" on the manager, and join again");
  }
  const Certificate certificate = certify(*record, former.key());
  save(*record);
  return certificate.pem() + authority_.certificate().pem();
}

}  // namespace gangway
