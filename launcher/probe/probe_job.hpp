// Runs a probe as a job, and keeps its results in the pool.
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "launcher/client/client.hpp"
#include "launcher/probe/diagnosis.hpp"

namespace gangway::probe {

struct Probe {
  std::string job;
  // By switch, and then by name.
  std::vector<ProbedNode> nodes;
  std::size_t rounds = 0;
  // Whether any of the nodes share a machine's cores.
  bool pretend = false;
  // From before this probe.
  KeptResults kept;
  Diagnosis diagnosis;
};

// `names` are node lists; none means every node that is open. `job` gives the queue and the like. Blocks
// until the job has ended, and removes it on a signal. Throws Error.
Probe runProbe(const Client& client, const std::vector<std::string>& names, bool allPairs,
               const submit::JobSpec& job);

// Throws Error.
void keep(const Client& client, const Probe& probe);
KeptResults keptResults(const Client& client);

}  // namespace gangway::probe
