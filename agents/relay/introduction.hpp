// The first frame of a submit host's agent on a connection that it makes for a client. All later frames are
// the client's own (core/stream/request.hpp). The negotiator has found the user to be the owner or an admin.
#pragma once

#include <cstddef>
#include <string>

#include "core/model/ids.hpp"
#include "core/stream/request.hpp"

namespace gangway::relay {

// A stream's windows keep far less than this under way. An end that ignores them loses its connection.
inline constexpr std::size_t maxUnsentBytes = 2 * stream::maxFrameBytes;

struct Introduction {
  AttemptId attempt;
  std::string user;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & user;
  }
};

}  // namespace gangway::relay
