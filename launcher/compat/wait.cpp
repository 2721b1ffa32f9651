// condor_wait. It reads the event log, and needs no pool.
#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "core/model/ids.hpp"
#include "core/os/system.hpp"
#include "launcher/client/client.hpp"
#include "launcher/compat/event_log.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/following.hpp"

namespace gangway::compat {
namespace {

// Another host's writes to a shared file system raise no event here.
constexpr Duration longestSleep{2000};

struct Watch {
  std::optional<JobName> only;
  bool status = false;
  bool echo = false;

  std::set<JobId> unfinished;
  std::int64_t submitted = 0;
  std::int64_t ended = 0;

  void note(const LoggedEvent& event) {
    const JobId job = event.job;
    if (only && (only->cluster != job.cluster || only->proc.value_or(job.proc) != job.proc)) return;
    if (echo) print(printableLines(event.text));
    const auto is = [&](EventCode wanted) { return event.code == wanted; };
    std::string what;
    if (is(EventCode::submitted)) {
      submitted += unfinished.insert(job).second ? 1 : 0;
      what = "submitted";
    } else if (is(EventCode::executing)) {
      what = "executing on host " + event.address();
    } else if (is(EventCode::terminated) || is(EventCode::aborted)) {
      ended += static_cast<std::int64_t>(unfinished.erase(job));
      what = is(EventCode::aborted) ? "aborted" : "completed";
    }
    if (status && !what.empty()) printLine(printable(job.text() + ".0 " + what));
  }
};

// Whether this host's agent has events for the log that it has not been able to write yet.
bool isBehind(const std::filesystem::path& log) {
  try {
    const nlohmann::json answer = Client().get("/v1/event-logs");
    return std::ranges::any_of(answer.at("logs"), [&](const nlohmann::json& behind) {
      const std::filesystem::path path = behind.at("path").get<std::string>();
      std::error_code error;
      // A path that has given the agent no answer may hang, and is compared only as text.
      if (behind.at("problem").get<std::string>().empty()) {
        return path.lexically_normal() == std::filesystem::absolute(log, error).lexically_normal() ||
               path == std::filesystem::canonical(log, error);
      }
      return path.filename() == log.filename() && std::filesystem::equivalent(path, log, error);
    });
  } catch (const Error&) {
    return false;
  }
}

int say(std::string_view message, int status) {
  printLine(message);
  return status;
}

}  // namespace

int wait(Flags& flags) {
  Watch watch;
  std::optional<std::string> path;
  std::optional<Duration> deadline;
  std::int64_t enough = 0;
  bool endless = false;
  while (!flags.done()) {
    if (flags.flag("wait", 1)) {
      deadline = timeSinceBoot() + std::chrono::seconds(flags.count());
    } else if (flags.flag("num", 1)) {
      enough = flags.count();
    } else if (flags.flag("status", 1)) {
      watch.status = true;
    } else if (flags.flag("echo", 1)) {
      watch.echo = true;
    } else if (flags.flag("allevents", 3)) {
      endless = true;
    } else if (flags.atFlag()) {
      flags.other();
    } else if (!path) {
      path = flags.value();
    } else {
      const std::string id = flags.value();
      watch.only = JobName::parse(std::ranges::count(id, '.') == 2 ? id.substr(0, id.rfind('.')) : id);
    }
  }
  if (!path) throw UsageError("no log is named; give the file that the job's log command names");
  EventLogReader log(*path);
  FileEvents events;
  events.watch(*path, IN_MODIFY);
  const auto readNews = [&] { log.readNews([&](const LoggedEvent& event) { watch.note(event); }); };
  while (true) {
    events.discard();
    readNews();
    // A log whose jobs have all ended may lack one that was submitted since. Asking comes before reading, so
    // that what is written in between is seen.
    const bool mayLackJobs = watch.unfinished.empty() && (!watch.only || watch.submitted == 0);
    const bool behind = mayLackJobs && isBehind(*path);
    if (mayLackJobs) readNews();
    // The spelling is HTCondor's.
    if (enough > 0 && watch.ended >= enough)
      return say(fmt::format("Specifed number of jobs ({}) done.", enough), 0);
    if (watch.submitted == 0 && !behind)
      throw Error(watch.only ? "This log does not mention that job!" : "This log does not mention any jobs!");
    if (watch.unfinished.empty() && enough == 0 && !endless && !behind) return say("All jobs done.", 0);
    const Duration left = deadline ? *deadline - timeSinceBoot() : longestSleep;
    if (left <= Duration::zero()) return say("Time expired.", 1);
    flushOutput();
    pollfd change{events.descriptor(), POLLIN, 0};
    poll(&change, 1, static_cast<int>(std::min(left, longestSleep).count()));
  }
}

}  // namespace gangway::compat
