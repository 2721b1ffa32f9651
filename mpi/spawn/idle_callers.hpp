// Keeps a connection that says nothing from stalling the PMIx server. libpmix reads each caller's greeting on
// its only thread, in blocking mode and without a timeout, and any local process can call its port.
//
// So the kernel is told to hold a connection back until data comes. One that then sends only part of a
// greeting stays in blocking mode with nothing to read, which is how it is found and shut down.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "core/transport/loop.hpp"

namespace gangway::mpi {

class IdleCallers {
 public:
  // `port` is libpmix's. Make it on the loop's thread.
  IdleCallers(Loop& loop, std::uint16_t port);

 private:
  void checkSoon();
  void check();

  std::uint16_t port_;
  // For each socket's inode, at how many checks in a row it was stuck.
  std::map<ino_t, int> strikes_;
  bool due_ = false;
  Timer timer_;
  Signals calls_;
};

}  // namespace gangway::mpi
