#include "core/wire/messages.hpp"

#include <algorithm>

#include "core/text/error.hpp"
#include "core/wire/archive.hpp"

namespace gangway::wire {

const Part& Start::partOf(const Slot& slot) const {
  const auto part = std::ranges::find(parts, slot.part, &Part::number);
  if (part == parts.end()) throw Error("the order to start lacks a slot's part");
  return *part;
}

std::string encode(const ToNegotiator& message) {
  return pack(message);
}

std::string encode(const ToAgent& message) {
  return pack(message);
}

ToNegotiator decodeToNegotiator(std::string_view payload) {
  return unpack<ToNegotiator>(payload);
}

ToAgent decodeToAgent(std::string_view payload) {
  return unpack<ToAgent>(payload);
}

}  // namespace gangway::wire
