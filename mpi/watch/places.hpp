// Reduces a thread's stack to the program's own frames and the call that it is in. What MPI or the C library
// does inside that call differs from moment to moment, and would split ranks that are at the same place.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/inspection/views.hpp"
#include "mpi/watch/unwinder.hpp"

namespace gangway::watch {

struct Position {
  inspection::Place place;
  // The program's innermost frame. A library's own thread has none.
  std::optional<Frame> own;
  // Whether the thread is in an OpenMP runtime, as at a barrier.
  bool inOpenMp = false;
};

// `calleeOf` is as in Unwinder. `readsInput` says whether a read is of a terminal, a socket or standard
// input.
Position positionOf(const Stack& stack, const ThreadState& state, bool readsInput,
                    const std::function<std::string(const Frame&)>& calleeOf);

// What a thread that is not running does, by its system call alone.
inspection::Activity activityInKernel(const ThreadState& state, bool readsInput);

// "MPI_Barrier" for PMPI_Barrier, mpi_barrier_, ompi_barrier_f and the like; empty for any other function.
std::string mpiCallNamed(std::string_view function);

bool isMpiLibrary(std::string_view module);

}  // namespace gangway::watch
