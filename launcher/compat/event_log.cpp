#include "launcher/compat/event_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

constexpr std::size_t longestEvent = std::size_t{16} << 20;

std::string_view firstLine(std::string_view text) {
  return trim(text.substr(0, text.find('\n')));
}

std::optional<LoggedEvent> parseEvent(std::string_view text) {
  const std::string_view head = firstLine(text);
  const auto fields = split(head.substr(0, head.find(')')), " (.");
  if (fields.size() != 4) return std::nullopt;
  const auto code = parseInteger(fields[0]);
  const auto cluster = parseInteger(fields[1]);
  const auto proc = parseInteger(fields[2]);
  if (!code || !cluster || !proc) return std::nullopt;
  return LoggedEvent{static_cast<EventCode>(*code),
                     {ClusterId{static_cast<std::uint32_t>(*cluster)}, static_cast<ProcId>(*proc)},
                     text};
}

// Logs have local time. Those of older releases of HTCondor leave out the year.
std::int64_t timeOf(const LoggedEvent& event) {
  const std::string_view head = firstLine(event.text);
  const std::string stamp(head.substr(head.find(')') + 1));
  const std::time_t now = unixSeconds(currentTime());
  for (const char* format : {" %Y-%m-%d %H:%M:%S", " %m/%d %H:%M:%S"}) {
    std::tm local{};
    localtime_r(&now, &local);
    local.tm_isdst = -1;
    if (strptime(stamp.c_str(), format, &local) != nullptr) return std::mktime(&local);
  }
  return 0;
}

// What follows `mark` on the first line that has it.
std::string_view textAfter(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string_view::npos ? std::string_view() : firstLine(text.substr(at + mark.size()));
}

// The whole numbers among the words of a line.
std::vector<std::int64_t> numbersIn(std::string_view line) {
  std::vector<std::int64_t> numbers;
  for (const std::string& word : split(line, " \t:,()")) {
    if (const auto value = parseInteger(word)) numbers.push_back(*value);
  }
  return numbers;
}

// A reason stands on the line after the first.
std::string reasonIn(const LoggedEvent& event) {
  return std::string(textAfter(event.text, "\n\t"));
}

classad::Ad submittedAd(const LoggedEvent& event, const std::string& path, const std::string& reader) {
  classad::Ad ad;
  ad.set(attr::myType, "Job");
  ad.set(attr::clusterId, number(event.job.cluster));
  ad.set(attr::procId, event.job.proc);
  ad.set(attr::userLog, path);
  ad.set(attr::submitHost, event.address());
  // A log tells neither of these. HTCondor makes up the same.
  ad.set(attr::owner, reader);
  ad.set(attr::cmd, "???");
  for (const auto name : {attr::qDate, attr::enteredCurrentStatus}) ad.set(name, timeOf(event));
  ad.set(attr::jobStatus, static_cast<int>(JobStatus::idle));
  ad.set("LastJobStatus", 0);
  for (const auto name : {attr::jobPrio, attr::imageSize, attr::completionDate, attr::numJobStarts})
    ad.set(name, 0);
  for (const auto name : {attr::remoteUserCpu, attr::remoteSysCpu, attr::remoteWallClockTime})
    ad.set(name, 0.0);
  return ad;
}

void enterStatus(classad::Ad& ad, JobStatus status, const LoggedEvent& event) {
  const std::int64_t time = timeOf(event);
  if (statusOf(ad) == JobStatus::running) {
    const std::int64_t lasted = time - attr::jobCurrentStartDate.of(ad);
    ad.set(attr::lastRemoteWallClockTime, static_cast<double>(lasted));
    ad.set(attr::remoteWallClockTime, static_cast<double>(countOf(ad, attr::remoteWallClockTime) + lasted));
    ad.set(attr::lastRemoteHost, attr::remoteHost.of(ad));
    ad.erase(attr::remoteHost);
  }
  ad.set("LastJobStatus", attr::jobStatus.of(ad));
  ad.set(attr::jobStatus, static_cast<int>(status));
  ad.set(attr::enteredCurrentStatus, time);
}

void noteTermination(classad::Ad& ad, const LoggedEvent& event) {
  enterStatus(ad, JobStatus::completed, event);
  ad.set(attr::completionDate, timeOf(event));
  const auto signal = numbersIn(textAfter(event.text, "(signal "));
  const auto code = numbersIn(textAfter(event.text, "(return value "));
  ad.set(attr::exitBySignal, !signal.empty());
  if (!signal.empty()) ad.set(attr::exitSignal, signal.front());
  if (!code.empty()) ad.set(attr::exitCode, code.front());
  for (const std::string& line : split(event.text, "\n")) {
    // "Usr DAYS HH:MM:SS, Sys DAYS HH:MM:SS  -  Total Remote Usage"
    const auto parts = numbersIn(line);
    if (!line.ends_with("Total Remote Usage") || parts.size() != 8) continue;
    const auto seconds = [&](std::size_t first) {
      const auto part = [&](std::size_t i) { return static_cast<double>(parts[first + i]); };
      return ((part(0) * 24 + part(1)) * 60 + part(2)) * 60 + part(3);
    };
    ad.set(attr::remoteUserCpu, seconds(0));
    ad.set(attr::remoteSysCpu, seconds(4));
  }
}

void noteEvent(classad::Ad& ad, const LoggedEvent& event) {
  switch (event.code) {
    case EventCode::executing:
      enterStatus(ad, JobStatus::running, event);
      ad.set(attr::jobCurrentStartDate, timeOf(event));
      ad.set(attr::numJobStarts, attr::numJobStarts.of(ad) + 1);
      return ad.set(attr::remoteHost, event.address());
    case EventCode::terminated:
      return noteTermination(ad, event);
    case EventCode::evicted:
    case EventCode::shadowException:
    case EventCode::reconnectFailed:
      return enterStatus(ad, JobStatus::idle, event);
    case EventCode::aborted:
      enterStatus(ad, JobStatus::removed, event);
      return ad.set(attr::removeReason, reasonIn(event));
    case EventCode::held:
      enterStatus(ad, JobStatus::held, event);
      if (const auto codes = numbersIn(textAfter(event.text, "\n\tCode ")); codes.size() == 2) {
        ad.set(attr::holdReasonCode, codes[0]);
        ad.set(attr::holdReasonSubCode, codes[1]);
      }
      return ad.set(attr::holdReason, reasonIn(event));
    case EventCode::released:
      enterStatus(ad, JobStatus::idle, event);
      return ad.set(attr::releaseReason, reasonIn(event));
    case EventCode::imageSize:
      if (const auto size = parseInteger(event.address())) ad.set(attr::imageSize, *size);
      return;
    default:
      return;
  }
}

}  // namespace

std::string LoggedEvent::address() const {
  const std::string_view head = firstLine(text);
  return std::string(head.substr(head.rfind(' ') + 1));
}

EventLogReader::EventLogReader(std::string path) : path_(std::move(path)), file_(openFile(path_, O_RDONLY)) {}

void EventLogReader::readNews(const std::function<void(const LoggedEvent&)>& visit) {
  constexpr std::string_view end = "\n...\n";
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = ::read(file_.get(), buffer.data(), buffer.size());
    if (count < 0) throw systemError("cannot read " + path_);
    if (count == 0) return;
    std::copy_if(buffer.begin(), buffer.begin() + count, std::back_inserter(pending_),
                 [](char c) { return c != '\r'; });
    std::size_t start = 0;
    for (std::size_t at = pending_.find(end); at != std::string::npos; at = pending_.find(end, start)) {
      if (const auto event = parseEvent(std::string_view(pending_).substr(start, at + end.size() - start)))
        visit(*event);
      start = at + end.size();
    }
    pending_.erase(0, start);
    if (pending_.size() > longestEvent)
      throw Error(path_ + " is not an event log; give the file that the job's log command names");
  }
}

std::vector<classad::Ad> jobsInLog(const std::string& path) {
  const std::string reader = userName(getuid());
  std::map<JobId, classad::Ad> jobs;
  EventLogReader(path).readNews([&](const LoggedEvent& event) {
    if (event.code == EventCode::submitted) {
      jobs[event.job] = submittedAd(event, path, reader);
    } else if (const auto found = jobs.find(event.job); found != jobs.end()) {
      noteEvent(found->second, event);
    }
  });
  std::vector<classad::Ad> ads;
  ads.reserve(jobs.size());
  for (auto& [id, ad] : jobs) ads.push_back(std::move(ad));
  return ads;
}

}  // namespace gangway::compat
