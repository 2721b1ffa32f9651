// The submit host's side of file transfer. Each session of a node runs on its connection's thread, within
// that node's TransferGrant and with the rights of the job's owner. It may be killed at any moment.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/process/owner_rules.hpp"
#include "core/tls/tls_listener.hpp"
#include "core/transport/loop.hpp"
#include "core/wire/messages.hpp"

namespace gangway::transfer {

// Everything here belongs to the loop's thread. The loop must not run again once this is destroyed.
class Server {
 public:
  struct Setting {
    // The agent's own.
    std::string directory;
    OwnerRules owners;
    // Passes a question to the negotiator, or drops it.
    std::function<void(const wire::ToNegotiator&)> ask;
    // Takes the calls of other submit hosts, which come to the same port. May be empty.
    std::function<void(Accepted)> onSubmitHost;
  };

  // Throws Error.
  Server(Loop& loop, Descriptor listening, const Credentials& credentials, const Setting& setting);
  // Cuts the sessions that are under way; their nodes repeat them.
  ~Server();

  // How many sessions may move whole files at once; the others wait their turn. It starts as 1.
  void setConcurrency(std::int64_t sessions);
  void receive(wire::PlacementAnswer answer);
  void receive(wire::QueueAnswer answer);

  // The sessions that are moving files now, as JSON (docs/api.md). Never waits for a disk.
  std::string report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::transfer
