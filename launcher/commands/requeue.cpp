// gangway requeue: stops running jobs, and lets them wait again.
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {

int requeue(CommandLine& line) {
  Change change{.action = "requeue"};
  declareSelection(line, change.selection);
  line.option("--reason", "TEXT", change.reason, "recorded as VacateReason");
  line.note("The job is stopped at once, and starts again from its checkpoint, or else from the beginning.");
  line.example("gangway requeue $GANGWAY_JOB", "from inside a job that has saved its state");
  return runChange(line, change, "Requeued");
}

}  // namespace gangway::verbs
