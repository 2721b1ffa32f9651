#include "launcher/sbatch/timing.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/stop_terms.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/job_ids.hpp"
#include "launcher/sbatch/values.hpp"

namespace gangway::slurm {
namespace {

// Each of the caller's jobs of that name that is in the queue now.
void waitForNamesakes(const Client& client, submit::JobSpec& job) {
  const Selection own{.owner = userName(::getuid())};
  for (const ClusterSummary& cluster : summarize(client, own, {attr::jobBatchName})) {
    if (attr::jobBatchName.of(cluster.ad) == job.name)
      job.after.push_back({Dependency::Kind::any, {.cluster = cluster.cluster}});
  }
}

void askForDependencies(const Option& option, const Site& site, submit::JobSpec& job) {
  constexpr std::pair<std::string_view, Dependency::Kind> kinds[] = {
      {"afterok", Dependency::Kind::success},
      {"afterany", Dependency::Kind::any},
      {"afternotok", Dependency::Kind::failure},
      {"aftercorr", Dependency::Kind::each},
      {"after", Dependency::Kind::start}};
  if (option.value.find('?') != std::string::npos)
    option.refuse("a job waits for all of its dependencies, never for one of several; use commas");
  if (option.value.find('+') != std::string::npos)
    option.refuse("a dependency has no delay; use --begin, or sleep in the script");
  // A bare id is of the kind before it.
  Dependency::Kind kind = Dependency::Kind::any;
  for (const std::string& word : split(lowerCase(option.value), ",:")) {
    const auto* named = std::ranges::find(kinds, word, [](const auto& entry) { return entry.first; });
    if (named != std::end(kinds)) {
      kind = named->second;
    } else if (word == "singleton") {
      if (site.client() != nullptr) waitForNamesakes(*site.client(), job);
    } else if (word.front() < '0' || word.front() > '9') {
      option.refuse(
          "this is no dependency; use after, afterok, afternotok, afterany, aftercorr or singleton");
    } else {
      const Named parent = Named::parse(word);
      const auto ids = site.client() != nullptr ? resolve(*site.client(), parent) : clustersOf({parent});
      if (ids.empty()) option.refuse(fmt::format("there is no job {}; squeue and sacct list them", word));
      addDependencies(job.after, kind, join(ids, ","));
    }
  }
  // As from "afterok:$ID" where the submit before has failed.
  const std::vector<std::string> items = split(lowerCase(option.value), ",");
  if (std::ranges::any_of(items, [](const std::string& item) {
        return item.ends_with(':') || (item.starts_with("after") && item.find(':') == std::string::npos);
      })) {
    option.refuse("a job id is missing; write it like afterok:12");
  }
}

void askForWarning(const Option& option, submit::LongRunSpec& longRun) {
  std::string text = option.value;
  const std::size_t colon = text.find(':');
  const std::string whom = colon == std::string::npos ? "" : upperCase(text.substr(0, colon));
  text.erase(0, colon + 1);
  const std::size_t at = text.find('@');
  const auto signal = signalIn(classad::Value(text.substr(0, at)));
  const auto seconds = at == std::string::npos ? 60 : parseInteger(text.substr(at + 1));
  if (!signal || !seconds || *seconds < 0 || *seconds > UINT16_MAX ||
      whom.find_first_not_of("BR") != std::string::npos)
    option.refuse("this is no signal with its seconds; write it like USR1@90 or B:USR1@90");
  longRun.warningSignal = std::to_string(*signal);
  longRun.warningTime = std::chrono::seconds(std::max<std::int64_t>(*seconds, 1));
  longRun.warnSteps = whom.find('B') == std::string::npos;
}

void askForMail(const Options& options, submit::LongRunSpec& longRun, std::vector<std::string>& notes) {
  std::set<std::string> events;
  for (const std::string& given : options.list("mail-type")) {
    const std::string type = upperCase(given);
    if (type == "NONE") events.clear();
    if (type == "BEGIN" || type == "ALL") events.insert("begin");
    if (type == "END" || type == "ALL") events.insert("end");
    if (type == "FAIL" || type == "ALL" || type == "TIME_LIMIT") events.insert("failure");
    if (!std::set<std::string>{"NONE", "BEGIN", "END", "FAIL", "ALL", "TIME_LIMIT"}.contains(type))
      notes.push_back(
          options.find("mail-type")->note(type + " is passed over; mail goes at BEGIN, END and FAIL"));
  }
  if (events.empty()) return;
  longRun.mailEvents = join({events.begin(), events.end()}, ",");
  if (const auto address = options.text("mail-user")) longRun.mailTo = join(split(*address, "<>"), "");
}

// In Slurm a job that cannot start or is out of memory has ended, and tools wait for that. Gangway would hold
// it. A job whose outputs wait for delivery stays held, so that they are not lost.
std::string endsInsteadOfHold(bool alsoForDependency) {
  std::vector<HoldCode> codes{HoldCode::cannotStart, HoldCode::cannotOpenOutput, HoldCode::cannotOpenInput,
                              HoldCode::cannotEnterDirectory, HoldCode::outOfResources};
  if (alsoForDependency) codes.push_back(HoldCode::dependency);
  std::vector<std::string> numbers;
  numbers.reserve(codes.size());
  for (const HoldCode code : codes) numbers.push_back(std::to_string(static_cast<int>(code)));
  return fmt::format("({} == {} && member({}, {{{}}}))", std::string_view(attr::jobStatus),
                     static_cast<int>(JobStatus::held), std::string_view(attr::holdReasonCode),
                     join(numbers, ", "));
}

}  // namespace

void askForTiming(const Options& options, const Site& site, submit::JobSpec& job,
                  std::vector<std::string>& notes) {
  if (const Option* time = options.find("time")) job.timeLimit = timeLimitOf(*time);
  job.longRun.onTimeLimit = "end";
  if (const Option* requeue = options.lastOf({"requeue", "no-requeue"}))
    job.longRun.rerunnable = requeue->name == "requeue";
  if (const Option* signal = options.find("signal")) askForWarning(*signal, job.longRun);
  askForMail(options, job.longRun, notes);
  if (const Option* dependency = options.find("dependency")) askForDependencies(*dependency, site, job);

  const Time now = currentTime();
  if (const Option* begin = options.find("begin")) {
    if (const Time start = momentOf(*begin, now, Looking::ahead); start > now) {
      job.attributes.set(attr::deferralTime, unixSeconds(start));
      // It may start at any time after that.
      job.attributes.set(attr::deferralWindow, std::int64_t{INT32_MAX});
    }
  }
  std::string removal =
      endsInsteadOfHold(equalIgnoringCase(options.text("kill-on-invalid-dep").value_or(""), "yes"));
  if (const Option* deadline = options.find("deadline")) {
    const Time latestStart = momentOf(*deadline, now, Looking::ahead) - job.timeLimit.value_or(Duration{});
    removal += fmt::format(" || ({} == {} && time() > {})", std::string_view(attr::jobStatus),
                           static_cast<int>(JobStatus::idle), unixSeconds(latestStart));
  }
  job.attributes.set(attr::periodicRemove, classad::Expr::parse(removal));
  job.attributes.set(
      std::string(attr::periodicRemove) + "Reason",
      classad::Expr::parse(std::string(attr::holdReason) + " ?: \"it cannot end by its deadline\""));

  if (options.has("hold")) {
    job.attributes.set(attr::jobStatus, static_cast<std::int64_t>(JobStatus::held));
    job.attributes.set(attr::holdReasonCode, static_cast<std::int64_t>(HoldCode::submittedOnHold));
  }
  if (const Option* nice = options.find("nice"))
    job.attributes.set(attr::jobPrio, nice->value.empty() ? -100 : -nice->count(-1'000'000'000));
}

}  // namespace gangway::slurm
