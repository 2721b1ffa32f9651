#include "negotiator/server/change_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxProblems = 20;
// Longer than other slices, since between two of them a job may start that the next is to remove.
constexpr std::size_t changeSliceWork = 1'000'000;
// Besides the steps of a constraint: for finding a span, for making a job's ad, and for changing a span.
constexpr std::size_t workOfFinding = 5;
constexpr std::size_t workOfJobAd = 50;
constexpr std::size_t workOfChange = 400;
// The loop works on one slice while the store commits another, and gets no further ahead than that.
constexpr int mostUnstoredSlices = 2;

struct Unedited {
  JobId first;
  std::string objection;
  std::int64_t count = 0;
};

// First it chooses all the jobs, so that a constraint which is too costly changes none. Then it changes them.
class ChangeRequest : public std::enable_shared_from_this<ChangeRequest> {
 public:
  ChangeRequest(Api& api, Caller caller, Selection selection, JobChange change, Reply reply)
      : api_(api),
        table_(api.engine().queue().jobs()),
        caller_(std::move(caller)),
        selection_(std::move(selection)),
        change_(std::move(change)),
        reply_(std::move(reply)),
        lastCluster_(api.engine().queue().counters().lastCluster) {
    noteMissingNames();
  }

  void runSlice() {
    const classad::WorkMeter slice;
    const std::int64_t changedBefore = changed_;
    now_ = api_.engine().now();
    rowAds_.clear();
    try {
      while (!isDone() && slice.work() < (isChoosing() ? requestSliceWork : changeSliceWork)) {
        if (!untested_.empty()) {
          testNext(slice);
        } else {
          cursor_ ? findNext() : changeNext();
        }
      }
    } catch (const Error& failure) {
      if (changed_ == 0) return reply_(HttpResponse::error(ErrorCode::invalidRequest, failure.what()));
      problems_.emplace_back(failure.what());
      return answer();
    }
    if (isDone()) return answer();
    if (changed_ > changedBefore) {
      ++unstoredSlices_;
      api_.engine().whenStored([self = shared_from_this()] {
        if (self->unstoredSlices_-- == mostUnstoredSlices) self->goOnLater();
      });
    }
    if (unstoredSlices_ < mostUnstoredSlices) goOnLater();
  }

 private:
  bool isChoosing() const { return cursor_ || !untested_.empty(); }
  bool isDone() const { return !isChoosing() && selected_.empty() && placed_.empty(); }

  void goOnLater() {
    // Once a job is changed, the rest follow even if the caller has gone.
    if (reply_.wanted() || changed_ > 0)
      api_.loopTurns().runLater(caller_.user, [self = shared_from_this()] { self->runSlice(); });
  }

  void findNext() {
    classad::WorkMeter::add(workOfFinding);
    const auto jobs = selection_.from(table_, *cursor_);
    if (!jobs || number(jobs->range.cluster) > lastCluster_) {
      cursor_.reset();
      placedGoLast_ = selected_.size() > changeSliceWork / workOfChange;
      return;
    }
    const ClusterId cluster = jobs->range.cluster;
    // Others' jobs would be passed over, and their attributes may be costly.
    const bool passedOver =
        selection_.names.empty() && !change_.isAllowedFor(table_.clusters().at(cluster).owner);
    cursor_ = {cluster, passedOver ? maxClusterRows : jobs->range.end()};
    if (!passedOver) (selection_.constraint ? untested_ : selected_).push_back(*jobs);
  }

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
    if (jobs.state->attempt || jobs.cluster->jobs() == 1) return testOne(jobs);
    RowAds& ads = rowAdsOf(jobs);
    const ProcId end = jobs.range.end();
    ProcId proc = jobs.range.first;
    do {
      const std::uint32_t count = ads.differ() ? 1 : end - proc;
      if (selection_.admits(ads.of(proc), now_)) select(jobs.part(proc, count));
      proc += count;
    } while (proc < end && slice.work() < requestSliceWork);
    if (proc < end) untested_.push_front(jobs.part(proc, end - proc));
  }

  void testOne(const Span& job) {
    classad::WorkMeter::add(workOfJobAd);
    // As a listing shows it, if the job has not moved on since it was found.
    const auto current = table_.find(job.range.front());
    const LiveFacts live =
        current && current->state == job.state ? api_.engine().queue().liveFacts(job, now_) : LiveFacts();
    if (selection_.admits(live.ad(job, job.range.first), now_)) select(job);
  }

  RowAds& rowAdsOf(const Span& jobs) {
    auto known = rowAds_.find(jobs.state.get());
    if (known != rowAds_.end()) return known->second;
    classad::WorkMeter::add(workOfJobAd);
    // If this costs too much, so does the evaluation that follows, which refuses the request.
    selection_.allowances.run({}, stepsPerJob, now_, [&] {
      known = rowAds_.try_emplace(jobs.state.get(), *selection_.constraint, jobs).first;
    });
    return known->second;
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
    if (selected_.empty()) {
      selected_.swap(placed_);
      placedGoLast_ = false;
    }
    classad::WorkMeter::add(workOfFinding);
    const Span chosen = std::move(selected_.front());
    selected_.pop_front();
    const auto next = table_.from(chosen.range.front());
    const ProcId end = chosen.range.end();
    if (!next || next->range.cluster != chosen.range.cluster || next->range.first >= end) return;
    const Span jobs = next->part(next->range.first, std::min(next->range.end(), end) - next->range.first);
    if (jobs.range.end() < end) selected_.push_front(chosen.part(jobs.range.end(), end - jobs.range.end()));
    if (selection_.constraint && jobs.state != chosen.state) return untested_.push_back(jobs);
    if (placedGoLast_ && jobs.state->placed) return placed_.push_back(jobs);
    classad::WorkMeter::add(workOfChange);

    // A broad selection passes over the jobs that it does not apply to. A name must apply to at least one.
    const std::string name = selection_.names.empty()              ? ""
                             : namesSingleJobs(jobs.range.cluster) ? jobs.range.front().text()
                                                                   : JobName{jobs.range.cluster}.text();
    if (auto objection = api_.engine().change().change(jobs, change_, now_)) {
      if (change_.isEdit() && jobs.state->status != JobStatus::removed) {
        Unedited& left = unedited_.try_emplace(name, jobs.range.front(), *objection).first->second;
        left.count += jobs.range.count;
      }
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
    for (const auto& [name, left] : unedited_) {
      if (!name.empty() && !served_.contains(name)) continue;
      problems_.push_back(fmt::format("{} could not be edited: job {} {}", counted(left.count, "job"),
                                      left.first.text(), left.objection));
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
  // Jobs that are submitted while the request runs are not meant.
  std::uint32_t lastCluster_;
  // The first job that has not been looked at, until all have been.
  std::optional<JobId> cursor_ = JobId{};
  // Each with the state that it had when it was put there.
  std::deque<Span> untested_;
  std::deque<Span> selected_;
  // In a change of several slices, the jobs that hold slots go last. Else the others would start in those.
  std::deque<Span> placed_;
  bool placedGoLast_ = false;
  // For one slice, whose changes all have one time so that they can share states.
  Time now_{};
  std::map<const JobState*, RowAds> rowAds_;
  int unstoredSlices_ = 0;
  std::int64_t changed_ = 0;
  std::vector<std::string> problems_;
  std::map<std::string, std::string> objections_;
  std::set<std::string> served_;
  // A job that is passed over needs no release, but one that misses an edit differs from the rest of its
  // sweep.
  std::map<std::string, Unedited> unedited_;
};

}  // namespace

void carryOut(Api& api, const Caller& caller, Selection selection, JobChange change, const Reply& reply) {
  if (const auto& failure = api.engine().storeFailure())
    throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
  std::make_shared<ChangeRequest>(api, caller, std::move(selection), std::move(change), reply)->runSlice();
}

}  // namespace gangway
