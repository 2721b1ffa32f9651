// Takes 40 ms off MPI_Finalize. A PMIx client sends two small messages in a row without TCP_NODELAY, so the
// second waits for the acknowledgement of the first, which the kernel delays. libpmix has no hook for its
// sockets, and TCP_QUICKACK does not last, so it is set again whenever the kernel signals that data has come.
#pragma once

#include <vector>

#include "core/transport/loop.hpp"

namespace gangway::mpi {

class PromptAcks {
 public:
  // For the TCP connections that this process has now, all of which are libpmix's. Make it on the loop's
  // thread.
  explicit PromptAcks(Loop& loop);

 private:
  std::vector<int> sockets_;
  Signals arrivals_;
};

}  // namespace gangway::mpi
