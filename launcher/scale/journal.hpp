// What lets an interrupted study go on: a folder, named after everything that defines the study, with the
// runs so far and their output. It lies in the current directory, which nodes can write to as they do for any
// job.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/os/descriptor.hpp"
#include "launcher/scale/study.hpp"

namespace gangway::scale {

class Journal {
 public:
  // Studies with the same `identity` are the same study. One that ran to its end, or any if `fresh`, starts
  // over. Throws Error, also if another process is running it.
  Journal(const std::string& directory, std::string_view identity, bool fresh);

  const std::vector<Run>& runs() const { return runs_; }
  // The job that was submitted for the next run, if there is one.
  const std::string& pendingJob() const { return pendingJob_; }
  // Where the next run's "out" or "err" goes.
  std::string outputPath(std::string_view stream) const;

  // Each is on disk when it returns. An empty `job` is none.
  void setPending(std::string job);
  void add(Run run);
  // Removes the folder, unless it holds the output of a failed run.
  void finish();

 private:
  void load(bool fresh);
  void save(bool finished) const;

  std::string folder_;
  Descriptor lock_;
  std::vector<Run> runs_;
  std::string pendingJob_;
};

nlohmann::json toJson(const Run& run);

}  // namespace gangway::scale
