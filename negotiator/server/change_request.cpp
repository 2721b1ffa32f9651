#include "negotiator/server/change_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/classad/budget.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxProblems = 20;
// Longer than other slices, since between two of them a job may start that the next is to remove.
constexpr std::size_t changeSliceWork = 1'000'000;
// Besides the steps of a constraint, for making a job's ad.
constexpr std::size_t workOfJobAd = 50;

class ChangeRequest : public std::enable_shared_from_this<ChangeRequest> {
 public:
  ChangeRequest(Api& api, Caller caller, Selection selection, JobChange change, Reply reply)
      : api_(api),
        table_(api.engine().queue().jobs()),
        caller_(std::move(caller)),
        selection_(std::move(selection)),
        change_(std::move(change)),
        reply_(std::move(reply)) {
    noteMissingNames();
    for (JobId next; const auto jobs = selection_.from(table_, next);) {
      next = {jobs->range.cluster, jobs->range.end()};
      // Others' jobs would be passed over, and their attributes may be costly.
      if (selection_.names.empty() && !change_.isAllowedFor(table_.clusters().at(jobs->range.cluster).owner))
        continue;
      (selection_.constraint ? untested_ : selected_).push_back(*jobs);
    }
  }

  void runSlice() {
    const classad::WorkMeter slice;
    const auto isDone = [this] { return untested_.empty() && selected_.empty(); };
    try {
      while (!isDone() && slice.work() < (untested_.empty() ? changeSliceWork : requestSliceWork))
        untested_.empty() ? changeNext() : testNext(slice);
    } catch (const Error& failure) {
      if (changed_ == 0) return reply_(HttpResponse::error(ErrorCode::invalidRequest, failure.what()));
      problems_.emplace_back(failure.what());
      return answer();
    }
    if (isDone()) return answer();
    // Once a job is changed, the rest follow even if the caller has gone.
    if (reply_.wanted() || changed_ > 0)
      api_.loopTurns().runLater(caller_.user, [self = shared_from_this()] { self->runSlice(); });
  }

 private:
  void noteMissingNames() {
    for (const JobName& name : selection_.names) {
      const auto first = table_.from(rangeOf(name).front());
      if (first && first->range.cluster == name.cluster && (!name.proc || first->range.first == *name.proc))
        continue;
      problems_.push_back(
          fmt::format("job {} is not in the queue; \"gangway history\" shows ended jobs", name.text()));
    }
  }

  // Tries the constraint on as much of the first untested span as the slice allows.
  void testNext(const classad::WorkMeter& slice) {
    const Span jobs = std::move(untested_.front());
    untested_.pop_front();
    const Time now = api_.engine().now();
    const bool byRow = selection_.differsByRow(jobs, now);
    // As a listing shows it, if the job has not moved on since it was selected.
    const auto current = table_.find(jobs.range.front());
    const LiveFacts live =
        current && current->state == jobs.state ? api_.engine().queue().liveFacts(jobs, now) : LiveFacts();
    const ProcId end = jobs.range.end();
    ProcId proc = jobs.range.first;
    do {
      classad::WorkMeter::add(workOfJobAd);
      const std::uint32_t count = byRow ? 1 : end - proc;
      if (selection_.admits(live.ad(jobs, proc), now)) select(jobs.part(proc, count));
      proc += count;
    } while (proc < end && slice.work() < requestSliceWork);
    if (proc < end) untested_.push_front(jobs.part(proc, end - proc));
  }

  void select(const Span& jobs) {
    Span* last = selected_.empty() ? nullptr : &selected_.back();
    // A named job stays a span of its own, to be answered for by its name.
    if (last != nullptr && last->state == jobs.state && last->range.cluster == jobs.range.cluster &&
        last->range.end() == jobs.range.first && !namesSingleJobs(jobs.range.cluster)) {
      last->range.count += jobs.range.count;
    } else {
      selected_.push_back(jobs);
    }
  }

  bool namesSingleJobs(ClusterId cluster) const {
    const auto named = std::ranges::lower_bound(selection_.names, cluster, {}, &JobName::cluster);
    return named != selection_.names.end() && named->proc;
  }

  // Changes the first selected span. Jobs that have got into another state since they were tested are tested
  // again.
  void changeNext() {
    const Span chosen = std::move(selected_.front());
    selected_.pop_front();
    const auto next = table_.from(chosen.range.front());
    const ProcId end = chosen.range.end();
    if (!next || next->range.cluster != chosen.range.cluster || next->range.first >= end) return;
    const Span jobs = next->part(next->range.first, std::min(next->range.end(), end) - next->range.first);
    if (jobs.range.end() < end) selected_.push_front(chosen.part(jobs.range.end(), end - jobs.range.end()));
    if (selection_.constraint && jobs.state != chosen.state) return untested_.push_back(jobs);

    // A broad selection passes over the jobs that it does not apply to. A name must apply to at least one.
    const std::string name = selection_.names.empty()              ? ""
                             : namesSingleJobs(jobs.range.cluster) ? jobs.range.front().text()
                                                                   : JobName{jobs.range.cluster}.text();
    if (auto objection = api_.engine().change().change(jobs, change_, api_.engine().now())) {
      objections_[name] = *std::move(objection);
    } else {
      changed_ += jobs.range.count;
      served_.insert(name);
    }
  }

  void answer() {
    for (const auto& [name, objection] : objections_) {
      if (!name.empty() && !served_.contains(name))
        problems_.push_back(fmt::format("job {} {}", name, objection));
    }
    if (problems_.size() > maxProblems) {
      problems_[maxProblems] = fmt::format("and {} more", problems_.size() - maxProblems);
      problems_.resize(maxProblems + 1);
    }
    const HttpResponse response =
        responseOf([this] { return nlohmann::json{{"changed", changed_}, {"problems", problems_}}; });
    api_.engine().whenStored([reply = reply_, response] { reply(response); });
  }

  Api& api_;
  const JobTable& table_;
  Caller caller_;
  Selection selection_;
  JobChange change_;
  Reply reply_;
  // Each with the state that it had when it was put there.
  std::deque<Span> untested_;
  std::deque<Span> selected_;
  std::int64_t changed_ = 0;
  std::vector<std::string> problems_;
  std::map<std::string, std::string> objections_;
  std::set<std::string> served_;
};

}  // namespace

void carryOut(Api& api, const Caller& caller, Selection selection, JobChange change, const Reply& reply) {
  if (const auto& failure = api.engine().storeFailure())
    throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
  std::make_shared<ChangeRequest>(api, caller, std::move(selection), std::move(change), reply)->runSlice();
}

}  // namespace gangway
