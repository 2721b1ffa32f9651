#include "core/wire/messages.hpp"

#include "core/wire/archive.hpp"

namespace gangway::wire {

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
