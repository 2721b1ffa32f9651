// The first frame of a submit host's agent on a connection that it makes for a client. All later frames are
// the client's own (core/stream/request.hpp). The negotiator has found the user to be the owner or an admin.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/ids.hpp"
#include "core/stream/request.hpp"
#include "core/tls/tls_channel.hpp"

namespace gangway::relay {

// A stream's windows keep far less than this under way. An end that ignores them loses its connection.
inline constexpr std::size_t maxUnsentBytes = 2 * stream::maxFrameBytes;
inline constexpr ChannelLimits relayLimits{stream::maxFrameBytes, maxUnsentBytes};

struct Introduction {
  AttemptId attempt;
  std::string user;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & user;
  }
};

// The called end of such a connection. It may be destroyed inside its handlers.
class RelayedClient {
 public:
  // `onFrame` gets the client's frames, and an exception from it closes the connection.
  RelayedClient(Loop& loop, Accepted caller, std::function<void(std::string_view frame)> onFrame,
                std::function<void()> onClose);

  // From the client's first frame on.
  const Introduction& introduction() const { return *introduction_; }
  void send(std::string_view frame) { channel_.send(frame); }

 private:
  std::optional<Introduction> introduction_;
  TlsChannel channel_;
};

}  // namespace gangway::relay
