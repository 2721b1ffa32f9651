#include "core/model/exit_words.hpp"

#include <fmt/core.h>

#include <cstring>

namespace gangway {

std::string wordsOfExit(const Exit& exit, bool deserted) {
  switch (exit.kind) {
    case Exit::Kind::signalled: {
      const char* name = ::sigabbrev_np(exit.code);
      const char* meaning = ::sigdescr_np(exit.code);
      return fmt::format(
          "was killed by signal {}{}", exit.code,
          name != nullptr && meaning != nullptr ? fmt::format(" (SIG{}: {})", name, meaning) : "");
    }
    case Exit::Kind::aborted:
      return fmt::format("called MPI_Abort with code {}", exit.code);
    case Exit::Kind::unfinalized:
      return "exited without calling MPI_Finalize";
    case Exit::Kind::nested:
      return "started a second MPI program inside the first, and its MPI_Init waits for all ranks; to run "
             "it by itself, write: gangway-serial PROGRAM";
    case Exit::Kind::exited:
      break;
  }
  if (exit.clean() && !deserted) return {};
  return fmt::format("exited with status {}{}", exit.code,
                     deserted ? " before MPI_Init, where the other ranks waited for it" : "");
}

int codeOfExit(const Exit& exit, bool deserted) {
  const int code = exit.code & 0xFF;
  return code == 0 && (deserted || !exit.clean()) ? 1 : code;
}

}  // namespace gangway
