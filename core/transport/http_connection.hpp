// The server's side of one HTTP connection: a request, then its response, in turn.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/transport/http_reader.hpp"
#include "core/transport/stream.hpp"

namespace gangway {

class HttpConnection {
 public:
  struct Handlers {
    // Answer with respond(), now or later. A request that cannot be read is answered without this.
    std::function<void(HttpRequest)> onRequest;
    // Called once, also while a request is unanswered. The connection may be destroyed here.
    std::function<void()> onClose;
    // May be empty. Told of each piece of a request as it is read; it may throw ApiError to refuse it.
    std::function<void(std::size_t bytes)> onProgress;
  };

  HttpConnection(Loop& loop, Descriptor socket, Handlers handlers);

  void respond(const HttpResponse& response);

 private:
  std::size_t read(std::string_view bytes);

  Handlers handlers_;
  std::optional<HttpReader<HttpRequest>> reader_;
  bool continued_ = false;
  bool answering_ = false;
  bool headerOnly_ = false;
  bool keepAlive_ = true;
  Stream stream_;
};

}  // namespace gangway
