// The program that a study measures, from a submit file or a command line, as a gang on any number of nodes.
// In both, $(Nodes) is that number and $(Slots) the number of slots.
#pragma once

#include "launcher/jobs/command_job.hpp"
#include "launcher/scale/runner.hpp"

namespace gangway::scale {

struct Subject {
  std::string title;
  std::int64_t slotsPerNode = 1;
  // The job on one node, to choose nodes by.
  classad::Ad sample;
  // Changes with the job's description, and when its executable is rebuilt.
  std::string identity;
  SubmitRun submit;
};

// The file's own universe and machine_count are set aside. `slotsPerNode` defaults to the file's, or 1.
// `client` must outlive the result. Both throw Error.
Subject subjectOfFile(const Client& client, const std::string& path,
                      const std::vector<std::string>& overrides, std::optional<std::int64_t> slotsPerNode);
Subject subjectOfCommand(const Client& client, const submit::JobSpec& job, std::int64_t slotsPerNode);

}  // namespace gangway::scale
