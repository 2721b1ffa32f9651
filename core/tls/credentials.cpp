#include "core/tls/credentials.hpp"

#include <fmt/core.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <mutex>
#include <set>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/tls/openssl.hpp"

namespace gangway {
namespace {

std::shared_ptr<X509_STORE> storeOf(const std::vector<Certificate>& authorities) {
  auto store = openssl::own(X509_STORE_new(), X509_STORE_free, "cannot trust an authority");
  for (const Certificate& authority : authorities) {
    // OpenSSL would parse its extensions in the first handshake, while those of other threads read them.
    X509_check_purpose(authority.handle(), -1, 0);
    openssl::check(X509_STORE_add_cert(store.get(), authority.handle()) == 1, "cannot trust an authority");
  }
  return store;
}

void show(SSL* connection, const Key& key, const Certificate& certificate) {
  openssl::check(SSL_use_cert_and_key(connection, certificate.handle(), key.handle(), nullptr, 1) == 1,
                 "cannot use the certificate");
}

template <class Parse>
auto parseFile(const std::string& path, Parse parse) {
  const std::string pem = readFile(path);
  try {
    return parse(pem);
  } catch (const Error& damage) {
    throw Error(fmt::format("cannot use {}: {}", path, damage.what()));
  }
}

}  // namespace

struct Credentials::State {
  const Identity identity;

  Certificate authority;
  std::shared_ptr<X509_STORE> trusted;
  Key key;
  Certificate certificate;
  // They lead from each former authority to `authority`.
  std::vector<Certificate> links;
  std::set<std::string> revoked;
  // The earliest that it can have been when timeSinceBoot() was zero.
  std::optional<Time> earliestBoot;
  std::atomic<std::uint64_t> generation = 0;
  std::mutex mutex;

  void take(Key newKey, Certificate own, const Certificate& newAuthority,
            const std::vector<Authority::Former>& formers) {
    std::vector<Certificate> believed{newAuthority};
    std::vector<Certificate> newLinks;
    for (const Authority::Former& former : formers) {
      believed.push_back(former.certificate);
      newLinks.push_back(former.link);
    }
    auto store = storeOf(believed);
    const std::lock_guard lock(mutex);
    if (X509_cmp(authority.handle(), newAuthority.handle()) != 0) ++generation;
    authority = newAuthority;
    trusted = std::move(store);
    key = std::move(newKey);
    certificate = std::move(own);
    links = std::move(newLinks);
  }
};

Credentials::Credentials(Key key, Certificate own, const Certificate& authority) {
  const auto identity = own.identity();
  if (!identity || !own.isFor(key)) throw Error("it holds no daemon's certificate with its key");
  state_.reset(new State{*identity, authority, storeOf({authority}), std::move(key), std::move(own)});
}

Credentials Credentials::issuedBy(const Authority& authority, const Identity& identity) {
  const Key key = Key::generate();
  Credentials credentials(key, authority.issue(identity, key), authority.certificate());
  if (!authority.formers().empty()) credentials.reissue(authority);
  return credentials;
}

Credentials Credentials::ofAgent(const Home& home, const HostConfig& host, const std::string& name,
                                 Role role) {
  if (!host.joined()) return issuedBy(Authority::loadOrCreate(home.authority()), {name, role});
  if (host.is(Role::negotiator)) return issuedBy(Authority::load(home.authority()), {name, role});
  try {
    Credentials loaded = parseFile(home.identity(name), [](const std::string& pem) {
      const auto chain = Certificate::allIn(pem);
      return Credentials(Key::fromPem(pem), chain.front(), chain.back());
    });
    if (const Identity& found = loaded.identity(); found.name != name || found.role != role) {
      throw Error(fmt::format("{} is for {} in the role \"{}\"", home.identity(name), found.name,
                              roleName(found.role)));
    }
    return loaded;
  } catch (const Error& failure) {
    throw Error(fmt::format("{}; keep the name and roles in {} as this host joined with them, or join again",
                            failure.what(), home.hostConfig()));
  }
}

const Identity& Credentials::identity() const {
  return state_->identity;
}

Certificate Credentials::certificate() const {
  const std::lock_guard lock(state_->mutex);
  return state_->certificate;
}

Key Credentials::key() const {
  const std::lock_guard lock(state_->mutex);
  return state_->key;
}

Certificate Credentials::authority() const {
  const std::lock_guard lock(state_->mutex);
  return state_->authority;
}

std::string Credentials::fileWith(const Key& key, const Certificate& certificate,
                                  const Certificate& authority) const {
  const auto found = certificate.identity();
  if (!found || found->text() != identity().text() || found->role != identity().role ||
      !certificate.isFor(key) || !certificate.isSignedBy(authority.key()))
    throw Error("the certificate is not for this host's name and key");
  return key.pem() + certificate.pem() + authority.pem();
}

void Credentials::renew(Key key, Certificate certificate, const Certificate& authority) const {
  state_->take(std::move(key), std::move(certificate), authority, {});
}

void Credentials::reissue(const Authority& authority) const {
  const Key key = Key::generate();
  state_->take(key, authority.issue(identity(), key), authority.certificate(),
               identity().role == Role::negotiator ? authority.formers() : std::vector<Authority::Former>{});
}

std::uint64_t Credentials::generation() const {
  return state_->generation;
}

void Credentials::setEarliestTime(Time now) const {
  const std::lock_guard lock(state_->mutex);
  state_->earliestBoot = now - timeSinceBoot();
}

bool Credentials::overlooksExpiryOf(const Certificate& certificate) const {
  const std::lock_guard lock(state_->mutex);
  // A manager's own daemons must reach each other to learn the time, however wrong their clock is.
  if (identity().enrolment == 0 && certificate.expires() >= state_->authority.expires()) return true;
  return state_->earliestBoot && certificate.expires() > *state_->earliestBoot + timeSinceBoot();
}

void Credentials::setRevoked(const std::vector<std::string>& identities) const {
  const std::lock_guard lock(state_->mutex);
  state_->revoked = {identities.begin(), identities.end()};
}

bool Credentials::isRevoked(const Identity& identity) const {
  const std::lock_guard lock(state_->mutex);
  return !state_->revoked.empty() && state_->revoked.contains(identity.text());
}

void Credentials::applyTo(SSL* connection) const {
  const std::lock_guard lock(state_->mutex);
  show(connection, state_->key, state_->certificate);
  for (const Certificate& link : state_->links) SSL_add1_chain_cert(connection, link.handle());
  SSL_set1_verify_cert_store(connection, state_->trusted.get());
}

struct ServiceCredentials::State {
  std::shared_ptr<X509_STORE> trusted;
  std::vector<Certificate> chain;
  std::optional<Key> key;
};

ServiceCredentials::ServiceCredentials(const std::string& authorities, const std::string& certificate,
                                       const std::string& key) {
  State state{storeOf(parseFile(authorities, Certificate::allIn))};
  if (!certificate.empty()) {
    state.chain = parseFile(certificate, Certificate::allIn);
    state.key = parseFile(key.empty() ? certificate : key, Key::fromPem);
    if (!state.chain.front().isFor(*state.key))
      throw Error(fmt::format("{} is not the key of {}; name a pair that goes together", key, certificate));
  }
  state_ = std::make_shared<const State>(std::move(state));
}

void ServiceCredentials::applyTo(SSL* connection) const {
  SSL_set1_verify_cert_store(connection, state_->trusted.get());
  if (!state_->key) return;
  show(connection, *state_->key, state_->chain.front());
  for (std::size_t link = 1; link < state_->chain.size(); ++link)
    SSL_add1_chain_cert(connection, state_->chain[link].handle());
}

}  // namespace gangway
