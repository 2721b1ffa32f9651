// OpenSSL's handles and errors, in this project's terms. For core/tls alone.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

namespace gangway::openssl {

// Empties this thread's queue of errors, and gives the words of the first.
std::string takeError();
// Throws Error, with `action` and takeError().
void check(bool succeeded, std::string_view action);

// Throws Error if there is no handle.
template <class Handle, class Result>
std::shared_ptr<Handle> own(Handle* handle, Result (*free)(Handle*), std::string_view action) {
  check(handle != nullptr, action);
  return {handle, free};
}

// `bytes` must outlive it.
std::shared_ptr<BIO> reading(std::string_view bytes);

template <class Write>
std::string written(Write write) {
  const auto memory = own(BIO_new(BIO_s_mem()), BIO_free, "cannot make a buffer");
  check(write(memory.get()) == 1, "cannot encode a key or a certificate");
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

inline const unsigned char* bytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace gangway::openssl
