// Any bytes are refused, or are frames whose messages survive being sent again. No length that they claim
// makes the decoder ask for much more memory than they take themselves.
#include "agents/transfer/link.hpp"
#include "core/transport/channel.hpp"
#include "core/wire/archive.hpp"
#include "core/wire/joining.hpp"
#include "tests/fuzz/allocations.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace gangway;

template <class Message>
void check(std::string_view payload) {
  std::string again;
  try {
    again = wire::pack(wire::unpack<Message>(payload));
  } catch (const Error&) {
    return;
  }
  require(wire::pack(wire::unpack<Message>(again)) == again, "a message survives being sent again");
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  largestAllocation = 0;
  std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (std::string_view payload;;) {
    try {
      const auto taken = takeFrame(bytes);
      if (!taken) break;
      payload = *taken;
    } catch (const Error&) {
      break;
    }
    check<wire::ToNegotiator>(payload);
    check<wire::ToAgent>(payload);
    check<wire::JoinRequest>(payload);
    check<wire::JoinAnswer>(payload);
    check<transfer::Message>(payload);
  }
  // An empty string takes one byte in a frame and 32 in a vector, which doubles as it grows.
  require(largestAllocation <= 4096 + 64 * size, "memory follows the bytes that have arrived");
  return 0;
}
