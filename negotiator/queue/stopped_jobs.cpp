#include "negotiator/queue/stopped_jobs.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>
#include <vector>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

// The text is "TIME forgotten|requeued OWNER".
constexpr std::string_view stoppedFacts = "stopped/";
constexpr Duration noticeLife = std::chrono::days(7);
constexpr std::size_t maxStoppedJobs = 20'000;
constexpr std::size_t jobsInNotice = 10;

}  // namespace

StoppedJobs::StoppedJobs(const Facts& stored, Time now) {
  for (const auto& [key, text] : stored) {
    if (!key.starts_with(stoppedFacts)) continue;
    const std::vector<std::string> words = split(text, " ");
    const Time time{Duration(words.size() < 3 ? 0 : parseInteger(words[0]).value_or(0))};
    if (now - time > noticeLife) {
      unstored_[key] = std::nullopt;
      continue;
    }
    const JobName name = JobName::parse(key.substr(stoppedFacts.size()));
    byOwner_[text.substr(words[0].size() + words[1].size() + 2)][{name.cluster, name.proc.value_or(0)}] = {
        time, words[1] == "forgotten"};
    ++count_;
  }
}

bool StoppedJobs::add(JobId job, const std::string& owner, bool forgotten, Time now) {
  std::map<JobId, Stop>& own = byOwner_[owner];
  if (const auto known = own.find(job);
      known != own.end() && now - known->second.time < std::chrono::minutes(10))
    return false;
  own[job] = {now, forgotten};
  // The rest are still told of until the negotiator restarts.
  if (++count_ <= maxStoppedJobs) {
    unstored_[std::string(stoppedFacts) + job.text()] =
        fmt::format("{} {} {}", unixMilliseconds(now), forgotten ? "forgotten" : "requeued", owner);
  }
  return true;
}

std::optional<std::string> StoppedJobs::noticeFor(const std::string& owner, Time now) const {
  const auto own = byOwner_.find(owner);
  if (own == byOwner_.end()) return std::nullopt;
  std::optional<Time> latest;
  std::vector<std::string> sentences;
  for (const bool forgotten : {true, false}) {
    std::vector<std::string> ids;
    std::size_t all = 0;
    for (const auto& [job, stop] : own->second) {
      if (stop.forgotten != forgotten || now - stop.time > noticeLife) continue;
      if (++all <= jobsInNotice) ids.push_back(job.text());
      if (latest < stop.time) latest = stop.time;
    }
    if (all == 0) continue;
    if (all > ids.size()) ids.back() += fmt::format(" and {} more", all - ids.size());
    sentences.push_back(fmt::format(
        "{}: {}", forgotten ? "Not in the backup, so submit again" : "Queued again", join(ids, ", ")));
  }
  if (!latest) return std::nullopt;
  return fmt::format("the pool was restored from a backup, and had to stop jobs of yours at {}. {}",
                     formatTime(*latest), join(sentences, ". "));
}

void StoppedJobs::takeChanges(Changes& changes) {
  changes.facts.merge(std::exchange(unstored_, {}));
}

}  // namespace gangway
