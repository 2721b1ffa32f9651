#include "mpi/watch/places.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <initializer_list>

#include "core/text/strings.hpp"

namespace gangway::watch {
namespace {

using inspection::Activity;

constexpr std::size_t mostOwnFrames = 24;

bool beginsWithAny(std::string_view text, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(beginnings,
                             [&](std::string_view beginning) { return text.starts_with(beginning); });
}

bool isOpenMpRuntime(std::string_view module) {
  return beginsWithAny(module, {"libgomp", "libomp", "libiomp"});
}

// Also those that an MPI library's own threads run in.
bool isRuntime(const Frame& frame) {
  return isOpenMpRuntime(frame.module) || frame.function == "_start" ||
         frame.function.starts_with("__libc_start") ||
         beginsWithAny(frame.module,
                       {"libc.so", "libm.so", "libmvec.so", "ld-linux", "[vdso", "libpthread", "libstdc++",
                        "libgcc_s", "libgfortran", "libopen-pal", "libopen-rte", "libpmix", "libevent",
                        "libucs", "libuct", "libucp", "libfabric", "mca_"});
}

// A library that is built into the program is known only by its functions' names.
bool isInMpi(const Frame& frame) {
  return isMpiLibrary(frame.module) ||
         (beginsWithAny(frame.function, {"MPI_", "PMPI_"}) && !mpiCallNamed(frame.function).empty());
}

Activity activityInMpi(std::string_view call) {
  if (beginsWithAny(call, {"MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status", "MPI_Win_test",
                           "MPI_Parrived"}))
    return Activity::pollingMpi;
  if (call.starts_with("MPI_File_")) return Activity::inputOutput;
  if (beginsWithAny(call, {"MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join", "MPI_Lookup_name"}))
    return Activity::sleeping;
  if (beginsWithAny(call, {"MPI_Wtime", "MPI_Pack", "MPI_Unpack", "MPI_Reduce_local"}))
    return Activity::computing;
  return Activity::waitingInMpi;
}

// The C library has several names for a function.
std::string libraryCallNamed(std::string name) {
  for (const std::string_view prefix : {"__libc_", "_IO_new_", "_IO_", "__GI_", "__"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  return name.ends_with("64") ? name.substr(0, name.size() - 2) : name;
}

bool movesData(std::string_view call) {
  return beginsWithAny(call, {"read", "write", "pread", "pwrite", "fsync", "fdatasync", "open", "close"});
}

// In a stripped file, the place of a call tells callers apart. That of a running function would only scatter.
std::string ownFrameNamed(const Frame& frame, bool running) {
  if (!frame.function.empty()) return frame.function;
  if (frame.module.empty()) return "(generated code)";
  return running ? frame.module : fmt::format("{}+{:#x}", frame.module, frame.offset + 1);
}

// Sets the activity and the first frame. `inner` is how many frames lie within the program's innermost.
void describeCall(inspection::Place& place, const Stack& stack, std::size_t inner, bool inMpi,
                  const std::function<std::string(const Frame&)>& calleeOf) {
  const std::vector<Frame>& frames = stack.frames;
  std::string call = inner < frames.size() && inner > 0 ? calleeOf(frames[inner]) : "";
  if (inMpi) call = mpiCallNamed(call);
  for (std::size_t at = inner; call.empty() && at > 0; --at)
    call = inMpi ? mpiCallNamed(frames[at - 1].function) : frames[at - 1].function;
  if (inMpi) {
    place.activity = activityInMpi(call);
  } else if (place.activity == Activity::computing && inner > 0 &&
             movesData(libraryCallNamed(frames.front().function))) {
    place.activity = Activity::inputOutput;
  }
  // What a running rank has called, such as memcpy or MPI_Wtime, is part of its computing.
  if (place.activity == Activity::computing || inner == 0) return;
  place.inCall = true;
  place.frames.push_back(call.empty() ? (inMpi ? "MPI" : frames.front().module) : libraryCallNamed(call));
}

}  // namespace

bool isMpiLibrary(std::string_view module) {
  return beginsWithAny(module, {"libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx"});
}

std::string mpiCallNamed(std::string_view function) {
  std::string name = lowerCase(function);
  if (name.starts_with("ompi_") && name.ends_with("_f")) name = name.substr(1, name.size() - 3);
  if (name.starts_with("pmpi_")) name.erase(0, 1);
  if (!name.starts_with("mpi_")) return "";
  while (name.ends_with('_')) name.pop_back();
  for (const std::string_view ending : {"_f08ts", "_f08", "_f"}) {
    if (name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  return name.size() > 4 ? "MPI_" + upperCase(name.substr(4, 1)) + name.substr(5) : "";
}

Activity activityInKernel(const ThreadState& state, bool readsInput) {
  if (state.state == 'R') return Activity::computing;
  if (state.state == 'T') return Activity::stopped;
  if (state.state == 'D') return Activity::inputOutput;
  if (state.state != 'S') return Activity::unknown;
  switch (state.call) {
    case SYS_read:
    case SYS_readv:
      return readsInput ? Activity::sleeping : Activity::inputOutput;
    case SYS_write:
    case SYS_writev:
      // Such as a pager that its user has not paged on.
      return state.arguments[0] <= 2 ? Activity::sleeping : Activity::inputOutput;
    case SYS_openat:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_fsync:
      return Activity::inputOutput;
    case SYS_futex:
      return state.arguments[3] == 0 ? Activity::blocked : Activity::sleeping;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
      return Activity::blocked;
    default:
      return Activity::sleeping;
  }
}

Position positionOf(const Stack& stack, const ThreadState& state, bool readsInput,
                    const std::function<std::string(const Frame&)>& calleeOf) {
  const std::vector<Frame>& frames = stack.frames;
  Position position;
  if (frames.empty()) return position;
  // The outermost, since MPI calls itself, and calls the program back.
  const auto entry = std::find_if(frames.rbegin(), frames.rend(), isInMpi);
  const bool inMpi = entry != frames.rend();
  // The outermost frame of a whole stack is the program's entry point, whatever its name.
  const auto last = frames.end() - (stack.complete ? 1 : 0);
  const auto own = std::find_if_not(inMpi ? std::min(entry.base(), last) : frames.begin(), last, isRuntime);
  const auto inner = own != last ? static_cast<std::size_t>(own - frames.begin()) : frames.size();
  if (own != last) position.own = *own;
  position.inOpenMp =
      std::any_of(frames.begin(), own, [](const Frame& f) { return isOpenMpRuntime(f.module); });

  inspection::Place& place = position.place;
  place.activity = activityInKernel(state, readsInput);
  describeCall(place, stack, inner, inMpi, calleeOf);
  if (state.state == 'T') place.activity = Activity::stopped;
  for (auto frame = own; frame != last && place.frames.size() < mostOwnFrames; ++frame) {
    if (isRuntime(*frame)) continue;
    std::string name = ownFrameNamed(*frame, frame == own && !place.inCall);
    if (place.frames.empty() || place.frames.back() != name) place.frames.push_back(std::move(name));
  }
  if (place.frames.empty()) place.frames.push_back(ownFrameNamed(frames.front(), true));
  if (!stack.complete) place.frames.emplace_back("…");
  return position;
}

}  // namespace gangway::watch
