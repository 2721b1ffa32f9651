// How messages are framed on every connection between Gangway's programs: a 4-byte little-endian length, then
// the payload. Memory grows with the bytes that have arrived, never with the length that a peer claims.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gangway {

inline constexpr std::size_t maxFrameBytes = std::size_t{128} << 20;

std::string frame(std::string_view payload);

// The payload of the first frame in `bytes`, which is advanced past it; nothing if it is not whole yet.
// Throws Error on a length over `limit`.
std::optional<std::string_view> takeFrame(std::string_view& bytes, std::size_t limit = maxFrameBytes);

// Gathers a connection's bytes, and cuts them into frames. A payload is valid until the next call.
class FrameReader {
 public:
  void add(std::string_view bytes);
  // Adds what one read() of `fd` gives. False at the end of the input, or on a failure.
  bool addFrom(int fd);

  // As takeFrame().
  std::optional<std::string_view> next(std::size_t limit = maxFrameBytes);
  // Reads the blocking `fd` until a frame is whole. Nothing if the input ends first.
  std::optional<std::string_view> await(int fd, std::size_t limit = maxFrameBytes);

 private:
  void dropTaken();

  std::string bytes_;
  std::size_t taken_ = 0;
};

}  // namespace gangway
