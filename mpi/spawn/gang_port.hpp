// A TCP port on this host for a gang's own use, such as PyTorch's rendezvous.
#pragma once

#include <cstdint>

#include "core/os/descriptor.hpp"

namespace gangway::mpi {

// Nothing is bound to the port, or the gang could not bind it. It stays free all the same: it lies below
// those that Linux gives to outgoing connections, and no other gang on the host gets it while this object
// lives.
class GangPort {
 public:
  // Throws Error.
  GangPort();

  std::uint16_t number() const { return number_; }

 private:
  std::uint16_t number_ = 0;
  Descriptor claim_;
};

}  // namespace gangway::mpi
