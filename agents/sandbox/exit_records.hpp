// A small file for each attempt whose outputs are still in its sandbox, which says how it ended. While it is
// there, the sandbox outlasts the agent, the keeper and a reboot, and its outputs can be delivered without
// running the job again. All of this blocks, and throws Error.
#pragma once

#include <string>
#include <vector>

#include "core/model/progress.hpp"

namespace gangway::agent {

class ExitRecords {
 public:
  explicit ExitRecords(const std::string& agentDirectory) : directory_(agentDirectory + "/undelivered") {}

  // A record counts until the machine's next boot, since a power cut may damage files that were never synced.
  void write(const Progress& end) const;
  // Syncs `sandbox`, after which the record counts until undeliveredLife has passed.
  void makeDurable(AttemptId attempt, const std::string& sandbox) const;
  bool has(AttemptId attempt) const;
  void remove(AttemptId attempt) const;

  struct Record {
    Progress end;
    // False once it is too old, or if the sandbox may be damaged.
    bool valid = false;
  };
  std::vector<Record> all() const;

 private:
  std::string pathOf(AttemptId attempt) const { return directory_ + "/" + attempt.text(); }

  std::string directory_;
};

}  // namespace gangway::agent
