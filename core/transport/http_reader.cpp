#include "core/transport/http_reader.hpp"

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>
#include <stdexcept>

#include "core/text/strings.hpp"

namespace gangway {

namespace http = boost::beast::http;

template <class Message>
constexpr bool isRequest = std::is_same_v<Message, HttpRequest>;

// Beast's own reserves whatever length a header claims.
struct GrowingBody : http::string_body {
  struct reader : http::string_body::reader {
    using http::string_body::reader::reader;
    static void init(const boost::optional<std::uint64_t>& /*length*/, boost::system::error_code& failure) {
      failure = {};
    }
  };
};

template <class Message>
struct HttpReader<Message>::Parser : http::parser<isRequest<Message>, GrowingBody> {};

template <class Message>
HttpReader<Message>::HttpReader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(maxRequestHeaderBytes);
  parser_->body_limit(isRequest<Message> ? maxRequestBodyBytes : std::numeric_limits<std::uint32_t>::max());
}

template <class Message>
HttpReader<Message>::~HttpReader() = default;

template <class Message>
std::size_t HttpReader<Message>::read(std::string_view bytes) {
  boost::system::error_code failure;
  std::size_t taken = 0;
  try {
    taken = parser_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), failure);
  } catch (const std::length_error&) {
    throw ApiError(ErrorCode::headerTooLarge,
                   "a field of the request's header is over the limit of 64 KiB; shorten it");
  }
  if (failure == http::error::body_limit) {
    throw ApiError(ErrorCode::tooLarge,
                   fmt::format("the request's body is over the limit of {} MiB; split the work",
                               maxRequestBodyBytes >> 20));
  }
  // Beast sets no limit of its own on a chunk's header or on trailers.
  if (failure == http::error::header_limit ||
      (failure == http::error::need_more && bytes.size() - taken > maxRequestHeaderBytes)) {
    throw ApiError(ErrorCode::headerTooLarge,
                   fmt::format("the request's header is over the limit of {} KiB; name fewer things",
                               maxRequestHeaderBytes >> 10));
  }
  if (failure && failure != http::error::need_more) {
    throw ApiError(ErrorCode::invalidRequest, "the message is not HTTP/1.1: " + failure.message());
  }
  return taken;
}

template <class Message>
bool HttpReader<Message>::awaitsContinue() const {
  return parser_->is_header_done() &&
         boost::beast::iequals(parser_->get()[http::field::expect], "100-continue");
}

template <class Message>
bool HttpReader<Message>::done() const {
  return parser_->is_done();
}

template <class Message>
bool HttpReader<Message>::keepsAlive() const {
  return parser_->keep_alive();
}

template <class Message>
Message HttpReader<Message>::take() {
  auto& parsed = parser_->get();
  Message message;
  if constexpr (isRequest<Message>) {
    message.method = std::string(parsed.method_string());
    message.target = std::string(parsed.target());
  } else {
    message.status = static_cast<int>(parsed.result_int());
  }
  for (const auto& field : parsed) {
    message.headers[lowerCase(std::string(field.name_string()))] = std::string(field.value());
  }
  message.body = std::move(parsed.body());
  return message;
}

template class HttpReader<HttpRequest>;
template class HttpReader<HttpResponse>;

}  // namespace gangway
