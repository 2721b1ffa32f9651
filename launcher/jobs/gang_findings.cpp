#include "launcher/jobs/gang_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "core/attributes/job_watch.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {

std::vector<std::string> textsOf(const classad::Ad& job, std::string_view attribute) {
  std::vector<std::string> texts;
  const classad::Value value = job.get(attribute);
  if (const auto* list = std::get_if<classad::List>(&value.data())) {
    for (const classad::Value& item : **list) texts.push_back(item.string().value_or(""));
  }
  return texts;
}

std::string lastStacksOf(const classad::Ad& job) {
  std::string text;
  for (const std::string& group : textsOf(job, attr::stacks)) text += "\n  " + printable(group);
  return text.empty() ? "" : "Where its ranks were at the end:" + text;
}

struct FindingNotices::State {
  Client client;
  JobId job;
  std::mutex mutex;
  std::condition_variable wake;
  bool over = false;
  std::set<std::string> told;

  // Nothing if the job is not there, or the pool is away: the wait for the job says so.
  std::optional<classad::Ad> read(bool ended) const {
    std::optional<classad::Ad> found;
    try {
      forEachJob(client,
                 {.selection = {.ids = {job.text()}},
                  .history = ended,
                  .attributes = {attr::findings, attr::stacks, attr::holdReasonCode}},
                 [&](const classad::Ad& ad) { found = ad; });
    } catch (const Error&) {
      // Ignored: see above.
    }
    return found;
  }

  // With the mutex held.
  void tell(const classad::Ad& ad) {
    for (const std::string& text : textsOf(ad, attr::findings)) {
      if (told.insert(text).second) printWarning(fmt::format("job {}: {}", job.text(), text));
    }
  }
};

FindingNotices::FindingNotices(const Client& client, JobId job, bool live)
    : state_(std::make_shared<State>()) {
  state_->client = client;
  state_->job = job;
  if (!live) return;
  std::thread([state = state_] {
    // Most findings come in a job's first minutes.
    constexpr Duration longestPause{10'000};
    for (Duration pause{2'000};; pause = std::min(pause + Duration(100), longestPause)) {
      std::unique_lock lock(state->mutex);
      if (state->wake.wait_for(lock, pause, [&] { return state->over; })) return;
      lock.unlock();
      const auto ad = state->read(false);
      lock.lock();
      if (ad && !state->over) state->tell(*ad);
    }
  }).detach();
}

FindingNotices::~FindingNotices() {
  const std::scoped_lock lock(state_->mutex);
  state_->over = true;
  state_->wake.notify_one();
}

void FindingNotices::finish() {
  auto ad = state_->read(true);
  if (!ad) ad = state_->read(false);
  const std::scoped_lock lock(state_->mutex);
  state_->over = true;
  if (!ad) return;
  state_->tell(*ad);
  const auto code = static_cast<HoldCode>(countOf(*ad, attr::holdReasonCode));
  if (code != HoldCode::durationExceeded && code != HoldCode::jobDurationExceeded) return;
  for (const std::string& group : textsOf(*ad, attr::stacks))
    printNote(fmt::format("at the time limit, rank{} {}",
                          group.find_first_of(",-") < group.find(':') ? "s" : "", group));
}

}  // namespace gangway
