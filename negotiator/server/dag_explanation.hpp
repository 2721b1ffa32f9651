// What "gangway why" says of a DAG that is in the queue.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/queue.hpp"

namespace gangway {

struct DagExplanation {
  // Follows "Job 12.0 ".
  std::string summary;
  std::vector<std::string> notes;
  // The first job of a node that waits, which the caller may go on to explain.
  std::optional<Span> waiting;
};

DagExplanation explainDag(const Queue& queue, const Span& dag);

}  // namespace gangway
