// Checkpoints, what happens at the time limit and before it, and mail (docs/job-policy.md).
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "core/attributes/job_long_runs.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/model/mail_terms.hpp"
#include "core/model/stop_terms.hpp"
#include "core/submit/job.hpp"
#include "core/submit/long_run_spec.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

constexpr std::int64_t secondsIn(Duration duration) {
  return std::chrono::ceil<std::chrono::seconds>(duration).count();
}

std::int64_t plainSeconds(const Setting& setting) {
  const auto count = parseInteger(secondsText(setting));
  if (!count || *count < 1) setting.failExpecting("a time such as 90 or 5m");
  return *count;
}

std::string catchableSignal(const Setting& setting) {
  std::string name = signalName(setting);
  if (name == R"("SIGKILL")" || name == R"("SIGSTOP")")
    setting.failExpecting("a signal that a program can catch, such as SIGUSR1");
  return name;
}

void checkpointExit(Job& job) {
  const auto code = job.get("checkpoint_exit_code");
  if (!code) return;
  const auto success = job.get("success_exit_code");
  const std::int64_t value = code->integer(0, 255);
  if (value == (success ? success->integer(0, 255) : 0)) {
    job.warnings.add(code->place(),
                     "the job would start again whenever it succeeds; have it exit with another code after a "
                     "checkpoint, such as 85");
  }
  job.set(attr::successCheckpointExitCode, value);
  job.set(attr::wantFtOnCheckpoint, true);
}

void checkpointSignal(Job& job) {
  const auto signal = job.get("checkpoint_signal");
  if (signal) {
    job.set(attr::wantCheckpointSignal, true);
    job.setText(attr::checkpointSig, catchableSignal(*signal));
  }
  const auto interval = job.get("checkpoint_interval");
  if (!interval) return;
  if (!signal && job.custom(attr::wantCheckpointSignal) == nullptr)
    interval->fail("nothing tells the job that a checkpoint is due; add checkpoint_signal = SIGUSR1");
  job.set(attr::checkpointInterval, plainSeconds(*interval));
}

void checkpointFiles(Job& job) {
  if (const auto setting = job.get("transfer_checkpoint_files")) {
    const std::vector<std::string> names = fileList(*setting);
    for (const std::string& name : names) {
      if (name.starts_with('/') || std::ranges::count(split(name, "/"), "..") > 0)
        setting->fail(shown(name) + " is outside the job's directory; have the job save its state there");
    }
    job.setString(attr::transferCheckpoint, join(names, ","));
  }
  const auto destination = job.get("checkpoint_destination");
  if (!destination) return;
  if (!destination->unquoted().starts_with("file:///")) {
    destination->fail(
        "Gangway stores checkpoints only on the submit host; name a directory of it as file:///PATH, or "
        "remove the line");
  }
  job.setString(attr::checkpointDestination, destination->unquoted());
}

void warning(Job& job) {
  const auto signal = job.get("warning_signal");
  const auto time = job.get("warning_time");
  if (job.flag("warn_steps", false)) job.set(attr::warnSteps, true);
  if (time && !signal) time->fail("the warning needs a signal; add warning_signal = SIGUSR1");
  if (!signal) return;
  job.setText(attr::warningSignal, catchableSignal(*signal));
  job.set(attr::warningTime, time ? plainSeconds(*time) : secondsIn(defaultWarningTime));
}

void restarts(Job& job) {
  const bool rerunnable = job.flag("rerunnable", true);
  if (!rerunnable) job.set(attr::rerunnable, false);
  const auto setting = job.get("on_time_limit");
  if (!setting) return;
  const auto action = parseAtTimeLimit(setting->unquoted());
  if (!action) setting->failExpecting("hold, requeue or end");
  if (action == AtTimeLimit::requeue && !rerunnable)
    setting->fail("a job that may not run again cannot be requeued at its limit; keep one of the two");
  job.setString(attr::onTimeLimit, lowerCase(setting->unquoted()));
}

void mail(Job& job) {
  if (const auto setting = job.get("notification")) {
    // In the order of HTCondor's numbers.
    constexpr std::array<std::string_view, 5> words{"never", "always", "complete", "error", "start"};
    const auto* const word = std::ranges::find(words, lowerCase(setting->unquoted()));
    if (word == words.end()) setting->failExpecting("Never, Always, Complete, Error or Start");
    job.set(attr::jobNotification, word - words.begin());
  }
  if (const auto setting = job.get("mail_events")) {
    if (!parseMailEvents(setting->unquoted())) setting->failExpecting("a list of begin, end and failure");
    job.setString(attr::mailEvents, lowerCase(setting->unquoted()));
  }
  if (const auto setting = job.get("notify_user")) {
    const auto notification = job.get("notification");
    const bool wanted =
        job.get("mail_events") || (notification && !equalIgnoringCase(notification->unquoted(), "never"));
    if (wanted && !parseRecipients(setting->unquoted())) {
      setting->failExpecting(fmt::format("at most {} addresses such as ana@example.org, with commas between",
                                         maxMailRecipients));
    }
    job.setString(attr::notifyUser, setting->text);
  }
  if (const auto setting = job.get("email_attributes"))
    job.setString(attr::emailAttributes, join(split(setting->unquoted(), ", \t"), ","));
}

}  // namespace

void addLongRunRules(std::vector<Rule>& rules) {
  rules.insert(rules.end(), {checkpointExit, checkpointSignal, checkpointFiles, warning, restarts, mail});
}

std::vector<std::pair<const char*, std::string>> LongRunSpec::commands() const {
  std::vector<std::pair<const char*, std::string>> all;
  for (const auto& [command, text] : {std::pair{"warning_signal", &warningSignal},
                                      {"on_time_limit", &onTimeLimit},
                                      {"mail_events", &mailEvents},
                                      {"notify_user", &mailTo}}) {
    if (*text) all.emplace_back(command, replaceAll(**text, "$", "$(DOLLAR)"));
  }
  if (warningTime) all.emplace_back("warning_time", std::to_string(secondsIn(*warningTime)));
  if (warnSteps) all.emplace_back("warn_steps", "true");
  if (!rerunnable) all.emplace_back("rerunnable", "false");
  if (checkpointExitCode) all.emplace_back("checkpoint_exit_code", std::to_string(*checkpointExitCode));
  return all;
}

}  // namespace gangway::submit
