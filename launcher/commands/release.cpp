// gangway release: lets held jobs run again.
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {

int release(CommandLine& line) {
  Change change{.action = "release"};
  declareSelection(line, change.selection);
  line.example("gangway release 12", "the held jobs of cluster 12");
  line.example("gangway release --constraint 'HoldReasonCode == 34'", "those held for using too much memory");
  return runChange(line, change, "Released");
}

}  // namespace gangway::verbs
