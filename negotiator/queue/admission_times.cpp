#include "negotiator/queue/admission_times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>

namespace gangway {
namespace {

constexpr std::string_view admissionFacts = "let-through/";
constexpr std::size_t mostMarks = 64;

// Drops the mark whose loss changes an age by the smallest fraction. Its jobs get the time before it.
void dropLeastTelling(std::map<ProcId, Time>& marks, Time now) {
  const auto error = [now](auto mark) {
    return inSeconds(mark->second - std::prev(mark)->second) / (1 + inSeconds(now - mark->second));
  };
  auto least = std::next(marks.begin());
  for (auto mark = least; mark != marks.end(); ++mark) {
    if (error(mark) < error(least)) least = mark;
  }
  marks.erase(least);
}

}  // namespace

AdmissionTimes::AdmissionTimes(const Facts& stored) {
  for (const auto& [key, text] : stored) {
    if (!key.starts_with(admissionFacts)) continue;
    std::istringstream numbers(key.substr(admissionFacts.size()) + " " + text);
    std::uint32_t cluster = 0;
    numbers >> cluster;
    ProcId first = 0;
    for (std::int64_t time = 0; numbers >> first >> time;)
      marks_[ClusterId{cluster}][first] = fromUnixMilliseconds(time);
  }
}

void AdmissionTimes::mark(JobId first, Time now) {
  auto& marks = marks_[first.cluster];
  // After a restart, jobs are let through again that had been before.
  if (!marks.empty() && (first.proc <= marks.rbegin()->first || now <= marks.rbegin()->second)) return;
  marks[first.proc] = now;
  if (marks.size() > mostMarks) dropLeastTelling(marks, now);
  touched_.insert(first.cluster);
}

void AdmissionTimes::forget(ClusterId cluster) {
  if (marks_.erase(cluster) > 0) touched_.insert(cluster);
}

std::vector<std::pair<JobRange, Time>> AdmissionTimes::of(JobRange range) const {
  std::vector<std::pair<JobRange, Time>> pieces{{range, Time{}}};
  const auto found = marks_.find(range.cluster);
  if (found == marks_.end()) return pieces;
  for (const auto& [first, time] : found->second) {
    if (first >= range.end()) break;
    if (first > range.first) {
      pieces.back().first.count = first - pieces.back().first.first;
      pieces.emplace_back(JobRange{range.cluster, first, range.end() - first}, time);
    }
    pieces.back().second = time;
  }
  return pieces;
}

void AdmissionTimes::takeChanges(Changes& changes) {
  for (const ClusterId cluster : std::exchange(touched_, {})) {
    auto& fact = changes.facts[fmt::format("{}{}", admissionFacts, number(cluster))];
    const auto found = marks_.find(cluster);
    if (found == marks_.end()) continue;
    std::string& text = fact.emplace();
    for (const auto& [first, time] : found->second)
      text += fmt::format("{}{} {}", text.empty() ? "" : " ", first, unixMilliseconds(time));
  }
}

}  // namespace gangway
