// The pipes and terminals that a job's processes get as their standard streams. All descriptors are
// close-on-exec, and block.
#pragma once

#include "core/os/descriptor.hpp"
#include "core/stream/endpoint.hpp"

namespace gangway::mpi {

struct Conduit {
  Descriptor reading;
  Descriptor writing;
};

// Both are empty, with errno set, on failure.
Conduit openPipe();
// It changes no byte. libc, Python and Fortran's runtime write each line to a terminal at once, but keep what
// is for a pipe until they have some KiB, which a crash then loses.
Conduit openRawTerminal();

// Throws Error.
Descriptor copyOfDescriptor(int descriptor);

// A terminal for a person, whose keys come on a stream.
class Terminal {
 public:
  // It becomes the sink of the input lane of `keys`, and must outlast that sink. Throws Error.
  Terminal(Loop& loop, stream::WindowSize size, stream::Endpoint& keys);

  // The processes' end. It stays open for as long as this lives.
  int device() const { return device_.get(); }
  // Gives what they print. Throws Error.
  Descriptor screen() const { return copyOfDescriptor(master_.get()); }
  void resize(stream::WindowSize size) const;
  // The processes have ended, so the end of the input is no longer repeated to them.
  void stopTyping() { endOfInput_.cancel(); }

 private:
  void typeEndOfInput();

  Descriptor master_;
  Descriptor device_;
  Timer endOfInput_;
};

}  // namespace gangway::mpi
