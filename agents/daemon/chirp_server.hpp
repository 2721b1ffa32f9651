// Takes running jobs' requests (condor_chirp, and a batch script's to the API) and passes them to the
// negotiator or the submit host. Only a job's owner may speak for it. A caller that cannot be answered now is
// hung up on, and asks again.
#pragma once

#include <map>
#include <optional>

#include "agents/chirp/request.hpp"
#include "agents/daemon/negotiator_link.hpp"
#include "agents/protocol/attempts.hpp"
#include "agents/sandbox/staging.hpp"
#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "core/transport/worker.hpp"

namespace gangway::agent {

class ChirpServer {
 public:
  // Listens at the site's jobSocket(). Throws Error.
  ChirpServer(Loop& loop, const Site& site, const Attempts& attempts, NegotiatorLink& negotiator,
              const Staging& staging);

  void receive(const wire::Answer& answer);
  void negotiatorLost();

 private:
  struct Caller {
    explicit Caller(Loop& loop) : silence(loop) {}

    uid_t uid = 0;
    bool callsApi = false;
    std::optional<Channel> channel;
    Timer silence;
    bool awaitsNegotiator = false;
  };

  void accept(Descriptor socket, bool callsApi);
  void awaitRequest(std::uint64_t id);
  void check(std::uint64_t id, chirp::Request request);
  void pass(std::uint64_t id, AttemptId attempt, chirp::Request request);
  void reply(std::uint64_t id, bool ok, const std::string& text);

  Loop& loop_;
  const Site& site_;
  const Staging& staging_;
  const Attempts& attempts_;
  NegotiatorLink& negotiator_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Caller> callers_;
  Worker directory_;
  Listener listener_;
  Listener apiListener_;
};

}  // namespace gangway::agent
