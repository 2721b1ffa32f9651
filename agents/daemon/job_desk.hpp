// Takes running jobs' requests (condor_chirp) and passes them to the negotiator. A caller that cannot be
// answered now is hung up on, and asks again.
#pragma once

#include <map>

#include "agents/daemon/negotiator_link.hpp"
#include "agents/protocol/attempts.hpp"
#include "core/transport/socket.hpp"

namespace gangway::agent {

class JobDesk {
 public:
  // Listens at `path`. Throws Error.
  JobDesk(Loop& loop, const std::string& path, const Attempts& attempts, NegotiatorLink& negotiator);

  void receive(const wire::Answer& answer);
  void negotiatorLost() { callers_.clear(); }

 private:
  void accept(Descriptor socket);
  void pass(std::uint64_t id, std::string_view frame);

  Loop& loop_;
  const Attempts& attempts_;
  NegotiatorLink& negotiator_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Channel> callers_;
  Listener listener_;
};

}  // namespace gangway::agent
