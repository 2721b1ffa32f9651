// condor_wait. It reads the event log, and needs no pool.
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "core/model/ids.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/following.hpp"

namespace gangway::compat {
namespace {

// Another host's writes to a shared file system raise no event here.
constexpr Duration longestSleep{2000};
constexpr std::size_t longestEvent = std::size_t{16} << 20;

enum class EventCode { submitted = 0, executing = 1, terminated = 5, aborted = 9 };

struct Watch {
  std::optional<JobName> only;
  bool status = false;
  bool echo = false;

  std::set<JobId> unfinished;
  std::int64_t submitted = 0;
  std::int64_t ended = 0;

  // `event` starts as in "005 (012.003.000) ...".
  void note(std::string_view event) {
    const std::string_view head = trim(event.substr(0, event.find('\n')));
    const auto fields = split(head.substr(0, head.find(')')), " (.");
    if (fields.size() != 4) return;
    const auto code = parseInteger(fields[0]);
    const auto cluster = parseInteger(fields[1]);
    const auto proc = parseInteger(fields[2]);
    if (!code || !cluster || !proc) return;
    const JobId job{ClusterId{static_cast<std::uint32_t>(*cluster)}, static_cast<ProcId>(*proc)};
    if (only && (only->cluster != job.cluster || only->proc.value_or(job.proc) != job.proc)) return;
    if (echo) print(printableLines(event));
    const auto is = [&](EventCode wanted) { return *code == static_cast<int>(wanted); };
    std::string what;
    if (is(EventCode::submitted)) {
      submitted += unfinished.insert(job).second ? 1 : 0;
      what = "submitted";
    } else if (is(EventCode::executing)) {
      what = "executing on host " + std::string(head.substr(head.rfind(' ') + 1));
    } else if (is(EventCode::terminated) || is(EventCode::aborted)) {
      ended += static_cast<std::int64_t>(unfinished.erase(job));
      what = is(EventCode::aborted) ? "aborted" : "completed";
    }
    if (status && !what.empty()) printLine(printable(job.text() + ".0 " + what));
  }

  // Takes the whole events off the front of `text`.
  void consume(std::string& text) {
    constexpr std::string_view end = "\n...\n";
    std::size_t start = 0;
    for (std::size_t at = text.find(end); at != std::string::npos; at = text.find(end, start)) {
      note(std::string_view(text).substr(start, at + end.size() - start));
      start = at + end.size();
    }
    text.erase(0, start);
  }
};

void readNews(const Descriptor& log, const std::string& path, std::string& pending, Watch& watch) {
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = read(log.get(), buffer.data(), buffer.size());
    if (count < 0) throw systemError("cannot read " + path);
    if (count == 0) return;
    std::copy_if(buffer.begin(), buffer.begin() + count, std::back_inserter(pending),
                 [](char c) { return c != '\r'; });
    watch.consume(pending);
    if (pending.size() > longestEvent)
      throw Error(path + " is not an event log; give the file that the job's log command names");
  }
}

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
  const Descriptor log = openFile(*path, O_RDONLY);
  FileEvents events;
  events.watch(*path, IN_MODIFY);
  std::string pending;
  while (true) {
    events.discard();
    readNews(log, *path, pending, watch);
    // A log whose jobs have all ended may lack one that was submitted since. Asking comes before reading, so
    // that what is written in between is seen.
    const bool mayLackJobs = watch.unfinished.empty() && (!watch.only || watch.submitted == 0);
    const bool behind = mayLackJobs && isBehind(*path);
    if (mayLackJobs) readNews(log, *path, pending, watch);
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
