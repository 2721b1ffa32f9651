#include "core/tls/authority.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/hmac.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/tls/openssl.hpp"

namespace gangway {
namespace {

// By OpenSSL's NID.
using CertificateFields = std::vector<std::pair<int, std::string>>;

struct Draft {
  CertificateFields subject;
  CertificateFields extensions;
  Time issued{};
  Time expires{};
};

// Without `issuer`, it signs itself.
Certificate signDraft(const Draft& draft, const Key& key, const Key& signer, const Certificate* issuer) {
  constexpr std::string_view action = "cannot make a certificate";
  const auto owned = openssl::own(X509_new(), X509_free, action);
  X509* made = owned.get();
  X509_NAME* subject = X509_get_subject_name(made);
  for (const auto& [field, text] : draft.subject) {
    openssl::check(X509_NAME_add_entry_by_NID(subject, field, MBSTRING_ASC, openssl::bytesOf(text),
                                              static_cast<int>(text.size()), -1, 0) == 1,
                   action);
  }
  const Time end = issuer != nullptr ? std::min(draft.expires, issuer->expires()) : draft.expires;
  openssl::check(
      X509_set_version(made, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), randomNumber() >> 1) == 1 &&
          ASN1_TIME_set(X509_getm_notBefore(made), unixSeconds(draft.issued - clockAllowance)) != nullptr &&
          ASN1_TIME_set(X509_getm_notAfter(made), unixSeconds(end)) != nullptr &&
          X509_set_issuer_name(made, issuer != nullptr ? X509_get_subject_name(issuer->handle()) : subject) ==
              1 &&
          X509_set_pubkey(made, key.handle()) == 1,
      action);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer != nullptr ? issuer->handle() : made, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : draft.extensions) {
    const auto extension = openssl::own(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                        X509_EXTENSION_free, action);
    openssl::check(X509_add_ext(made, extension.get(), -1) == 1, action);
  }
  openssl::check(X509_sign(made, signer.handle(), EVP_sha256()) > 0, action);
  return Certificate(made);
}

CertificateFields leafExtensions() {
  return {{NID_basic_constraints, "critical,CA:FALSE"},
          {NID_key_usage, "critical,digitalSignature"},
          {NID_ext_key_usage, "serverAuth,clientAuth"},
          {NID_authority_key_identifier, "keyid"}};
}

// A link has the name of its issuer, and so does not count against the length of a path.
Draft authorityDraft(const std::string& name, Time issued, Time expires) {
  return {{{NID_commonName, name}},
          {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
           {NID_key_usage, "critical,keyCertSign"},
           {NID_subject_key_identifier, "hash"}},
          issued,
          expires};
}

}  // namespace

Authority Authority::create() {
  Key key = Key::generate();
  const Time now = currentTime();
  const Draft draft =
      authorityDraft(fmt::format("Gangway pool {:016x}", randomNumber()), now, now + authorityLife);
  Certificate certificate = signDraft(draft, key, key, nullptr);
  return {std::move(key), std::move(certificate)};
}

Authority Authority::successor() const {
  const Key key = Key::generate();
  // It begins when the pool did, so that a clock which is ahead cannot make one that no host accepts.
  Draft draft = authorityDraft(certificate_.commonName(), certificate_.issued(),
                               std::max(certificate_.expires(), currentTime() + authorityLife));
  Authority next(key, signDraft(draft, key, key, nullptr));
  draft.extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  next.formers_.push_back({signDraft(draft, key, key_, &certificate_), certificate_});
  for (const Former& former : formers_) {
    if (next.formers_.size() < maxFormerAuthorities) next.formers_.push_back(former);
  }
  return next;
}

bool Authority::continues(const std::string& fingerprint) const {
  return fingerprint == key_.fingerprint() || std::ranges::any_of(formers_, [&](const Former& former) {
           return former.certificate.key().fingerprint() == fingerprint;
         });
}

bool Authority::isOfSamePool(const Authority& other) const {
  return certificate_.commonName() == other.certificate_.commonName();
}

Authority Authority::fromPem(std::string_view pem) {
  const std::vector<Certificate> all = Certificate::allIn(pem);
  Authority authority(Key::fromPem(pem), all.front());
  if (!authority.certificate_.isFor(authority.key_)) throw Error("its key is not its certificate's");
  for (std::size_t at = 1; at + 1 < all.size(); at += 2) authority.formers_.push_back({all[at], all[at + 1]});
  return authority;
}

Authority Authority::load(const std::string& path) {
  const std::string pem = readFile(path);
  try {
    return fromPem(pem);
  } catch (const Error& damage) {
    throw Error(
        fmt::format("{} is damaged ({}); restore it from a backup or another manager, or in a local "
                    "pool delete it",
                    path, damage.what()));
  }
}

Authority Authority::loadOrCreate(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    makeDirectories(path.substr(0, path.rfind('/')));
    saveSecret(path, create().pem(), /*keep=*/true);
  }
  return load(path);
}

std::string Authority::pem() const {
  std::string text = key_.pem() + certificate_.pem();
  for (const Former& former : formers_) text += former.link.pem() + former.certificate.pem();
  return text;
}

Certificate Authority::issue(const Identity& identity, const Key& key) const {
  return issue(identity, key, certificate_.expires() - certificate_.issued(), certificate_.issued());
}

Certificate Authority::issue(const Identity& identity, const Key& key, Duration life, Time now) const {
  const Draft draft{{{NID_organizationalUnitName, std::string(roleName(identity.role))},
                     {NID_commonName, identity.name},
                     {NID_serialNumber, fmt::format("{:x}", identity.enrolment)}},
                    leafExtensions(),
                    now,
                    now + life};
  return signDraft(draft, key, key_, &certificate_);
}

Certificate Authority::issueForService(const std::string& name, const std::vector<std::string>& hosts,
                                       const Key& key) const {
  Draft draft{{{NID_commonName, name}}, leafExtensions(), certificate_.issued(), certificate_.expires()};
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    in_addr unused{};
    const bool numeric =
        host.find(':') != std::string::npos || ::inet_pton(AF_INET, host.c_str(), &unused) == 1;
    names.push_back((numeric ? "IP:" : "DNS:") + host);
  }
  if (!names.empty()) draft.extensions.emplace_back(NID_subject_alt_name, join(names, ","));
  return signDraft(draft, key, key_, &certificate_);
}

Token Authority::sign(const TokenTerms& terms) const {
  constexpr std::string_view action = "cannot sign a token";
  BIGNUM* found = nullptr;
  EVP_PKEY_get_bn_param(key_.handle(), OSSL_PKEY_PARAM_PRIV_KEY, &found);
  const auto number = openssl::own(found, BN_clear_free, action);
  std::array<unsigned char, 32> key{};
  std::array<unsigned char, 32> digest{};
  const std::string text = terms.text();
  openssl::check(BN_bn2binpad(number.get(), key.data(), key.size()) > 0 &&
                     HMAC(EVP_sha256(), key.data(), key.size(), openssl::bytesOf(text), text.size(),
                          digest.data(), nullptr) != nullptr,
                 action);
  OPENSSL_cleanse(key.data(), key.size());
  return {terms, std::string(digest.begin(), digest.end())};
}

}  // namespace gangway
