// gangway hold: keeps jobs in the queue without running them.
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {

int hold(CommandLine& line) {
  Change change{.action = "hold"};
  declareSelection(line, change.selection);
  line.option("--reason", "TEXT", change.reason, "recorded as HoldReason");
  line.note("A running job is ended, and starts from the beginning once it is released.");
  line.example("gangway hold 12 --reason 'wrong input'", "until \"gangway release 12\"");
  return runChange(line, change, "Held");
}

}  // namespace gangway::verbs
