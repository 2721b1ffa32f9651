// Which failures of an attempt may be its node's doing (docs/nodes.md).
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "negotiator/queue/dispatcher.hpp"

namespace gangway {

struct NodeFailure {
  // The numbers are stored: only append.
  enum class Kind : std::uint8_t {
    start,        // the program never began there, so it is safe to try it elsewhere
    environment,  // it ended as programs do that miss a command, an instruction or shared memory
    exit,         // any other failure
  };

  std::string node;
  Kind kind = Kind::exit;
  std::string reason;
};

// Nothing after a success, an interruption, or a failure that any node would have seen. `job` is as the
// attempt's end has found it.
std::optional<NodeFailure> nodeFailureOf(const Span& job, const AttemptEnd& end);

}  // namespace gangway
