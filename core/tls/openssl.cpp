#include "core/tls/openssl.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

#include "core/text/error.hpp"

namespace gangway::openssl {
namespace {

// Threads may still be inside OpenSSL when the process exits.
[[maybe_unused]] const int staysUntilExit = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

}  // namespace

std::string takeError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

void check(bool succeeded, std::string_view action) {
  if (!succeeded) throw Error(fmt::format("{}: {}", action, takeError()));
}

std::shared_ptr<BIO> reading(std::string_view bytes) {
  return own(BIO_new_mem_buf(bytes.empty() ? "" : bytes.data(), static_cast<int>(bytes.size())), BIO_free,
             "cannot make a buffer");
}

}  // namespace gangway::openssl
