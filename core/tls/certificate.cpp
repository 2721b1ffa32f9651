#include "core/tls/certificate.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <array>
#include <charconv>
#include <ctime>

#include "core/text/error.hpp"
#include "core/tls/openssl.hpp"

namespace gangway {
namespace {

std::string subjectField(X509* certificate, int field) {
  std::array<char, 128> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), field, text.data(), text.size());
  return text.data();
}

Time timeOf(const ASN1_TIME* time) {
  std::tm parts{};
  openssl::check(ASN1_TIME_to_tm(time, &parts) == 1, "a certificate has a damaged date");
  return Time(std::chrono::seconds(::timegm(&parts)));
}

}  // namespace

std::string Identity::text() const {
  return fmt::format("{}/{:x}", name, enrolment);
}

Key Key::generate() {
  return Key(
      openssl::own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free, "cannot make a key"));
}

Key Key::fromPem(std::string_view pem) {
  // Without one, OpenSSL would ask the terminal for the password of an encrypted key.
  const auto noPassword = [](char*, int, int, void*) { return -1; };
  return Key(openssl::own(PEM_read_bio_PrivateKey(openssl::reading(pem).get(), nullptr, noPassword, nullptr),
                          EVP_PKEY_free, "it holds no private key in PEM"));
}

Key Key::fromPublicPart(std::string_view der) {
  const unsigned char* bytes = openssl::bytesOf(der);
  Key key(openssl::own(d2i_PUBKEY(nullptr, &bytes, static_cast<long>(der.size())), EVP_PKEY_free,
                       "a public key is damaged"));
  if (EVP_PKEY_is_a(key.handle(), "EC") != 1 || EVP_PKEY_get_bits(key.handle()) != 256)
    throw Error("a host's key must be ECDSA on P-256");
  return key;
}

std::string Key::pem() const {
  return openssl::written([this](BIO* out) {
    return PEM_write_bio_PrivateKey(out, handle(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string Key::publicPart() const {
  return openssl::written([this](BIO* out) { return i2d_PUBKEY_bio(out, handle()); });
}

std::string Key::fingerprint() const {
  const std::string der = publicPart();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(openssl::bytesOf(der), der.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<Certificate> Certificate::allIn(std::string_view pem) {
  const auto in = openssl::reading(pem);
  std::vector<Certificate> all;
  while (X509* next = PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(next);
    X509_free(next);
  }
  ERR_clear_error();
  if (all.empty()) throw Error("it holds no certificate in PEM");
  return all;
}

Certificate::Certificate(X509* handle) : handle_(handle, X509_free) {
  X509_up_ref(handle);
}

std::optional<Identity> Certificate::identity() const {
  const auto role = roleNamed(subjectField(handle(), NID_organizationalUnitName));
  if (!role) return std::nullopt;
  Identity identity{subjectField(handle(), NID_commonName), *role};
  const std::string digits = subjectField(handle(), NID_serialNumber);
  std::from_chars(digits.data(), digits.data() + digits.size(), identity.enrolment, 16);
  return identity;
}

Time Certificate::issued() const {
  return timeOf(X509_get0_notBefore(handle())) + clockAllowance;
}

Time Certificate::expires() const {
  return timeOf(X509_get0_notAfter(handle()));
}

bool Certificate::isFor(const Key& key) const {
  const bool matches = X509_check_private_key(handle(), key.handle()) == 1;
  ERR_clear_error();
  return matches;
}

bool Certificate::isSignedBy(const Key& key) const {
  const bool signedBy = X509_verify(handle(), key.handle()) == 1;
  ERR_clear_error();
  return signedBy;
}

bool Certificate::servesClients() const {
  return (X509_get_extended_key_usage(handle()) & XKU_SSL_CLIENT) != 0;
}

Key Certificate::key() const {
  return Key(openssl::own(X509_get_pubkey(handle()), EVP_PKEY_free, "a certificate has a damaged key"));
}

std::string Certificate::commonName() const {
  return subjectField(handle(), NID_commonName);
}

std::string Certificate::pem() const {
  return openssl::written([this](BIO* out) { return PEM_write_bio_X509(out, handle()); });
}

}  // namespace gangway
