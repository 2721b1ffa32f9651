#include "launcher/jobs/waiting.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/attributes/job_dag.hpp"
#include "core/classad/json.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/status_line.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr Duration redrawPeriod = 500ms;
// However short the timeout, jobs that have already ended are reported.
constexpr Duration shortestTimeout = 200ms;

class ProgressReport {
 public:
  ProgressReport(const Client& client, const std::vector<std::string>& ids)
      : client_(client), selection_{ids} {}

  void redraw() {
    JobCounts all;
    std::int64_t jobs = 0;
    std::string transfers;
    try {
      transfers = transfersOf(client_, selection_.ids);
      for (const ClusterSummary& cluster :
           summarize(client_, selection_, {attr::dagNodesTotal, attr::dagNodesDone, attr::dagNodesQueued})) {
        // A DAG counts by its nodes.
        const std::int64_t nodes = attr::dagNodesTotal.of(cluster.ad);
        const std::int64_t queued = attr::dagNodesQueued.of(cluster.ad);
        const bool byNodes = nodes > 0 && cluster.counts.running > 0;
        jobs += byNodes ? nodes : cluster.jobs;
        all +=
            byNodes ? JobCounts{nodes - attr::dagNodesDone.of(cluster.ad) - queued, queued} : cluster.counts;
      }
    } catch (const Error&) {
      // The wait itself says what is wrong, and whether it matters.
      return;
    }
    // Clusters leave the summary as they end.
    total_ = std::max(total_, jobs);
    const std::int64_t ended = total_ - all.total();
    const std::int64_t running = all.running + all.removing;
    const std::string states = fmt::format("{} running, {} idle{}", running, all.idle,
                                           all.held > 0 ? fmt::format(", {} held", all.held) : "");
    const Duration waited = timeSinceBoot() - began_;
    const bool stuck = running == 0 && ended < total_ && waited > quietWait;
    line_.show(fmt::format("{} {} of {} ended, {}  {}{}", progressBar(ended, total_), ended, total_,
                           transfers.empty() ? states : transfers,
                           formatDuration(std::chrono::floor<std::chrono::seconds>(waited)),
                           stuck ? "  see \"gangway why\"" : ""));
  }

 private:
  const Client& client_;
  Selection selection_;
  Duration began_ = timeSinceBoot();
  std::int64_t total_ = 0;
  StatusLine line_;
};

}  // namespace

struct PendingOutcome::State {
  Descriptor ready{::eventfd(0, EFD_CLOEXEC)};
  std::promise<Outcome> promise;
  std::future<Outcome> future = promise.get_future();
};

PendingOutcome::PendingOutcome(const Client& client, std::vector<std::string> ids, bool attend)
    : state_(std::make_shared<State>()) {
  if (!state_->ready) throw systemError("cannot make an event descriptor");
  std::thread([state = state_, client, ids = std::move(ids), attend] {
    try {
      state->promise.set_value(awaitJobs(client, ids, attend));
    } catch (...) {
      state->promise.set_exception(std::current_exception());
    }
    ::eventfd_write(state->ready.get(), 1);
  }).detach();
}

int PendingOutcome::descriptor() const {
  return state_->ready.get();
}

bool PendingOutcome::readyWithin(Duration limit) const {
  return state_->future.wait_for(limit) == std::future_status::ready;
}

Outcome PendingOutcome::take() {
  return state_->future.get();
}

std::optional<Outcome> awaitWithProgress(const Client& client, const std::vector<std::string>& ids,
                                         std::optional<Duration> timeout) {
  const bool showProgress = isTerminal(Output::error);
  if (!showProgress && !timeout) return awaitJobs(client, ids);
  const Duration deadline = timeout ? timeSinceBoot() + std::max(*timeout, shortestTimeout) : Duration::max();
  PendingOutcome pending(client, ids);
  ProgressReport progress(client, ids);
  while (!pending.readyWithin(std::min(redrawPeriod, deadline - timeSinceBoot()))) {
    if (timeSinceBoot() >= deadline) return std::nullopt;
    if (showProgress) progress.redraw();
  }
  return pending.take();
}

std::string transfersOf(const Client& client, const std::vector<std::string>& ids) {
  std::vector<Transfer> transfers = listTransfers(client);
  std::erase_if(transfers, [&](const Transfer& transfer) {
    return !ids.empty() && std::ranges::count(ids, transfer.job.text()) +
                                   std::ranges::count(ids, std::to_string(number(transfer.job.cluster))) ==
                               0;
  });
  std::int64_t bytes = 0;
  for (const Transfer& transfer : transfers) bytes += transfer.bytes;
  const MiB moved{bytes >> 20};
  if (moved.count == 0) return {};
  const Transfer& first = transfers.front();
  const std::string what =
      transfers.size() > 1 ? counted(std::ssize(transfers), "transfer") + " are under way"
                           : first.job.text() + (first.input ? " is getting input" : " is sending output");
  return fmt::format("{} ({} so far)", what, formatSize(moved));
}

void reportNotes(const Outcome& outcome) {
  for (const std::string& note : outcome.notes) printNote(printable(note));
}

int reportTrouble(const Outcome& outcome) {
  reportNotes(outcome);
  for (const classad::Ad& job : outcome.unsuccessful) printNote(printable(troubleOf(job)));
  const std::int64_t unnamed =
      outcome.failed + outcome.removed + outcome.held - std::ssize(outcome.unsuccessful);
  if (unnamed > 0)
    printNote(fmt::format("and {} more; \"gangway history --failed\" and \"gangway q\" list them", unnamed));
  return outcome.allSucceeded() ? 0 : 1;
}

std::string tallyOf(const Outcome& outcome) {
  std::vector<std::string> parts;
  for (const auto& [count, word] : {std::pair{outcome.succeeded, "succeeded"},
                                    {outcome.failed, "failed"},
                                    {outcome.removed, "removed"},
                                    {outcome.held, "held"}}) {
    if (count > 0)
      parts.push_back((parts.empty() ? counted(count, "job") : std::to_string(count)) + " " + word);
  }
  return parts.empty() ? "No jobs to wait for." : join(parts, ", ") + ".";
}

nlohmann::json toJson(const Outcome& outcome) {
  nlohmann::json jobs = nlohmann::json::array();
  for (const classad::Ad& job : outcome.unsuccessful) jobs.push_back(classad::toJson(job));
  return {{"succeeded", outcome.succeeded},
          {"failed", outcome.failed},
          {"removed", outcome.removed},
          {"held", outcome.held},
          {"unsuccessful", std::move(jobs)}};
}

}  // namespace gangway
