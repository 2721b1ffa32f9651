#include "agents/submit_host/log_search.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using Found = wire::LogFinding::Kind;

constexpr std::int64_t maxSearchedBytes = std::int64_t{1} << 30;
// The rest of a longer line is skipped.
constexpr std::size_t longestLogLine = 200;

// A job's last event among its submit, its starts and its end.
struct LastEvent {
  Found kind = Found::unfinished;
  std::int32_t code = 0;
  // "2026-01-31 12:00:00", in local time.
  std::string time;
};

// Of an hour that comes twice, it takes the second.
bool isAtOrAfter(const std::string& text, Time since) {
  std::tm parts{};
  if (::strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts) == nullptr) return false;
  parts.tm_isdst = -1;
  const Time time{std::chrono::seconds(std::mktime(&parts))};
  const Time later = time + std::chrono::hours(1);
  return unixSeconds(formatTime(later) == text ? later : time) >= unixSeconds(since);
}

// An event is a line such as "005 (012.003.000) 2026-01-31 12:00:00 Job terminated.", details, and "...".
class LogScanner {
 public:
  explicit LogScanner(std::set<ClusterId> clusters) : clusters_(std::move(clusters)) {}

  void add(std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
      line_ += bytes.substr(0, std::min(end, longestLogLine - line_.size()));
      take(trim(line_));
      line_.clear();
    }
    line_ += bytes.substr(0, longestLogLine - line_.size());
  }

  const std::map<JobId, LastEvent>& jobs() const { return jobs_; }

 private:
  void take(std::string_view line) {
    if (line == "...") {
      if (job_) jobs_[*job_] = event_;
      job_.reset();
      inEvent_ = false;
    } else if (!line.empty() && !std::exchange(inEvent_, true)) {
      begin(split(withoutByteOrderMark(line), " (.)"));
    } else if (job_ && event_.kind == Found::exited &&
               line.find(" termination (") != std::string_view::npos) {
      if (line.find("(signal ") != std::string_view::npos) event_.kind = Found::signalled;
      event_.code = static_cast<std::int32_t>(parseInteger(split(line, " )").back()).value_or(1));
    }
  }

  void begin(const std::vector<std::string>& words) {
    static const std::map<std::string, Found> kinds{{"000", Found::unfinished},
                                                    {"001", Found::unfinished},
                                                    {"005", Found::exited},
                                                    {"009", Found::removed}};
    if (words.size() < 6 || !kinds.contains(words[0])) return;
    const auto number = [&](std::size_t at) {
      return static_cast<std::uint32_t>(parseInteger(words[at]).value_or(0));
    };
    if (!clusters_.contains(ClusterId{number(1)})) return;
    job_ = JobId{ClusterId{number(1)}, number(2)};
    event_ = {kinds.at(words[0]), 0, words[4] + " " + words[5]};
  }

  std::set<ClusterId> clusters_;
  std::map<JobId, LastEvent> jobs_;
  std::string line_;
  bool inEvent_ = false;
  // While its event is being read, if that matters.
  std::optional<JobId> job_;
  LastEvent event_;
};

void scanLog(const std::string& path, LogScanner& scanner) {
  // O_PATH opens nothing: a FIFO's writer and a device do not notice.
  const Descriptor place = openUsersFile(path, O_PATH);
  if (!place && errno == ENOENT) return;
  struct stat status{};
  if (!place || ::fstat(place.get(), &status) != 0) throw systemError("cannot read the event log " + path);
  if (!S_ISREG(status.st_mode)) return;
  if (status.st_size > maxSearchedBytes) throw Error("the event log " + path + " has over 1 GiB");
  const Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
  std::array<char, 65536> buffer;
  for (std::int64_t left = status.st_size; left > 0;) {
    const ssize_t count = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
    if (count < 0) throw systemError("cannot read the event log " + path);
    if (count == 0) return;
    scanner.add({buffer.data(), static_cast<std::size_t>(count)});
    left -= count;
  }
}

void addFindings(const wire::LogQuery::Item& item, const std::map<JobId, LastEvent>& jobs,
                 std::vector<wire::LogFinding>& findings) {
  for (auto entry = jobs.lower_bound(item.jobs.front());
       entry != jobs.end() && entry->first < JobId{item.jobs.cluster, item.jobs.end()}; ++entry) {
    const auto& [job, event] = *entry;
    if (event.kind != Found::unfinished && !isAtOrAfter(event.time, item.since)) continue;
    wire::LogFinding* last = findings.empty() ? nullptr : &findings.back();
    if (last != nullptr && last->kind == event.kind && last->code == event.code &&
        last->jobs.cluster == job.cluster && last->jobs.end() == job.proc) {
      ++last->jobs.count;
    } else {
      findings.push_back({JobRange::of(job), event.kind, event.code});
    }
  }
}

}  // namespace

wire::LogAnswer searchLogs(const wire::LogQuery& query, const OwnerRules& owners) {
  // By owner and path, so that each log is read once.
  std::map<std::pair<std::string, std::string>, std::vector<const wire::LogQuery::Item*>> logs;
  for (const wire::LogQuery::Item& item : query.items) logs[{item.owner, item.path}].push_back(&item);
  wire::LogAnswer answer{query.id};
  for (const auto& [log, items] : logs) {
    std::set<ClusterId> clusters;
    for (const auto* item : items) clusters.insert(item->jobs.cluster);
    LogScanner scanner(std::move(clusters));
    try {
      const ActingAs acting(owners.rightsOf(log.first));
      scanLog(log.second, scanner);
      for (const auto* item : items) addFindings(*item, scanner.jobs(), answer.findings);
    } catch (const Error& failure) {
      for (const auto* item : items)
        answer.findings.push_back({item->jobs, Found::unreadable, 0, failure.what()});
    }
  }
  return answer;
}

}  // namespace gangway
