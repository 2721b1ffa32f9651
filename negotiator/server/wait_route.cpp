// Waiting for jobs. A waiter is a record that is looked at when a transition ends or holds a job of one of
// its clusters; nothing polls.
#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/model/transfer_mode.hpp"
#include "negotiator/queue/gang_watch.hpp"
#include "negotiator/server/attendance.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t shownJobs = 20;

struct Waiter {
  std::vector<JobName> names;
  Reply reply;
  // The logs that they can read are those of their submit host.
  Caller caller;
  // How many of the names have wholly left the queue.
  std::size_t gone = 0;
  // Once all are settled: the last event that must be in its log before the answer.
  std::optional<std::uint64_t> lastEvent;
};

// The jobs that are still in the queue, if all of them are held for good.
std::optional<std::vector<Span>> settled(Waiter& waiter, const Queue& queue) {
  const JobTable& table = queue.jobs();
  std::vector<Span> held;
  for (std::size_t i = waiter.gone; i < waiter.names.size(); ++i) {
    const JobName& name = waiter.names[i];
    const auto entry = table.clusters().find(name.cluster);
    if (entry != table.clusters().end() && runsDag(*entry->second.cluster)) {
      if (const auto nodes = queue.dagNodes().stalledOn(table.find({name.cluster, 0}).value())) {
        held.insert(held.end(), nodes->begin(), nodes->end());
        continue;
      }
    }
    if (!name.proc && entry != table.clusters().end() &&
        entry->second.counts.held < entry->second.counts.total()) {
      return std::nullopt;
    }
    for (const Span& jobs : table.within(rangeOf(name))) {
      if (!heldForGood(jobs)) return std::nullopt;
      held.push_back(jobs);
    }
    if (held.empty()) waiter.gone = i + 1;
  }
  return held;
}

// What a user would not expect of the jobs' outputs.
void addNotes(json& notes, History& history, JobRange range) {
  for (const Span& job : history.having(range, attr::renamedOutputs, shownJobs - notes.size()))
    notes.push_back({{"job", job.range.front().text()}, {"text", attr::renamedOutputs.of(job.ad())}});
  for (const Span& job : history.having(range, attr::leftBehind, shownJobs - notes.size())) {
    const classad::Ad ad = job.ad();
    if (ad.get(attr::transferOutput).string()) continue;
    notes.push_back(
        {{"job", job.range.front().text()},
         {"text", "this did not return from its node: " + attr::leftBehind.of(ad) +
                      (asksForTransfer(ad) ? "; name what should in transfer_output_files" : "")}});
  }
}

json tally(const std::vector<JobName>& names, const std::vector<Span>& held, History& history,
           const Caller& reader) {
  std::map<Outcome, std::int64_t> counts;
  std::vector<Span> shown;
  std::int64_t unknown = 0;
  json notes = json::array();
  for (const JobName& name : names) {
    unknown += name.proc ? 1 : history.size(name.cluster).value_or(1);
    for (const auto& [outcome, count] : history.count(rangeOf(name))) {
      counts[outcome] += count;
      unknown -= count;
    }
    for (Span& job : history.unsuccessful(rangeOf(name), shownJobs - shown.size()))
      shown.push_back(std::move(job));
    addNotes(notes, history, rangeOf(name));
  }
  std::int64_t heldJobs = 0;
  for (const Span& jobs : held) {
    heldJobs += jobs.range.count;
    if (shown.size() < shownJobs) shown.push_back(jobs);
  }
  if (unknown > heldJobs) {
    throw ApiError(ErrorCode::noLongerKept,
                   fmt::format("the jobs have ended, but this negotiator's history lacks {} of them; "
                               "their log tells how they did",
                               unknown - heldJobs));
  }
  json ads = json::array();
  for (const Span& job : shown) ads.push_back(classad::toJson(asReadBy(job.ad(), reader)));
  json answer{{"succeeded", counts[Outcome::succeeded]},
              {"failed", counts[Outcome::failed]},
              {"removed", counts[Outcome::removed]},
              {"held", heldJobs},
              {"jobs", std::move(ads)}};
  if (!notes.empty()) answer["notes"] = std::move(notes);
  return answer;
}

// Whether the waiter is done with.
bool serve(Waiter& waiter, Api& api) {
  if (!waiter.reply.wanted()) return true;
  const Queue& queue = api.engine().queue();
  auto held = settled(waiter, queue);
  if (!held) {
    waiter.lastEvent.reset();
    return false;
  }
  if (!waiter.lastEvent) waiter.lastEvent = queue.counters().lastEvent;
  if (!queue.events().logged(waiter.caller.agent, *waiter.lastEvent)) return false;
  api.answerFromHistory(waiter.reply, [names = waiter.names, held = *std::move(held), reader = waiter.caller](
                                          History& history) { return tally(names, held, history, reader); });
  return true;
}

// The clusters of which some job may have got to where it stays.
std::set<ClusterId> settlingClusters(const std::vector<Transition>& transitions) {
  std::set<ClusterId> clusters;
  for (const Transition& transition : transitions) {
    const JobState& state = *transition.jobs.state;
    const Cluster& cluster = *transition.jobs.cluster;
    if ((!state.placed && !state.waits()) || runsDag(cluster)) clusters.insert(cluster.id);
    if ((state.status == JobStatus::held || runsDag(cluster)) && dagOf(cluster)) {
      clusters.insert(*dagOf(cluster));
      clusters.insert(ClusterId{static_cast<std::uint32_t>(attr::dagRootJobId.of(*cluster.common))});
    }
  }
  return clusters;
}

bool awaitsAny(const Waiter& waiter, const std::set<ClusterId>& clusters) {
  return std::ranges::any_of(clusters, [&](ClusterId cluster) {
    return std::ranges::binary_search(waiter.names, cluster, {}, &JobName::cluster);
  });
}

bool isQueued(const JobName& name, const JobTable& table) {
  const auto entry = table.clusters().find(name.cluster);
  return entry != table.clusters().end() && name.proc.value_or(0) < entry->second.cluster->jobs();
}

}  // namespace

void addWaitRoute(Api& api) {
  const auto waiters = std::make_shared<std::list<Waiter>>();
  api.engine().observeTransitions([&api, waiters](const std::vector<Transition>& transitions) {
    if (waiters->empty()) return;
    const std::set<ClusterId> clusters = settlingClusters(transitions);
    waiters->remove_if([&](Waiter& waiter) { return awaitsAny(waiter, clusters) && serve(waiter, api); });
  });
  // For those that wait only for their logs, or whose caller has gone.
  api.engine().observe([&api, waiters] {
    waiters->remove_if(
        [&](Waiter& waiter) { return (waiter.lastEvent || !waiter.reply.wanted()) && serve(waiter, api); });
  });
  const auto attendance = std::make_shared<Attendance>(api.engine());
  api.add("POST", "/v1/jobs/wait", [&api, waiters, attendance](const Request& request, const Reply& reply) {
    const json body = request.json();
    const auto names = Selection::ofBody(body, request.caller).names;
    if (names.empty()) throw Error(R"(name the jobs to wait for in "ids")");
    if (body.value("attend", false)) {
      for (const JobName& name : names) attendance->attend(name.cluster, request.caller, reply);
    }
    Engine& engine = api.engine();
    const auto begin = [&api, waiters, names, reply, caller = request.caller] {
      Waiter waiter{names, reply, caller};
      if (!serve(waiter, api)) waiters->push_back(std::move(waiter));
    };
    std::vector<JobName> unsure;
    std::ranges::copy_if(names, std::back_inserter(unsure),
                         [&](const JobName& name) { return !isQueued(name, engine.queue().jobs()); });
    if (unsure.empty()) return begin();

    const auto check = std::make_shared<HttpResponse>();
    engine.readHistory(
        [check, unsure](History& history) {
          *check = responseOf([&] {
            for (const JobName& name : unsure) {
              if (name.proc.value_or(0) >= history.size(name.cluster).value_or(0)) throw noSuchJob(name);
            }
            return json();
          });
        },
        [check, begin, reply] { check->status == 200 ? begin() : reply(*check); });
  });
}

}  // namespace gangway
