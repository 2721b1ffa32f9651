#include "core/tls/session.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/tls/openssl.hpp"

namespace gangway {
namespace {

// Each end's first bytes: this, and its Protocols as two little-endian numbers.
constexpr std::string_view greetingMark = "GWAY";
constexpr std::size_t greetingBytes = 8;
constexpr long maxChainBytes = 32 << 10;

std::string greetingOf(Protocols protocols) {
  std::string bytes(greetingMark);
  for (const std::uint16_t number : {protocols.oldest, protocols.newest})
    bytes += {static_cast<char>(number), static_cast<char>(number >> 8)};
  return bytes;
}

std::uint16_t agreeOn(Protocols ours, std::string_view greeting) {
  if (!greeting.starts_with(greetingMark)) throw Rejection("the peer is not a Gangway daemon");
  const auto number = [bytes = openssl::bytesOf(greeting)](int at) {
    return static_cast<std::uint16_t>(bytes[at] | bytes[at + 1] << 8);
  };
  const Protocols theirs{number(4), number(6)};
  const std::uint16_t agreed = std::min(ours.newest, theirs.newest);
  if (agreed >= std::max(ours.oldest, theirs.oldest)) return agreed;
  throw Rejection(
      fmt::format("the peer speaks protocol version {} and this daemon version {}; upgrade Gangway on {}",
                  theirs.newest, ours.newest, theirs.newest > ours.newest ? "this host" : "the peer"));
}

// Empty if the alert is not about who this end is.
std::string_view meaningOfAlert(int alert, bool joining) {
  if (joining && (alert == SSL_AD_DECRYPT_ERROR || alert == SSL_AD_ILLEGAL_PARAMETER))
    return "the token is wrong, is another pool's, or is older than the pool's authority; get one with "
           "\"gangway pool token\" on this pool's manager";
  switch (alert) {
    case SSL_AD_CERTIFICATE_REVOKED:
      return "this host has been revoked; join again with a new token";
    case SSL_AD_CERTIFICATE_EXPIRED:
      return "the peer finds that this host's certificate has expired; check both clocks, or join again";
    case SSL_AD_BAD_CERTIFICATE:
      return "the peer refuses this host's certificate; check both clocks, and that it is the host that was "
             "meant";
    case SSL_AD_UNKNOWN_CA:
      return "the peer belongs to another pool, or has another of this pool's authorities; check its "
             "address, "
             "or join again";
    default:
      return {};
  }
}

bool refusesCertificate(int alert) {
  return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
         alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

SSL_SESSION* sharedKeySession(SSL* connection, const std::string& secret) {
  constexpr std::array<unsigned char, 2> aes128GcmSha256{0x13, 0x01};
  SSL_SESSION* session = SSL_SESSION_new();
  if (session != nullptr &&
      SSL_SESSION_set1_master_key(session, openssl::bytesOf(secret), secret.size()) == 1 &&
      SSL_SESSION_set_cipher(session, SSL_CIPHER_find(connection, aes128GcmSha256.data())) == 1 &&
      SSL_SESSION_set1_id_context(session, openssl::bytesOf(greetingMark), greetingMark.size()) == 1 &&
      SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1) {
    return session;
  }
  SSL_SESSION_free(session);
  return nullptr;
}

// A caller names one service, by ALPN: a byte for the length, and the name.
int acceptService(SSL* /*connection*/, const unsigned char** name, unsigned char* size,
                  const unsigned char* offered, unsigned /*offeredSize*/, void* /*context*/) {
  *size = offered[0];
  *name = offered + 1;
  return SSL_TLSEXT_ERR_OK;
}

// One for the process: keys and trust are set on each connection.
SSL_CTX* sharedContext() {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_method());
    openssl::check(
        made != nullptr && SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) == 1 &&
            SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256") == 1 &&
            SSL_CTX_set_session_id_context(made, openssl::bytesOf(greetingMark), greetingMark.size()) == 1,
        "cannot set up TLS 1.3");
    // A system may prefer P-384, which makes a handshake cost several times as much.
    openssl::check(SSL_CTX_set1_groups_list(made, "X25519:P-256:P-384") == 1, "cannot set up TLS 1.3");
    // Nothing is resumed, so every connection checks a certificate or a token afresh.
    SSL_CTX_set_num_tickets(made, 0);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(made, SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(made, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_max_cert_list(made, maxChainBytes);
    SSL_CTX_set_alpn_select_cb(made, acceptService, nullptr);
    return made;
  }();
  return context;
}

}  // namespace

struct Session::State {
  State() : connection(openssl::own(SSL_new(sharedContext()), SSL_free, "cannot begin a TLS connection")) {
    // Unlike OpenSSL's memory buffers, this keeps nothing while a connection is idle.
    static BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "session");
      BIO_meth_set_read_ex(made, takeInput);
      BIO_meth_set_write_ex(made, addOutput);
      BIO_meth_set_ctrl(made,
                        [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    BIO* network = BIO_new(method);
    openssl::check(network != nullptr, "cannot begin a TLS connection");
    BIO_set_data(network, this);
    BIO_set_init(network, 1);
    SSL_set_bio(ssl(), network, network);
    SSL_set_app_data(ssl(), this);
    SSL_set_verify(ssl(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, verify);
  }

  SSL* ssl() const { return connection.get(); }
  static State& of(const SSL* ssl) { return *static_cast<State*>(SSL_get_app_data(ssl)); }

  static int takeInput(BIO* network, char* into, std::size_t room, std::size_t* taken) {
    std::string_view& input = static_cast<State*>(BIO_get_data(network))->input;
    BIO_clear_retry_flags(network);
    *taken = input.copy(into, room);
    input.remove_prefix(*taken);
    if (*taken == 0) BIO_set_retry_read(network);
    return *taken > 0 ? 1 : 0;
  }

  static int addOutput(BIO* network, const char* bytes, std::size_t size, std::size_t* added) {
    static_cast<State*>(BIO_get_data(network))->output.append(bytes, size);
    *added = size;
    return 1;
  }

  static int verify(int valid, X509_STORE_CTX* check) {
    State& state =
        of(static_cast<SSL*>(X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx())));
    if (valid == 0 && X509_STORE_CTX_get_error(check) == X509_V_ERR_CERT_HAS_EXPIRED && state.credentials &&
        state.credentials->overlooksExpiryOf(Certificate(X509_STORE_CTX_get_current_cert(check)))) {
      X509_STORE_CTX_set_error(check, X509_V_OK);
      return 1;
    }
    if (valid == 0) {
      state.explain(X509_STORE_CTX_get_error(check));
      return 0;
    }
    if (!state.credentials || X509_STORE_CTX_get_error_depth(check) > 0) return 1;
    const int verdict = state.judge(Certificate(X509_STORE_CTX_get_current_cert(check)));
    X509_STORE_CTX_set_error(check, verdict);
    return verdict == X509_V_OK ? 1 : 0;
  }

  void explain(int fault) {
    if (shown) {
      objection = "it is not a pool's manager; check the address and the port";
    } else if (credentials && fault == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY) {
      objection =
          "the peer belongs to another pool, or has another of this pool's authorities; check the address, "
          "or "
          "join again";
    } else {
      objection = fmt::format("the peer's certificate is refused ({}); check it, and both hosts' clocks",
                              X509_verify_cert_error_string(fault));
    }
  }

  int judge(const Certificate& certificate) {
    const std::optional<Identity> found = certificate.identity();
    if (!found) {
      objection = "the peer's certificate is not a daemon's";
    } else if (credentials->isRevoked(*found)) {
      objection = found->name + " has been revoked";
      return X509_V_ERR_CERT_REVOKED;
    } else if (expected && (found->role != expected->role ||
                            (!expected->name.empty() && found->name != expected->name))) {
      objection =
          fmt::format("the peer is {} in the role \"{}\", and not {} in the role \"{}\"; check the address",
                      found->name, roleName(found->role), expected->name.empty() ? "a host" : expected->name,
                      roleName(expected->role));
    } else {
      peer = *found;
      return X509_V_OK;
    }
    return X509_V_ERR_CERT_REJECTED;
  }

  static int offerToken(SSL* ssl, const EVP_MD*, const unsigned char** label, std::size_t* size,
                        SSL_SESSION** session) {
    const State& state = of(ssl);
    *label = openssl::bytesOf(state.tokenLabel);
    *size = state.tokenLabel.size();
    *session = sharedKeySession(ssl, state.shown->secret);
    return *session != nullptr ? 1 : 0;
  }

  static int findToken(SSL* ssl, const unsigned char* label, std::size_t size, SSL_SESSION** session) {
    State& state = of(ssl);
    try {
      state.token = TokenTerms::parse({reinterpret_cast<const char*>(label), size});
      *session = sharedKeySession(ssl, state.admitting->sign(*state.token).secret);
    } catch (const std::exception&) {
      state.objection = "the peer showed something that is not a join token";
      return 0;
    }
    return *session != nullptr ? 1 : 0;
  }

  // After an OpenSSL call that gave `result`: returns if it only needs more input.
  void expectMore(int result) {
    const int outcome = SSL_get_error(ssl(), result);
    if (outcome == SSL_ERROR_WANT_READ) return;
    if (outcome == SSL_ERROR_ZERO_RETURN && open) {
      ended = true;
      return;
    }
    const int reason = ERR_GET_REASON(ERR_peek_error());
    const std::string words = openssl::takeError();
    if (objection.empty() && (credentials || shown))
      objection = meaningOfAlert(reason - SSL_AD_REASON_OFFSET, shown.has_value());
    if (objection.empty() && !credentials && !shown && refusesCertificate(reason - SSL_AD_REASON_OFFSET))
      objection =
          fmt::format("it refuses this host's certificate ({}); renew it, or have its issuer trusted", words);
    if (objection.empty() && reason == SSL_R_BINDER_DOES_NOT_VERIFY)
      objection = "the peer's join token is wrong";
    if (!objection.empty()) throw Rejection(objection);
    throw Error("TLS failed: " + words);
  }

  void shakeHands() {
    ERR_clear_error();
    if (const int result = SSL_do_handshake(ssl()); result != 1) return expectMore(result);
    // A handshake goes on without a pre-shared key that was offered and not taken.
    const bool usedToken = SSL_session_reused(ssl()) == 1;
    if (!usedToken) token.reset();
    if (shown ? !usedToken : credentials && !token && peer.name.empty())
      throw Rejection("the peer proved nothing about itself");
    if (token) peer = {.role = token->role};
    shaken = true;
    open = !credentials && !shown;
    if (!open) write(greetingOf(protocols));
  }

  void read() {
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    std::size_t count = 0;
    ERR_clear_error();
    while (SSL_read_ex(ssl(), record.data(), record.size(), &count) == 1) {
      (open ? plain : greeting).append(record.data(), count);
      if (open || greeting.size() < greetingBytes) continue;
      protocol = agreeOn(protocols, greeting);
      plain = std::exchange(greeting, {}).substr(greetingBytes);
      open = true;
    }
    expectMore(0);
  }

  void write(std::string_view bytes) const {
    std::size_t count = 0;
    ERR_clear_error();
    openssl::check(bytes.empty() || SSL_write_ex(ssl(), bytes.data(), bytes.size(), &count) == 1,
                   "TLS failed");
  }

  void checkStanding() const {
    if (!credentials) return;
    if (credentials->generation() != generation) throw Error("the pool's authority has been replaced");
    if (open && credentials->isRevoked(peer)) throw Rejection(peer.name + " has been revoked");
  }

  std::shared_ptr<SSL> connection;
  std::optional<Credentials> credentials;
  // That of `credentials` when the session began.
  std::uint64_t generation = 0;
  std::optional<Expected> expected;
  std::optional<Authority> admitting;
  // By this end.
  std::optional<Token> shown;
  std::string tokenLabel;
  Protocols protocols;

  std::string_view input;
  std::string output;
  std::string greeting;
  std::string plain;
  // Why this end ended the handshake.
  std::string objection;
  Identity peer;
  std::optional<TokenTerms> token;
  std::uint16_t protocol = 0;
  bool shaken = false;
  bool open = false;
  bool ended = false;
};

Session::Session() : state_(std::make_unique<State>()) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Session Session::calling(const Credentials& credentials, Expected expected, Protocols protocols) {
  Session session;
  State& state = *session.state_;
  state.credentials = credentials;
  state.generation = credentials.generation();
  if (!expected.service.empty()) {
    const std::string list = static_cast<char>(expected.service.size()) + expected.service;
    openssl::check(
        SSL_set_alpn_protos(state.ssl(), openssl::bytesOf(list), static_cast<unsigned>(list.size())) == 0,
        "cannot begin a TLS connection");
  }
  state.expected = std::move(expected);
  state.protocols = protocols;
  credentials.applyTo(state.ssl());
  SSL_set_connect_state(state.ssl());
  state.shakeHands();
  return session;
}

Session Session::answering(const Credentials& credentials, const std::optional<Authority>& admitting,
                           Protocols protocols) {
  Session session;
  State& state = *session.state_;
  state.credentials = credentials;
  state.generation = credentials.generation();
  state.admitting = admitting;
  state.protocols = protocols;
  credentials.applyTo(state.ssl());
  if (admitting) SSL_set_psk_find_session_callback(state.ssl(), State::findToken);
  SSL_set_accept_state(state.ssl());
  return session;
}

Session Session::joining(const Token& token) {
  Session session;
  State& state = *session.state_;
  state.shown = token;
  state.tokenLabel = token.terms.text();
  SSL_set_psk_use_session_callback(state.ssl(), State::offerToken);
  SSL_set_connect_state(state.ssl());
  state.shakeHands();
  return session;
}

Session Session::callingService(const ServiceCredentials& credentials, const std::string& host) {
  Session session;
  SSL* ssl = session.state_->ssl();
  credentials.applyTo(ssl);
  // Some releases of etcd go no higher.
  SSL_set_min_proto_version(ssl, TLS1_2_VERSION);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) != 1) {
    openssl::check(!host.empty() && SSL_set1_host(ssl, host.c_str()) == 1 &&
                       SSL_set_tlsext_host_name(ssl, host.c_str()) == 1,
                   "cannot expect the host \"" + host + "\"");
  }
  SSL_set_connect_state(ssl);
  session.state_->shakeHands();
  return session;
}

void Session::receive(std::string_view fromNetwork) {
  State& state = *state_;
  state.checkStanding();
  state.input = fromNetwork;
  if (!state.shaken) state.shakeHands();
  if (state.shaken) state.read();
  state.input = {};
}

void Session::send(std::string_view bytes) {
  if (!state_->open) throw Error("the connection is not open yet");
  state_->checkStanding();
  state_->write(bytes);
}

std::string Session::takeOutput() {
  return std::exchange(state_->output, {});
}

bool Session::isOpen() const {
  return state_->open;
}

bool Session::hasEnded() const {
  return state_->ended;
}

std::string& Session::received() {
  return state_->plain;
}

const Identity& Session::peer() const {
  return state_->peer;
}

std::optional<Certificate> Session::peerCertificate() const {
  X509* shown = SSL_get0_peer_certificate(state_->ssl());
  return shown != nullptr ? std::optional(Certificate(shown)) : std::nullopt;
}

const std::optional<TokenTerms>& Session::token() const {
  return state_->token;
}

std::string_view Session::service() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(state_->ssl(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

std::uint16_t Session::protocol() const {
  return state_->protocol;
}

}  // namespace gangway
