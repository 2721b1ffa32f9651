#include "core/transport/http_connection.hpp"

#include <fmt/core.h>

#include <utility>

namespace gangway {

HttpConnection::HttpConnection(Loop& loop, Descriptor socket, Handlers handlers)
    : handlers_(std::move(handlers)),
      stream_(loop, std::move(socket),
              {[this](std::string_view bytes) { return read(bytes); },
               [onClose = handlers_.onClose](const std::string&) { onClose(); }}) {}

std::size_t HttpConnection::read(std::string_view bytes) {
  // Reading goes on during a request only to notice a hang-up; a pipelined request waits for its turn.
  if (answering_ || !keepAlive_) {
    stream_.pause();
    return 0;
  }
  if (!reader_) reader_.emplace();
  std::size_t taken = 0;
  try {
    taken = reader_->read(bytes);
    if (handlers_.onProgress) handlers_.onProgress(taken);
  } catch (const ApiError& bad) {
    reader_.reset();
    keepAlive_ = false;
    respond(HttpResponse::error(bad.code, bad.what()));
    return bytes.size();
  }
  if (reader_->done()) {
    keepAlive_ = reader_->keepsAlive();
    answering_ = true;
    continued_ = false;
    HttpRequest request = reader_->take();
    reader_.reset();
    headerOnly_ = request.method == "HEAD";
    handlers_.onRequest(std::move(request));
  } else if (reader_->awaitsContinue() && !std::exchange(continued_, true)) {
    stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  return taken;
}

void HttpConnection::respond(const HttpResponse& response) {
  HttpHeaders headers = response.headers;
  headers.emplace("content-type", "application/json");
  headers["content-length"] = std::to_string(response.body.size());
  if (!keepAlive_) headers["connection"] = "close";
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\n", response.status, response.status < 400 ? "OK" : "Error");
  for (const auto& [name, value] : headers) {
    text += name + ": " + value.substr(0, value.find_first_of("\r\n")) + "\r\n";
  }
  text += "\r\n";
  if (!std::exchange(headerOnly_, false)) text += response.body;
  stream_.write(text);
  stream_.whenSent([this, onClose = handlers_.onClose] {
    if (!keepAlive_) return onClose();
    answering_ = false;
    stream_.resume();
  });
}

}  // namespace gangway
