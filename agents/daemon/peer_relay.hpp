// Carries messages between the spawn layers of a gang, from agent to agent. It connects on demand and drops
// what it cannot pass on: a spawn layer repeats each message until it is acknowledged, which is what lets a
// fence survive the restart of any agent on its way. A message counts only if it comes from the node that the
// gang's order names.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "agents/daemon/routed_message.hpp"
#include "core/tls/tls_channel.hpp"
#include "core/wire/messages.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {

class PeerRelay {
 public:
  struct Handlers {
    // Null unless the attempt is a gang whose spawn layer runs here.
    std::function<const wire::Gang*(AttemptId)> gangOf;
    // Passes a PeerMessage or a Gone to that spawn layer.
    std::function<void(AttemptId, const mpi::SpawnOrder&)> deliver;
    // Takes a roster, or a request for one, whichever node it is from.
    std::function<void(const std::string& speaker, RoutedMessage)> onRoster;
    // Takes the calls of submit hosts, which come to the same port.
    std::function<void(Accepted)> onSubmitHost;
    // And those of nodes that want a gang's inputs.
    std::function<void(Accepted)> onInputs;
  };

  PeerRelay(Loop& loop, Descriptor listening, const Credentials& credentials, Handlers handlers);

  void send(const wire::Peer& to, const RoutedMessage& message);

 private:
  struct Route {
    std::optional<TlsChannel> channel;
    // Since the last sweep.
    bool used = true;
  };

  void accept(Accepted caller);
  // False if the gang does not run here. Throws Error if `speaker` is not its node `index`.
  bool vouchFor(AttemptId attempt, mpi::NodeIndex index, const std::string& speaker) const;
  void closeIdleRoutes();

  Loop& loop_;
  Credentials credentials_;
  Handlers handlers_;
  // By name and address.
  std::map<std::pair<std::string, std::string>, Route> outgoing_;
  // One for each node.
  std::map<std::string, TlsChannel> incoming_;
  std::string lastProblem_;
  Timer sweep_;
  TlsListener listener_;
};

}  // namespace gangway::agent
