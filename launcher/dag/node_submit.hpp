// Queues one try of a node. Its submit file, or its sub-DAG, is read only now, since a script or an earlier
// node may have written it.
#pragma once

#include <string>
#include <vector>

#include "launcher/client/submission.hpp"
#include "launcher/dag/journal.hpp"

namespace gangway::dag {

// What all nodes of a run share. Nothing in it changes, so any thread may read it.
struct RunFacts {
  const Request& request;
  const Workflow& workflow;
  Client client;
  RunId id;
  // The DAG's own job.
  classad::Ad job;
  std::vector<std::string> environment;
};

// What the DAG tells the try.
struct Circumstances {
  Status status = Status::well;
  std::int64_t failed = 0;
};

// Blocks. A repeat, also by a later process, queues nothing. Throws Error if the node cannot be queued.
Submitted submitNode(const RunFacts& run, Step step, Circumstances now);

}  // namespace gangway::dag
