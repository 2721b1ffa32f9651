// Passes a gang's inputs on to its other nodes, from the InputCache and while they still arrive. Each peer is
// served on a thread of its own.
#pragma once

#include <list>
#include <thread>

#include "agents/transfer/input_cache.hpp"
#include "core/tls/tls_listener.hpp"
#include "core/transport/loop.hpp"

namespace gangway::transfer {

// Belongs to the loop's thread. The loop must not run again once this is destroyed.
class PeerInputs {
 public:
  PeerInputs(Loop& loop, InputCache& cache) : loop_(loop), cache_(cache) {}
  // Hangs up on the peers, which then ask elsewhere.
  ~PeerInputs();

  void accept(Accepted peer);

 private:
  struct Served {
    Descriptor socket;
    std::thread thread;
  };

  Loop& loop_;
  InputCache& cache_;
  std::list<Served> served_;
};

}  // namespace gangway::transfer
