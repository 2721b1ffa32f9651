// What a running job asks of its node's agent, one frame each way. A job is not trusted, so these are plain
// fields.
#pragma once

#include <cstddef>
#include <string>

#include "mpi/link/fields.hpp"

namespace gangway::chirp {

inline constexpr std::size_t maxRequestBytes = std::size_t{16} << 10;

// Decoding throws Error.
struct Request {
  // As in GANGWAY_ATTEMPT.
  std::string attempt;
  // "get" and "set" an attribute, or "log" a line; or "put", "fetch", "stat" and "remove" a file of the
  // submit host.
  std::string verb;
  std::string name;
  std::string text;

  std::string encode() const { return mpi::fields(attempt, verb, name, text); }
  static Request decode(std::string_view bytes) {
    mpi::FieldReader reader(bytes);
    const auto next = [&reader] { return std::string(reader.text()); };
    return {next(), next(), next(), next()};
  }
};

struct Reply {
  bool ok = false;
  // The answer, or what is wrong.
  std::string text;

  std::string encode() const { return mpi::fields(ok, text); }
  static Reply decode(std::string_view bytes) {
    mpi::FieldReader reader(bytes);
    return {reader.number<bool>(), std::string(reader.text())};
  }
};

}  // namespace gangway::chirp
