#include "core/steps/frames.hpp"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "core/stream/lanes.hpp"
#include "core/text/error.hpp"
#include "core/transport/frames.hpp"
#include "core/wire/archive.hpp"

namespace gangway::steps {

std::size_t windowOnNodes(std::size_t nodes) {
  constexpr std::size_t inAll = std::size_t{16} << 20;
  constexpr std::size_t least = std::size_t{16} << 10;
  return std::clamp(inAll / std::max<std::size_t>(nodes, 1), least, stream::windowBytes);
}

// Four bytes with twice the rank, and 1 more for standard error, come before what it has printed.
std::string RankOutput::framed() const {
  const std::uint32_t head = htole32((rank << 1) | (error ? 1U : 0U));
  return frame(std::string(reinterpret_cast<const char*>(&head), sizeof head).append(bytes));
}

RankOutput RankOutput::decode(std::string_view payload) {
  std::uint32_t head = 0;
  if (payload.size() < sizeof head) throw Error("a rank's output is cut short");
  std::memcpy(&head, payload.data(), sizeof head);
  head = le32toh(head);
  return {head >> 1, (head & 1U) != 0, payload.substr(sizeof head)};
}

std::string encodeFromCaller(const FromCaller& frame) {
  return wire::pack(frame);
}

std::string encodeToCaller(const ToCaller& frame) {
  return wire::pack(frame);
}

FromCaller decodeFromCaller(std::string_view bytes) {
  return wire::unpack<FromCaller>(bytes);
}

ToCaller decodeToCaller(std::string_view bytes) {
  return wire::unpack<ToCaller>(bytes);
}

}  // namespace gangway::steps
