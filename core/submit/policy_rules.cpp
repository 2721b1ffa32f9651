// When a job starts, stops and runs again.
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <limits>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_watch.hpp"
#include "core/classad/characters.hpp"
#include "core/model/stop_terms.hpp"
#include "core/submit/job.hpp"
#include "core/submit/sizes.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using classad::Value;

constexpr std::int64_t largestCount = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t defaultRetries = 2;
constexpr std::size_t mostMemorySteps = 1000;

struct Translation {
  std::string_view command;
  std::string_view attribute;
};

constexpr Translation expressions[] = {
    {"on_exit_hold", attr::onExitHold},
    {"on_exit_hold_reason", attr::onExitHoldReason},
    {"on_exit_hold_subcode", attr::onExitHoldSubCode},
    {"periodic_hold", attr::periodicHold},
    {"periodic_hold_reason", attr::periodicHoldReason},
    {"periodic_hold_subcode", attr::periodicHoldSubCode},
    {"periodic_release", attr::periodicRelease},
    {"periodic_remove", attr::periodicRemove},
    {"periodic_vacate", attr::periodicVacate},
    {"periodic_vacate_reason", attr::periodicVacateReason},
    {"leave_in_queue", attr::leaveJobInQueue},
    {"deferral_time", attr::deferralTime},
};
constexpr Translation durations[] = {
    {"allowed_execute_duration", attr::allowedExecuteDuration},
    {"allowed_job_duration", attr::allowedJobDuration},
    {"max_runtime", attr::maxRuntime},
    {"notice_after", attr::noticeAfter},
    {"stop_hung_after", attr::stopHungAfter},
    {"deferral_window", attr::deferralWindow},
};
constexpr Translation signals[] = {{"kill_sig", attr::killSig},
                                   {"remove_kill_sig", attr::removeKillSig},
                                   {"hold_kill_sig", attr::holdKillSig}};
constexpr Translation vacateTimes[] = {{"job_max_vacate_time", attr::jobMaxVacateTime},
                                       {"kill_sig_timeout", attr::killSigTimeout}};
constexpr Translation counts[] = {{"max_idle", attr::jobMaterializeMaxIdle},
                                  {"max_materialize", attr::jobMaterializeLimit}};

void priority(Job& job) {
  const auto setting = job.get("priority");
  job.set(attr::jobPrio, setting ? setting->integer(-largestCount, largestCount) : 0);
}

void hold(Job& job) {
  if (!job.flag("hold", false)) return;
  job.set(attr::jobStatus, static_cast<int>(JobStatus::held));
  job.set(attr::holdReason, "submitted on hold at user's request");
  job.set(attr::holdReasonCode, static_cast<int>(HoldCode::submittedOnHold));
}

void retries(Job& job) {
  const auto most = job.get("max_retries");
  const auto success = job.get("success_exit_code");
  const auto until = job.get("retry_until");
  const auto remove = job.get("on_exit_remove");
  if (!most && !success && !until) {
    if (remove) job.setText(attr::onExitRemove, remove->expression().text());
    return;
  }
  job.set(attr::jobMaxRetries, most ? most->integer(0, largestCount) : defaultRetries);
  if (success) job.set(attr::jobSuccessExitCode, success->integer(0, 255));
  std::string done = fmt::format("NumJobCompletions > JobMaxRetries || ExitCode =?= {}",
                                 success ? std::string(attr::jobSuccessExitCode) : "0");
  if (until) {
    const classad::Expr expr = until->expression();
    const bool isCode = expr.literal() != nullptr && expr.literal()->as<std::int64_t>() != nullptr;
    done += isCode ? " || ExitCode =?= " + expr.text() : " || (" + expr.text() + ")";
  }
  if (remove) done += " || (" + remove->expression().text() + ")";
  job.setText(attr::onExitRemove, std::move(done));
}

std::int64_t mebibytes(const Setting& setting, std::string_view text) {
  const auto size = sizeIn(SizeUnit::mebibytes, text);
  if (!size || *size == 0) setting.failExpecting("given in sizes such as 512M or 4G");
  return *size;
}

void memoryRetries(Job& job) {
  const auto list = job.get("retry_request_memory");
  const auto increase = job.get("retry_request_memory_increase");
  const auto most = job.get("retry_request_memory_max");
  std::vector<Value> sizes;
  if (list) {
    if (increase || most)
      list->fail("retry_request_memory is a list of its own; remove the _increase and _max commands");
    for (const std::string& size : split(list->text, ",")) sizes.emplace_back(mebibytes(*list, size));
  } else if (increase || most) {
    if (!most) increase->fail("the increase needs an end; add retry_request_memory_max");
    const Setting first =
        job.require("request_memory", "retry_request_memory_max needs a size to start from");
    const std::int64_t last = mebibytes(*most, most->text);
    const std::int64_t step = increase ? mebibytes(*increase, increase->text) : last;
    for (std::int64_t size = mebibytes(first, first.text); size < last && sizes.size() < mostMemorySteps;) {
      size = std::min(size + step, last);
      sizes.emplace_back(size);
    }
  }
  if (!sizes.empty()) job.set(attr::retryRequestMemory, Value::list(std::move(sizes)));
}

void vacateTime(Job& job) {
  for (const auto& [command, attribute] : vacateTimes) {
    const auto setting = job.get(command);
    if (!setting) continue;
    std::string text = secondsText(*setting);
    if (parseInteger(text) > longestVacateTime / std::chrono::seconds(1)) {
      job.warnings.add(
          setting->place(),
          fmt::format("a job gets at most {} to stop, or the pool's kill_grace if that is longer; "
                      "have it save its work within that",
                      formatDuration(longestVacateTime)));
    }
    job.setText(attribute, std::move(text));
  }
}

}  // namespace

std::string secondsText(const Setting& setting) {
  const std::string& text = setting.text;
  const bool hasUnits = classad::isDigit(text.front()) && text.find_first_of("*+-/(") == std::string::npos &&
                        !parseInteger(text);
  if (hasUnits) {
    try {
      return std::to_string(std::chrono::ceil<std::chrono::seconds>(parseDuration(text)).count());
    } catch (const Error& error) {
      setting.fail(error.what());
    }
  }
  const classad::Expr expr = setting.expression();
  if (!expr.references().empty()) return expr.text();
  return std::to_string(setting.integer(0, largestCount));
}

std::string signalName(const Setting& setting) {
  const std::string given = upperCase(setting.unquoted());
  for (int number = 1; number < SIGRTMIN; ++number) {
    const char* bare = sigabbrev_np(number);
    if (bare == nullptr) continue;
    const std::string name = std::string("SIG") + bare;
    if (given == name || given == bare || given == std::to_string(number)) return Value(name).text();
  }
  setting.failExpecting("a signal such as SIGTERM or 15");
}

void addPolicyRules(std::vector<Rule>& rules) {
  rules.insert(rules.end(), {priority, hold, retries, memoryRetries, vacateTime});
  const auto translate = [&](std::span<const Translation> table, std::string (*convert)(const Setting&)) {
    for (const Translation& entry : table) {
      rules.emplace_back([&entry, convert](Job& job) {
        if (const auto setting = job.get(entry.command)) job.setText(entry.attribute, convert(*setting));
      });
    }
  };
  translate(expressions, [](const Setting& setting) { return setting.expression().text(); });
  translate(durations, secondsText);
  translate(signals, signalName);
  translate(counts, [](const Setting& setting) { return std::to_string(setting.integer(1, largestCount)); });
}

}  // namespace gangway::submit
