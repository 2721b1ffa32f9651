// The caller's terminal, while a program elsewhere has one of its own.
#pragma once

#include "core/stream/request.hpp"

namespace gangway {

// Of the first standard stream that is a terminal; 24 by 80 if none is.
stream::WindowSize windowSize();

// While it lives, every key that is typed at standard input is passed on as it is, Ctrl-C and Ctrl-Z too, and
// nothing is echoed. It does nothing if standard input is no terminal. There may be one at a time.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  ~RawTerminal() { restore(); }

  // For a way out that runs no destructors. From any thread.
  static void restore();
};

}  // namespace gangway
