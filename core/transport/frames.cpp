#include "core/transport/frames.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "core/text/error.hpp"

namespace gangway {
namespace {

constexpr std::size_t lengthBytes = 4;

}  // namespace

std::string frame(std::string_view payload) {
  std::string bytes;
  bytes.reserve(lengthBytes + payload.size());
  for (std::size_t i = 0; i < lengthBytes; ++i) bytes += static_cast<char>(payload.size() >> (8 * i));
  bytes += payload;
  return bytes;
}

std::optional<std::string_view> takeFrame(std::string_view& bytes, std::size_t limit) {
  if (bytes.size() < lengthBytes) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t i = 0; i < lengthBytes; ++i) {
    length |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  if (length > limit) throw Error(fmt::format("a frame of {} bytes is over the limit of {}", length, limit));
  if (bytes.size() - lengthBytes < length) return std::nullopt;
  const std::string_view payload = bytes.substr(lengthBytes, length);
  bytes.remove_prefix(lengthBytes + length);
  return payload;
}

// An idle connection keeps no buffer.
void FrameReader::dropTaken() {
  bytes_.erase(0, std::exchange(taken_, 0));
  if (bytes_.empty()) bytes_.shrink_to_fit();
}

void FrameReader::add(std::string_view bytes) {
  dropTaken();
  bytes_ += bytes;
}

bool FrameReader::addFrom(int fd) {
  std::array<char, 65536> buffer;
  const auto count = ::read(fd, buffer.data(), buffer.size());
  if (count > 0) add({buffer.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

std::optional<std::string_view> FrameReader::next(std::size_t limit) {
  std::string_view rest = std::string_view(bytes_).substr(taken_);
  const auto payload = takeFrame(rest, limit);
  taken_ = bytes_.size() - rest.size();
  if (!payload) dropTaken();
  return payload;
}

std::optional<std::string_view> FrameReader::await(int fd, std::size_t limit) {
  auto payload = next(limit);
  while (!payload && addFrom(fd)) payload = next(limit);
  return payload;
}

}  // namespace gangway
