// POST /v1/jobs/retry: queues failed jobs again under their own ids, and releases those that are held after a
// failure. Requests are served one at a time, a page of the history after another, so that no job is queued
// from a record that another request has made stale. One that searches the history gives up its turn between
// pages.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/classad/budget.hpp"
#include "core/os/system.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

constexpr std::size_t retriesInPage = 200;
constexpr std::size_t releasesInSlice = 2000;
constexpr std::size_t mostRetryProblems = 20;

std::optional<std::int64_t> amountIn(const nlohmann::json& body, const char* name) {
  const auto found = body.find(name);
  if (found == body.end() || found->is_null()) return std::nullopt;
  if (!found->is_number_integer() || *found < 1 || *found > INT32_MAX)
    throw Error(fmt::format(R"("{}" must be a whole number from 1 to {})", name, INT32_MAX));
  return found->get<std::int64_t>();
}

// Adds a page of the selected jobs that have failed, from `latest` back. Gives where the search goes on.
std::optional<History::Position> findFailures(History& history, const Selection& selection,
                                              History::Position latest, Time now, std::vector<Span>& found) {
  const Duration deadline = timeSinceBoot() + std::chrono::milliseconds(250);
  std::vector<ClusterId> clusters;
  clusters.reserve(selection.names.size());
  for (const JobName& name : selection.names) clusters.push_back(name.cluster);
  std::optional<History::Position> rest;
  history.scan(latest, clusters, selection.owner, [&](History::Position position, const Span& job) {
    // A job that has failed has run, and so is a span of its own.
    if (outcomeOf(job) == Outcome::failed && !selection.named(job.range).empty() &&
        selection.admits(job.ad(), now))
      found.push_back(job);
    if (found.size() == retriesInPage || timeSinceBoot() > deadline) rest = position - 1;
    return !rest;
  });
  return rest;
}

class RetryRequest : public std::enable_shared_from_this<RetryRequest> {
 public:
  RetryRequest(Api& api, ThreadTurns& turns, const Request& request, Reply reply)
      : api_(api),
        engine_(api.engine()),
        turns_(turns),
        caller_(request.caller),
        reply_(std::move(reply)),
        releasing_(JobChange::Verb::release, caller_, "retried by " + caller_.user) {
    const nlohmann::json body = request.json();
    Selection selection = Selection::ofBody(body, caller_);
    if (selection.owner.empty() && !selection.constraint) {
      names_.assign(selection.names.begin(), selection.names.end());
    } else {
      // Others' jobs would be passed over, and their attributes may be costly.
      if (selection.owner.empty() && !caller_.admin) selection.owner = caller_.user;
      search_ = std::move(selection);
    }
    memory_ = amountIn(body, "memory");
    seconds_ = amountIn(body, "time_limit");
    if (const auto& failure = engine_.storeFailure())
      throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
  }

  void awaitTurn() {
    turns_.run("", [self = shared_from_this()](std::function<void()> ended) {
      self->ended_ = std::move(ended);
      self->search_ ? self->searchPage() : self->beginName();
    });
  }

 private:
  struct Page {
    bool known = false;
    std::vector<Span> jobs;
    std::optional<History::Position> rest;
    HttpResponse response;
  };

  const std::optional<JobChange>& editOf(const Span& jobs) {
    std::map<std::string, std::string> set;
    if (memory_) set[attr::requestMemory] = std::to_string(*memory_);
    for (const attr::Name limit : attr::timeLimits) {
      if (seconds_ && (limit == attr::maxRuntime || mayHave(jobs, limit)))
        set[limit] = std::to_string(*seconds_);
    }
    const auto [edit, isNew] = edits_.try_emplace(set);
    if (isNew && !set.empty()) edit->second.emplace(caller_, set);
    return edit->second;
  }

  void note(const Span& jobs, const std::optional<std::string>& objection) {
    served_ = true;
    if (!objection) {
      changed_ += jobs.range.count;
    } else if (problems_.size() < mostRetryProblems && objections_.insert(*objection).second) {
      problems_.push_back(fmt::format("job {} {}", jobs.range.front().text(), *objection));
    }
  }

  void answer() {
    const HttpResponse response =
        responseOf([this] { return nlohmann::json{{"changed", changed_}, {"problems", problems_}}; });
    engine_.whenStored([reply = reply_, response] { reply(response); });
    ended_();
  }

  void searchPage() {
    const auto page = std::make_shared<Page>();
    engine_.readHistory(
        [page, self = shared_from_this(), now = engine_.now()](History& history) {
          page->response = responseOf([&] {
            page->rest = findFailures(history, *self->search_, self->latest_, now, page->jobs);
            return nlohmann::json();
          });
        },
        [self = shared_from_this(), page] { self->takeFound(*page); });
  }

  void takeFound(const Page& page) {
    if (page.response.status != 200 && changed_ == 0) {
      reply_(page.response);
      return ended_();
    }
    if (page.response.status != 200)
      problems_.push_back(nlohmann::json::parse(page.response.body).at("error"));
    for (const Span& job : page.jobs) note(job, retry(job));
    // Once a job is queued, the rest follow even if the caller has gone.
    if (!page.rest || (!reply_.wanted() && changed_ == 0)) return answer();
    latest_ = *page.rest;
    const auto ended = std::move(ended_);
    awaitTurn();
    ended();
  }

  void beginName() {
    if (names_.empty()) return answer();
    served_ = false;
    objections_.clear();
    const Queue& queue = engine_.queue();
    const JobRange named = rangeOf(names_.front());
    unreleased_.push_back(named);
    if (const auto first = queue.jobs().find(named.front()); first && runsDag(*first->cluster)) {
      for (const Span& node : queue.dagNodes().jobsOf(named.cluster)) unreleased_.push_back(node.range);
    }
    releaseSome();
  }

  void releaseSome() {
    const Time now = engine_.now();
    const classad::WorkMeter slice;
    for (std::size_t count = 0;
         count < releasesInSlice && slice.work() < requestSliceWork && !unreleased_.empty(); ++count) {
      JobRange& left = unreleased_.front();
      const auto next = engine_.queue().jobs().from(left.front());
      if (left.count == 0 || !next || next->range.cluster != left.cluster ||
          next->range.first >= left.end()) {
        unreleased_.pop_front();
        continue;
      }
      const ProcId end = std::min(next->range.end(), left.end());
      const Span jobs = next->part(next->range.first, end - next->range.first);
      left = {left.cluster, end, left.end() - end};
      if (heldForGood(jobs) && !awaitsParents(jobs)) note(jobs, release(jobs, now));
    }
    if (unreleased_.empty()) return readPage(rangeOf(names_.front()));
    engine_.whenStored([self = shared_from_this()] {
      self->api_.loopTurns().runLater(self->caller_.user, [self] { self->releaseSome(); });
    });
  }

  std::optional<std::string> release(const Span& jobs, Time now) {
    Queue& queue = engine_.change();
    const std::string& owner = queue.jobs().clusters().at(jobs.range.cluster).owner;
    if (auto objection = releasing_.objection(jobs, owner, api_.config(), now)) return objection;
    if (const auto& edit = editOf(jobs)) {
      if (auto objection = queue.change(jobs, *edit, now)) return objection;
    }
    return queue.change(queue.jobs().within(jobs.range).front(), releasing_, now);
  }

  void readPage(JobRange range) {
    const auto page = std::make_shared<Page>();
    engine_.readHistory(
        [page, range, name = names_.front()](History& history) {
          page->response = responseOf([&] {
            const std::uint32_t size = history.size(name.cluster).value_or(0);
            page->known = name.proc.value_or(0) < size;
            // Of a sweep, those that were removed are not wanted, unless one is named.
            page->jobs = history.retriable(range, name.proc || size == 1, retriesInPage);
            return nlohmann::json();
          });
        },
        [self = shared_from_this(), page, range] { self->takePage(*page, range); });
  }

  void takePage(const Page& page, JobRange range) {
    if (page.response.status != 200) {
      reply_(page.response);
      return ended_();
    }
    for (const Span& job : page.jobs) note(job, retry(job));
    if (page.jobs.size() == retriesInPage) {
      const ProcId next = page.jobs.back().range.end();
      return readPage({range.cluster, next, range.end() - next});
    }
    const std::string name = names_.front().text();
    if (!served_ && problems_.size() < mostRetryProblems) {
      problems_.push_back(page.known
                              ? fmt::format("no job of {} has failed, so there is nothing to retry", name)
                              : noSuchJob(names_.front()).what());
    }
    names_.pop_front();
    beginName();
  }

  std::optional<std::string> retry(const Span& job) {
    if (job.range.count > 1) return "was removed together with others before it had run; submit it again";
    if (attr::relayStreams.of(*job.cluster->common))
      return "was run in the foreground, which its output has no way to reach; give the command again";
    if (runsDag(*job.cluster) && (memory_ || seconds_))
      return "is a DAG, whose nodes' files are read again; put the memory and time there";
    return engine_.change().retry(job, editOf(job), caller_, engine_.now());
  }

  Api& api_;
  Engine& engine_;
  ThreadTurns& turns_;
  Caller caller_;
  Reply reply_;
  JobChange releasing_;
  // By what each sets.
  std::map<std::map<std::string, std::string>, std::optional<JobChange>> edits_;
  std::function<void()> ended_;
  // Either it has only names, or it searches the history from `latest_` back.
  std::deque<JobName> names_;
  std::optional<Selection> search_;
  History::Position latest_ = std::numeric_limits<History::Position>::max();
  std::optional<std::int64_t> memory_;
  std::optional<std::int64_t> seconds_;
  std::int64_t changed_ = 0;
  std::vector<std::string> problems_;
  // For the first of `names_`.
  std::deque<JobRange> unreleased_;
  std::set<std::string> objections_;
  bool served_ = false;
};

}  // namespace

void addRetryRoute(Api& api) {
  const auto turns = std::make_shared<ThreadTurns>();
  api.add("POST", "/v1/jobs/retry", [&api, turns](const Request& request, const Reply& reply) {
    std::make_shared<RetryRequest>(api, *turns, request, reply)->awaitTurn();
  });
}

}  // namespace gangway
