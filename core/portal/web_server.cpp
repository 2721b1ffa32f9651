#include "core/portal/web_server.hpp"

#include <fmt/format.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

// Asio needs <utility> first.
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "core/text/strings.hpp"

namespace gangway::portal {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

// For a request to arrive, be answered, and the answer be taken.
constexpr auto exchangeLimit = std::chrono::seconds(30);

// Pages may load and call nothing but this server, run no inline script, and stand in no other site's frame.
constexpr const char* contentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

// The way back onto the server's thread, which replies may outlive.
class Mailbox {
 public:
  explicit Mailbox(asio::io_context& context) : context_(&context) {}

  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (context_ != nullptr) asio::post(*context_, std::move(task));
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    context_ = nullptr;
  }

 private:
  std::mutex mutex_;
  asio::io_context* context_;
};

// What connections share.
struct Site {
  std::function<void(HttpRequest, WebReply)> handler;
  std::shared_ptr<Mailbox> mailbox;
  std::size_t connections = 0;
};

// Its pending operations and its deadline keep it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Site& site, Tcp::socket socket, asio::ssl::context* tls)
      : site_(site), socket_(std::move(socket)), deadline_(socket_.get_executor()) {
    ++site_.connections;
    if (tls != nullptr) tls_.emplace(socket_, *tls);
  }
  ~Connection() { --site_.connections; }

  void start() {
    if (!tls_) return read();
    setDeadline();
    tls_->async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](error_code error) {
      error ? self->close() : self->read();
    });
  }

 private:
  void setDeadline() {
    deadline_.expires_after(exchangeLimit);
    deadline_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->close();
    });
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    deadline_.cancel();
  }

  void read() {
    setDeadline();
    parser_.emplace();
    parser_->header_limit(maxWebHeaderBytes);
    parser_->body_limit(maxWebBodyBytes);
    auto then = [self = shared_from_this()](error_code error, std::size_t) { self->handle(error); };
    tls_ ? http::async_read(*tls_, buffer_, *parser_, then)
         : http::async_read(socket_, buffer_, *parser_, then);
  }

  void handle(error_code error) {
    keepAlive_ = false;
    if (error == http::error::body_limit)
      return write(HttpResponse::error(ErrorCode::tooLarge, "a request's body may have at most 1 MiB"));
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return write(
          HttpResponse::error(ErrorCode::headerTooLarge, "a request's headers may have at most 32 KiB"));
    }
    if (error) return close();
    auto message = parser_->release();
    keepAlive_ = message.keep_alive() && message.method() != http::verb::head;
    HttpRequest request{std::string(message.method_string()), std::string(message.target()),
                        std::move(message.body())};
    for (const auto& field : message)
      request.headers.emplace(lowerCase(std::string(field.name_string())), field.value());
    site_.handler(std::move(request),
                  [mailbox = site_.mailbox, weak = weak_from_this()](HttpResponse response) {
                    mailbox->post([weak, response = std::move(response)]() mutable {
                      if (const auto self = weak.lock()) self->write(std::move(response));
                    });
                  });
  }

  void write(HttpResponse response) {
    response_ = {};
    response_.result(static_cast<unsigned>(response.status));
    response_.keep_alive(keepAlive_);
    response_.set(http::field::content_type, "application/json");
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.set(http::field::cache_control, "no-store");
    response_.set("Content-Security-Policy", contentPolicy);
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    response_.set("Referrer-Policy", "same-origin");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.body() = std::move(response.body);
    response_.prepare_payload();
    auto then = [self = shared_from_this()](error_code error, std::size_t) {
      error || !self->keepAlive_ ? self->close() : self->read();
    };
    tls_ ? http::async_write(*tls_, response_, then) : http::async_write(socket_, response_, then);
  }

  Site& site_;
  Tcp::socket socket_;
  std::optional<asio::ssl::stream<Tcp::socket&>> tls_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_{2 * maxWebHeaderBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  bool keepAlive_ = false;
};

asio::ssl::context makeTls(const WebAddress& address) {
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  // Without this OpenSSL would ask for an encrypted key's password on the daemon's terminal.
  tls.set_password_callback([](std::size_t, asio::ssl::context::password_purpose) { return std::string(); });
  try {
    tls.use_certificate_chain(asio::buffer(address.certificate));
    tls.use_private_key(asio::buffer(address.key), asio::ssl::context::pem);
    if (SSL_CTX_check_private_key(tls.native_handle()) == 1) return tls;
  } catch (const boost::system::system_error&) {
    // Ignored: OpenSSL's codes tell less than the sentence below.
  }
  throw Error(
      "the portal's certificate and key must be PEM files that belong together, the key without a password");
}

Tcp::endpoint endpointOf(const WebAddress& address) {
  error_code error;
  const auto ip = asio::ip::make_address(address.ip, error);
  if (error) throw Error(fmt::format("\"{}\" is not an IP address; give one such as 127.0.0.1", address.ip));
  if (!ip.is_loopback() && !address.secure()) {
    throw Error(
        fmt::format("the portal listens on {} only with TLS, or sign-ins would cross the network in the "
                    "clear; give --tls-cert and "
                    "--tls-key, or keep to loopback and forward the port with ssh -L",
                    address.ip));
  }
  return {ip, address.port};
}

}  // namespace

void checkWebAddress(const WebAddress& address) {
  endpointOf(address);
  if (address.secure()) makeTls(address);
}

std::string signInLink(bool secure, const HostPort& site, const std::string& secret) {
  // A fragment reaches no server's or proxy's log.
  return fmt::format("{}://{}/#sign-in={}", secure ? "https" : "http", site.text(), secret);
}

struct WebServer::State {
  void accept() {
    acceptor.async_accept([this](error_code error, Tcp::socket socket) {
      if (error) {
        // Out of descriptors, most likely.
        pause.expires_after(std::chrono::milliseconds(100));
        return pause.async_wait([this](error_code) { accept(); });
      }
      accept();
      if (site.connections >= maxWebConnections) return;
      std::ignore = socket.set_option(Tcp::no_delay(true), error);
      std::make_shared<Connection>(site, std::move(socket), tls ? &*tls : nullptr)->start();
    });
  }

  void serve() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (!context.stopped()) {
      try {
        context.run();
      } catch (const std::exception&) {
        // Ignored: it concerned one connection, which its deadline closes.
      }
    }
  }

  // Connections end with `context`, and use these two until then.
  Site site;
  std::optional<asio::ssl::context> tls;
  asio::io_context context{1};
  Tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  std::uint16_t port = 0;
  std::thread thread;
};

WebServer::WebServer(const WebAddress& address, std::function<void(HttpRequest, WebReply)> handler)
    : state_(std::make_unique<State>()) {
  const auto endpoint = endpointOf(address);
  if (address.secure()) state_->tls.emplace(makeTls(address));
  try {
    state_->acceptor = Tcp::acceptor(state_->context, endpoint);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("the portal cannot listen on {} port {}: {}; choose another", address.ip,
                            address.port, error.code().message()));
  }
  state_->port = state_->acceptor.local_endpoint().port();
  state_->site = {std::move(handler), std::make_shared<Mailbox>(state_->context)};
  state_->accept();
  state_->thread = std::thread([state = state_.get()] { state->serve(); });
}

WebServer::~WebServer() {
  state_->site.mailbox->close();
  state_->context.stop();
  state_->thread.join();
}

std::uint16_t WebServer::port() const {
  return state_->port;
}

bool WebServer::certifies(const std::string& host) const {
  if (!state_->tls) return false;
  X509* certificate = SSL_CTX_get0_certificate(state_->tls->native_handle());
  return X509_check_host(certificate, host.data(), host.size(), 0, nullptr) == 1 ||
         X509_check_ip_asc(certificate, host.c_str(), 0) == 1;
}

std::string WebServer::certifiedName() const {
  if (!state_->tls) return "";
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(SSL_CTX_get0_certificate(state_->tls->native_handle()),
                                                   NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int at = 0; at < sk_GENERAL_NAME_num(names.get()); ++at) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), at), &type);
    if (type != GEN_DNS && type != GEN_IPADD) continue;
    const auto* bytes = static_cast<const ASN1_STRING*>(value);
    std::string name(bytes->data, bytes->data + bytes->length);
    if (type == GEN_DNS && !name.starts_with('*') && name != "localhost") return name;
    if (asio::ip::address_v4::bytes_type ip{}; type == GEN_IPADD && name.size() == ip.size()) {
      std::copy_n(bytes->data, ip.size(), ip.begin());
      if (const asio::ip::address_v4 address(ip); !address.is_loopback()) return address.to_string();
    }
  }
  return "";
}

}  // namespace gangway::portal
