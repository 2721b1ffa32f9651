// Turns snapshots into frames with elfutils' libdw. It needs no debugging information: every x86-64 program
// has unwind tables. Files are opened once for all ranks. For one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "mpi/watch/snapshot.hpp"

namespace gangway::watch {

struct Frame {
  // Within the instruction that runs, or that made the call.
  std::uint64_t address = 0;
  std::uint64_t stackPointer = 0;
  // A hash of the registers that a callee must preserve.
  std::uint64_t registers = 0;
  // The file's name, without its directory.
  std::string module;
  // Demangled, and without parameters. Empty if the file has no symbol for it.
  std::string function;
  // From the start of the file.
  std::uint64_t offset = 0;
};

struct Stack {
  // Innermost first.
  std::vector<Frame> frames;
  bool complete = false;
};

// How a program's own file names MPI_Init.
enum class MpiLinkage : std::uint8_t { none, imported, builtIn };

class Unwinder {
 public:
  Unwinder();
  ~Unwinder();

  // Looking names up costs more than all the rest.
  Stack unwind(const Snapshot& snapshot, bool withNames = true);
  // The function that `caller` has called in another file. That function has no frame if it ended in a jump.
  std::string calleeOf(pid_t process, const Frame& caller);
  // "mesh.c:42", or nothing.
  std::string sourceOf(pid_t process, const Frame& frame);
  MpiLinkage linkageOf(const std::string& program);
  void forgetAllBut(const std::set<pid_t>& processes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::watch
