// Takes 40 ms off MPI_Finalize. A PMIx client sends two small messages in a row without TCP_NODELAY, so the
// second waits for the acknowledgement of the first, which the kernel delays. libpmix has no hook for its
// sockets, and TCP_QUICKACK does not last, so it is set again whenever the kernel signals that data has come.
#pragma once

#include <vector>

#include "core/transport/loop.hpp"

namespace gangway::mpi {

class PromptAcks {
 public:
  explicit PromptAcks(Loop& loop);

  // From now on it is for the TCP connections that this process has now. Call it on the loop's thread.
  void adopt();

 private:
  std::vector<int> sockets_;
  Signals arrivals_;
};

}  // namespace gangway::mpi
