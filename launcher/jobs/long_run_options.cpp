#include "launcher/jobs/long_run_options.hpp"

#include <fmt/core.h>

#include "core/model/long_run_terms.hpp"
#include "core/model/mail_terms.hpp"
#include "core/model/stop_terms.hpp"

namespace gangway {

LongRunOptions::LongRunOptions(CommandLine& line, Job job) {
  line.option("--warn", "SIGNAL[@TIME]", warning_,
              "send this signal before the time limit or an eviction, such as USR1@5m (default: 1m before)");
  if (job == Job::queued) {
    line.flag("--warn-steps", given_.warnSteps, "warn the ranks of the script's steps, and not the script");
    line.option("--on-time-limit", "WHAT", given_.onTimeLimit, "hold the job, requeue it, or end it");
    line.option("--checkpoint-exit-code", "CODE", given_.checkpointExitCode,
                "this status means that it has saved its state, and is to be started again", 1, 255);
    line.flag("--no-requeue", noRequeue_, "end the job if it is evicted or loses a node");
  }
  line.option("--mail", "EVENTS", given_.mailEvents, "send mail at these: begin, end, failure");
  line.option("--mail-to", "ADDRESSES", given_.mailTo, "and to these (default: you, on this host)");
}

void LongRunOptions::applyTo(submit::LongRunSpec& spec) const {
  if (warning_) {
    const std::size_t at = warning_->find('@');
    spec.warningSignal = warning_->substr(0, at);
    if (!signalIn(classad::Value(*spec.warningSignal)))
      throw UsageError(
          fmt::format("--warn: \"{}\" is not a signal; write USR1@5m, say", *spec.warningSignal));
    try {
      spec.warningTime =
          at == std::string::npos ? defaultWarningTime : parseDuration(warning_->substr(at + 1));
    } catch (const Error& failure) {
      throw UsageError(fmt::format("--warn: {}", failure.what()));
    }
    spec.warnSteps = false;
  }
  if (given_.onTimeLimit && !parseAtTimeLimit(*given_.onTimeLimit))
    throw UsageError(
        fmt::format("--on-time-limit: write hold, requeue or end, not \"{}\"", *given_.onTimeLimit));
  if (given_.mailEvents && !parseMailEvents(*given_.mailEvents))
    throw UsageError(fmt::format("--mail: write some of begin,end,failure, not \"{}\"", *given_.mailEvents));
  if (given_.mailTo && !parseRecipients(*given_.mailTo)) {
    throw UsageError(fmt::format("--mail-to: write at most {} addresses such as ana@example.org, not \"{}\"",
                                 maxMailRecipients, *given_.mailTo));
  }
  if (given_.warnSteps) spec.warnSteps = true;
  if (given_.onTimeLimit) spec.onTimeLimit = given_.onTimeLimit;
  if (given_.checkpointExitCode) spec.checkpointExitCode = given_.checkpointExitCode;
  if (noRequeue_) spec.rerunnable = false;
  if (given_.mailEvents) spec.mailEvents = given_.mailEvents;
  if (given_.mailTo) spec.mailTo = given_.mailTo;
  if (given_.mailTo && !spec.mailEvents) spec.mailEvents = "end,failure";
  if (given_.warnSteps && !spec.warningSignal)
    throw UsageError("--warn-steps needs a signal; add --warn USR1");
}

}  // namespace gangway
