// Reads one HTTP/1.1 message as its bytes arrive, within the limits of core/transport/http.hpp.
#pragma once

#include <memory>
#include <string_view>

#include "core/transport/http.hpp"

namespace gangway {

// `Message` is HttpRequest or HttpResponse.
template <class Message>
class HttpReader {
 public:
  HttpReader();
  ~HttpReader();

  // Returns how many bytes it took; offer the rest again with what follows. Throws ApiError.
  std::size_t read(std::string_view bytes);

  // Whether the header is read, and asks for "100 Continue".
  bool awaitsContinue() const;
  bool done() const;
  // Once done.
  bool keepsAlive() const;
  Message take();

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace gangway
