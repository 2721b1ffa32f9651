// The part of Runner that queues the nodes' jobs and follows them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/attributes/job_dag.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/runner.hpp"

namespace gangway::dag {
namespace {

// HTCondor's PROVISIONING_COMPLETE.
constexpr std::int64_t provisioningComplete = 2;

// For JOBSTATE_LOG; null for what it does not tell.
const char* eventName(const JobEvent& event) {
  if (event.code) return event.code == wasRemoved ? "JOB_ABORTED" : "JOB_TERMINATED";
  return event.kind == "submitted"  ? "SUBMIT"
         : event.kind == "started"  ? "EXECUTE"
         : event.kind == "held"     ? "JOB_HELD"
         : event.kind == "released" ? "JOB_RELEASED"
         : event.kind == "requeued" ? "JOB_EVICTED"
                                    : nullptr;
}

}  // namespace

void Runner::follow() {
  try {
    JobFeed feed(run_.client, attr::owner.of(run_.job), run_.id);
    if (!resumes_) feed.begin();
    post([this, found = resumes_ ? feed.survey() : std::vector<FoundCluster>()] { adopt(found); });
    while (true) {
      auto events = surveyWanted_.exchange(false) ? std::nullopt : feed.next();
      if (!events) {
        post([this, found = feed.survey()] { adopt(found); });
      } else if (!events->empty()) {
        post([this, heard = *std::move(events)] {
          for (const JobEvent& event : heard) hear(event);
        });
      }
    }
  } catch (const std::exception& failure) {
    post([cause = std::string(failure.what())] { throw Error("cannot follow the DAG's jobs: " + cause); });
  }
}

void Runner::adopt(const std::vector<FoundCluster>& found) {
  for (const FoundCluster& cluster : found) {
    const auto node = dag_.byName.find(cluster.node);
    if (node == dag_.byName.end()) continue;
    const Step step{node->second, cluster.retry, Part::jobs};
    if (!flow_.wants(step)) continue;
    if (!jobs_.clusters().contains(cluster.id)) {
      flow_.adopt(step);
      jobs_.add(cluster.id, step, cluster.jobs);
    }
    if (step.node == dag_.provisioner) askProvisioner(cluster.id);
    if (dag_.nodes[step.node].isOrdinary()) flow_.provisioned();
    for (const JobEvent& event : cluster.events) {
      if (jobs_.clusters().contains(cluster.id)) hearOfNode(event);
    }
  }
  if (!std::exchange(begun_, true) && resumes_) {
    reports_.dagEvent("RECOVERY_FINISHED");
    reports_.log(fmt::format("Going on with {} done and {} in the queue",
                             counted(flow_.count(Flow::Stage::done), "node"), jobs_.clusters().size()));
  }
}

void Runner::hear(const JobEvent& event) {
  if (number(event.jobs.cluster) == run_.id.cluster) {
    // This comes before the events of the jobs that go with it, and before the signal.
    if (event.kind == "removed") flow_.stop(Status::removed);
    if (event.kind == "held" || event.kind == "requeued") {
      journal_.flush(true);
      reports_.log("Stopped for now: " + event.reason);
      reports_.flush();
      dieBySignal();
    }
  } else if (jobs_.clusters().contains(event.jobs.cluster)) {
    hearOfNode(event);
  } else if (!submitting_.empty() && (event.kind == "submitted" || early_.contains(event.jobs.cluster))) {
    early_.try_emplace(event.jobs.cluster, submits_, std::vector<JobEvent>())
        .first->second.second.push_back(event);
  }
}

void Runner::hearOfNode(const JobEvent& event) {
  const Step step = jobs_.clusters().at(event.jobs.cluster).step;
  const Node& node = dag_.nodes[step.node];
  reports_.countJobs(event);
  if (const char* name = dag_.jobStateLog.empty() ? nullptr : eventName(event)) {
    for (ProcId job = event.jobs.first; job < event.jobs.end(); ++job)
      reports_.nodeEvent(step, name, JobId{event.jobs.cluster, job}.text());
  }
  if (step.node == dag_.provisioner && (event.kind == "edited" || event.code))
    askProvisioner(event.jobs.cluster);
  NodeJobs::News news = jobs_.apply(event);
  if (news.held) {
    reports_.log(
        fmt::format("Node {}: job {} is held: {}", node.name, event.jobs.front().text(), event.reason));
    if (node.script(Script::Kind::hold) != nullptr) holdScripts_.push_back(step);
  }
  if (news.remove)
    remove({std::to_string(number(event.jobs.cluster))},
           fmt::format("its node {:.200} has failed", node.name));
  if (!news.result) return;
  reports_.nodeEvent(step, news.result->code == 0 ? "JOB_SUCCESS" : "JOB_FAILURE",
                     std::to_string(news.result->code));
  take(*std::move(news.result));
}

bool Runner::maySubmit() const {
  const std::int64_t idle = jobs_.count(JobStatus::idle) + std::ssize(submitting_);
  return !idleSubmitters_.empty() && (settings_.maxIdle == 0 || idle < settings_.maxIdle) &&
         timeSinceBoot() >= nextSubmit_;
}

void Runner::submit(Step step, int attempt) {
  if (flow_.isStopped() && step.node != dag_.final) return take({step, wasRemoved});
  Worker* worker = idleSubmitters_.back();
  idleSubmitters_.pop_back();
  submitting_.insert(++submits_);
  submitPriority_ = dag_.nodes[step.node].priority;
  nextSubmit_ = timeSinceBoot() + std::chrono::seconds(settings_.submitDelay);
  const Circumstances now{flow_.status(), flow_.count(Flow::Stage::failed)};
  worker->run([this, worker, step, attempt, now, serial = submits_] {
    std::optional<Submitted> done;
    std::string cause;
    try {
      done = submitNode(run_, step, now);
    } catch (const std::exception& failure) {
      cause = failure.what();
    }
    post([this, worker, step, attempt, serial, done = std::move(done), cause = std::move(cause)] {
      idleSubmitters_.push_back(worker);
      submitting_.erase(serial);
      done ? submitted(step, *done) : refused(step, attempt, cause);
      std::erase_if(early_, [&](const auto& entry) {
        return submitting_.empty() || entry.second.first < *submitting_.begin();
      });
    });
  });
}

void Runner::submitted(Step step, const Submitted& done) {
  const std::string id = std::to_string(number(done.cluster));
  for (const std::string& warning : done.warnings) reports_.warn(warning);
  reports_.log(fmt::format("Node {}: queued {} as cluster {}", dag_.nodes[step.node].name,
                           counted(done.jobs, "job"), id));
  // A survey may have found it first.
  if (!flow_.wants(step)) return;
  NodeJobs::Tracked& cluster = jobs_.add(done.cluster, step, static_cast<std::uint32_t>(done.jobs));
  cluster.unheardSince = timeSinceBoot();
  if (workStopped_ && step.node != dag_.final && !std::exchange(cluster.removing, true))
    remove({id}, "its DAG was stopped");
  const auto early = early_.extract(done.cluster);
  if (!early) return;
  for (const JobEvent& event : early.mapped().second) {
    if (jobs_.clusters().contains(done.cluster)) hearOfNode(event);
  }
}

void Runner::refused(Step step, int attempt, const std::string& cause) {
  // A file that a node has just written may take a moment to show on a network drive.
  if (attempt < settings_.submitAttempts) {
    const std::chrono::seconds pause(1 << std::min(attempt - 1, 6));
    return later(pause, [this, step, attempt] { resubmits_.emplace_back(step, attempt + 1); });
  }
  causes_[step.node] = cause;
  reports_.nodeEvent(step, "SUBMIT_FAILURE", "-");
  take({step, notSubmitted});
}

void Runner::remove(std::vector<std::string> ids, const std::string& reason) {
  if (ids.empty()) return;
  changer_.run(
      [this, change = Change{.action = "remove", .selection = {.ids = std::move(ids)}, .reason = reason}] {
        persist([&] { changeJobs(run_.client, change); });
      });
}

// It blocks, so that the answer is there before the job's end is taken.
void Runner::askProvisioner(ClusterId cluster) {
  persist([&] {
    if (attr::provisionerState.of(describeJob(run_.client, {cluster, 0}).ad) >= provisioningComplete)
      flow_.provisioned();
  });
}

}  // namespace gangway::dag
