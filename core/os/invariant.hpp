// A broken invariant is a bug in Gangway. It ends the process at once, so that nothing which follows from it
// is stored or sent, and a restart begins from the last state that was sound.
//
// Never use these on what a user or a peer has sent: that gets an Error, before anything is changed.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace gangway {

// Writes `what` to the process's log and to standard error, and aborts.
[[noreturn]] void invariantBroken(std::string_view what, const char* file = __builtin_FILE(),
                                  int line = __builtin_LINE());

// `what` says what must hold.
inline void ensure(bool holds, std::string_view what, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
  if (!holds) invariantBroken(what, file, line);
}

// For work that changes state and has no way to fail. An exception would leave that state half changed.
template <class Work>
decltype(auto) mustNotThrow(const Work& work, const char* file = __builtin_FILE(),
                            int line = __builtin_LINE()) {
  try {
    return work();
  } catch (const std::exception& failure) {
    invariantBroken(std::string("no exception interrupts a change: ") + failure.what(), file, line);
  }
}

// For a simulation, which reports its seed: `handler` gets the message and throws, instead of the abort. Null
// restores that.
void handleBrokenInvariants(void (*handler)(const std::string& message));

}  // namespace gangway
