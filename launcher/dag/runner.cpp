#include "launcher/dag/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/attributes/job_dag.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/rescue.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::dag {
namespace {

using namespace std::chrono_literals;

// Their commits are grouped, so each waits for the disk at the same time as the others.
constexpr int submitThreads = 16;
constexpr Duration tickPause = 500ms;
constexpr Duration syncPause = 5s;
// For the ends of jobs that came before the order to stop.
constexpr Duration endingPause = 2s;

const char* scriptName(Part part) {
  return part == Part::pre ? "PRE" : "POST";
}

}  // namespace

void dieBySignal() {
  std::signal(SIGTERM, SIG_DFL);
  std::raise(SIGTERM);
  std::abort();
}

void keepBackRemoval(bool keep) {
  sigset_t removal;
  ::sigemptyset(&removal);
  ::sigaddset(&removal, SIGUSR1);
  ::pthread_sigmask(keep ? SIG_BLOCK : SIG_UNBLOCK, &removal, nullptr);
}

void editDag(const Client& client, std::uint32_t cluster, const std::map<std::string, std::string>& set) {
  persist([&] {
    changeJobs(client, {.action = "edit", .selection = {.ids = {std::to_string(cluster)}}, .set = set});
  });
}

void holdDag(const Client& client, std::uint32_t cluster, const std::string& cause) {
  printNote(cause);
  const std::string reason =
      fmt::format("{:.1500}; once that is mended, \"gangway release\" lets the DAG go on",
                  cause.substr(0, cause.find('\n')));
  persist([&] {
    changeJobs(client, {.action = "hold", .selection = {.ids = {std::to_string(cluster)}}, .reason = reason});
  });
  dieBySignal();
}

Runner::Runner(const RunFacts& run, Journal& journal, bool resumes)
    : run_(run),
      dag_(run.workflow.dag),
      settings_(run.workflow.settings),
      journal_(journal),
      resumes_(resumes),
      flow_(run.workflow),
      jobs_(run.workflow),
      reports_(run, flow_, jobs_),
      scripts_(run) {}

void Runner::run() {
  const Signals signals(loop_, {SIGTERM, SIGUSR1, SIGCHLD}, [this](int signal) {
    if (signal == SIGTERM) ending_ = true;
    post([this, signal] { signalled(signal); });
  });
  keepBackRemoval(false);
  for (int count = 0; count < submitThreads; ++count)
    idleSubmitters_.push_back(submitters_.emplace_back(std::make_unique<Worker>(loop_)).get());
  reports_.dagEvent(fmt::format("DAGMAN_STARTED {}.0", run_.id.cluster));
  reports_.log(
      fmt::format("Job {} runs {}, with {}{}", run_.id.cluster, join(run_.request.files, " "),
                  counted(flow_.total(), "node"),
                  journal_.header()->rescueFile.empty() ? "" : ", from " + journal_.header()->rescueFile));
  for (const std::string& warning : dag_.warnings) reports_.warn(warning);
  if (resumes_) {
    reports_.dagEvent("RECOVERY_STARTED");
    journal_.replay(dag_, [this](Result result) { flow_.finish(std::move(result)); });
  }
  std::thread([this] { follow(); }).detach();
  post([this] { tick(); });
  loop_.run();
  std::abort();
}

void Runner::post(std::function<void()> task) {
  const auto guarded = [this](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      reports_.log(failure.what());
      reports_.flush();
      holdDag(run_.client, run_.id.cluster, failure.what());
    }
  };
  loop_.post([this, guarded, task = std::move(task)] {
    guarded(task);
    // What else is ready comes first, and shares one write of the journal.
    if (std::exchange(proceeds_, true)) return;
    loop_.post([this, guarded] {
      proceeds_ = false;
      guarded([this] { proceed(); });
    });
  });
}

void Runner::later(Duration delay, std::function<void()> task) {
  due_.emplace(timeSinceBoot() + delay, std::move(task));
  timer_.after(due_.begin()->first - timeSinceBoot(), [this] { runDue(); });
}

void Runner::runDue() {
  while (!due_.empty() && due_.begin()->first <= timeSinceBoot())
    post(std::move(due_.extract(due_.begin()).mapped()));
  if (!due_.empty()) timer_.after(due_.begin()->first - timeSinceBoot(), [this] { runDue(); });
}

void Runner::signalled(int signal) {
  if (signal == SIGUSR1) flow_.stop(Status::removed);
  if (signal == SIGTERM) {
    later(endingPause, [this] {
      journal_.flush(true);
      dieBySignal();
    });
  }
  for (Scripts::End& end : scripts_.reap()) {
    // A host that shuts down may get to the script a moment before this process.
    if (!flow_.isStopped() && (end.code == -SIGTERM || end.code == -SIGKILL || end.code == -SIGUSR1)) {
      later(1s, [this, end = std::move(end)] { scriptEnded(end); });
    } else {
      scriptEnded(end);
    }
  }
}

void Runner::proceed() {
  journal_.flush();
  if (begun_ && !ending_) {
    if (flow_.isStopped() && !std::exchange(workStopped_, true)) stopWork();
    for (; !resubmits_.empty() && !idleSubmitters_.empty(); resubmits_.pop_front())
      submit(resubmits_.front().first, resubmits_.front().second);
    // Submits that overlap may overtake each other, so they must be of one priority.
    while (const auto step =
               flow_.next(maySubmit(), submitting_.empty() ? std::nullopt : std::optional(submitPriority_)))
      carryOut(*step);
    for (; !holdScripts_.empty() &&
           (settings_.maxHold == 0 || scripts_.count(Script::Kind::hold) < settings_.maxHold);
         holdScripts_.pop_front())
      scripts_.start(holdScripts_.front(), Script::Kind::hold, flow_);
    // A NOOP node has its result at once, and may have aborted the DAG.
    if (flow_.isStopped() && !workStopped_) return post([] {});
    if (flow_.isOver() && submitting_.empty()) finish();
  }
  journal_.flush();
  reports_.flush();
}

void Runner::carryOut(Step step) {
  const Node& node = dag_.nodes[step.node];
  const bool isFirst =
      step.retry == 0 && step.part == (node.script(Script::Kind::pre) != nullptr ? Part::pre : Part::jobs);
  if (const auto point = dag_.savePoints.find(step.node); isFirst && point != dag_.savePoints.end()) {
    try {
      writeSavePoint(point->second, run_.workflow, flow_);
    } catch (const Error& failure) {
      reports_.warn(failure.what());
    }
  }
  if (step.part == Part::jobs) return node.noop ? take({step}) : submit(step, 1);
  reports_.log(fmt::format("Node {}: running its {} script", node.name, scriptName(step.part)));
  reports_.nodeEvent(step, fmt::format("{}_SCRIPT_STARTED", scriptName(step.part)), "-");
  scripts_.start(step, step.part == Part::pre ? Script::Kind::pre : Script::Kind::post, flow_);
}

void Runner::scriptEnded(const Scripts::End& end) {
  if (end.kind == Script::Kind::hold || ending_) return;
  const Step step = end.step;
  const Script& script = *dag_.nodes[step.node].script(end.kind);
  if (end.code == script.deferStatus && end.fault.empty()) {
    flow_.defer(step);
    return later(std::chrono::seconds(script.deferSeconds), [this, step] { flow_.resume(step); });
  }
  if (!end.fault.empty()) causes_[step.node] = end.fault;
  reports_.nodeEvent(
      step, fmt::format("{}_SCRIPT_{}", scriptName(step.part), end.code == 0 ? "SUCCESS" : "FAILURE"), "-");
  take({step, end.code});
}

void Runner::take(Result result) {
  const Step step = result.step;
  if (!flow_.wants(step)) return;
  journal_.add(dag_, result);
  flow_.finish(std::move(result));
  const Node& node = dag_.nodes[step.node];
  const Flow::State& state = flow_.state(step.node);
  const auto cause = causes_.find(step.node);
  reports_.log(fmt::format("Node {}: {}{}{}", node.name, endOfNode(node, state),
                           cause == causes_.end() ? "" : ": " + cause->second,
                           state.stage == Flow::Stage::done     ? "; it is done"
                           : state.stage == Flow::Stage::failed ? "; it has failed"
                           : state.retry > step.retry
                               ? fmt::format("; retry {} of {} follows", state.retry, node.retries)
                               : ""));
  if (state.stage == Flow::Stage::done || state.retry > step.retry) causes_.erase(step.node);
}

void Runner::tick() {
  later(tickPause, [this] { tick(); });
  flow_.setHalted(::access((run_.request.primary() + ".halt").c_str(), F_OK) == 0);
  if (!begun_) return;
  const Duration now = timeSinceBoot();
  if (now >= nextSync_) {
    journal_.flush(true);
    nextSync_ = now + syncPause;
    // The answer to a repeated submit may name a cluster whose events have passed.
    const auto isUnheard = [&](const auto& entry) {
      return entry.second.unheardSince.value_or(now) + 30s < now;
    };
    if (std::ranges::any_of(jobs_.clusters(), isUnheard)) surveyWanted_ = true;
  }
  reports_.update();
  std::map<std::string, std::string> set = progress();
  if (publishing_ || set == published_ || flow_.status() == Status::removed) return;
  publishing_ = true;
  published_ = set;
  changer_.run([this, set = std::move(set)] { editDag(run_.client, run_.id.cluster, set); },
               [this] { publishing_ = false; });
}

void Runner::stopWork() {
  reports_.log(message());
  scripts_.kill();
  holdScripts_.clear();
  std::vector<std::string> ids;
  for (auto& [id, cluster] : jobs_.clusters()) {
    if (cluster.step.node != dag_.final && !std::exchange(cluster.removing, true))
      ids.push_back(std::to_string(number(id)));
  }
  remove(std::move(ids), "its DAG was stopped");
}

std::map<std::string, std::string> Runner::progress() const {
  using Stage = Flow::Stage;
  const auto sum = [&](std::initializer_list<Stage> stages) {
    std::int64_t count = 0;
    for (const Stage stage : stages) count += flow_.count(stage);
    return count;
  };
  const std::int64_t pre = sum({Stage::pre, Stage::preDeferred});
  const std::int64_t post = sum({Stage::awaitsPost, Stage::post, Stage::postDeferred});
  const auto isSubdag = [&](const auto& entry) {
    return dag_.nodes[entry.second.step.node].kind == Node::Kind::subdag;
  };
  // The queue looks into the sub-DAGs itself.
  const bool stalled = pre + post + jobs_.count(JobStatus::idle) == 0 && submitting_.empty() &&
                       scripts_.empty() &&
                       jobs_.count(JobStatus::running) <= std::ranges::count_if(jobs_.clusters(), isSubdag) &&
                       jobs_.count(JobStatus::running) + jobs_.count(JobStatus::held) > 0;
  return {{attr::dagStatus, std::to_string(static_cast<int>(flow_.status()))},
          {attr::dagMessage, classad::Value(message()).text()},
          {attr::dagStalled, stalled ? "true" : "false"},
          {attr::dagNodesTotal, std::to_string(flow_.total())},
          {attr::dagNodesDone, std::to_string(sum({Stage::done}))},
          {attr::dagNodesFailed, std::to_string(sum({Stage::failed}))},
          {attr::dagNodesFutile, std::to_string(sum({Stage::futile}))},
          {attr::dagNodesUnready, std::to_string(sum({Stage::unready}))},
          {attr::dagNodesReady, std::to_string(sum({Stage::awaitsPre, Stage::awaitsSubmit}))},
          {attr::dagNodesPrerun, std::to_string(pre)},
          {attr::dagNodesQueued, std::to_string(sum({Stage::queued}))},
          {attr::dagNodesPostrun, std::to_string(post)}};
}

std::string Runner::message() const {
  constexpr std::size_t mostNamed = 3;
  const auto told = [&](NodeIndex node) {
    const auto cause = causes_.find(node);
    return fmt::format(
        "{}{:.500}", endOfNode(dag_.nodes[node], flow_.state(node)),
        cause == causes_.end() ? "" : ": " + cause->second.substr(0, cause->second.find('\n')));
  };
  if (const auto node = flow_.abortedBy())
    return fmt::format("Node {} has aborted the DAG: {}", dag_.nodes[*node].name, told(*node));
  if (flow_.status() == Status::removed) return "The DAG was removed";
  if (flow_.status() == Status::halted)
    return fmt::format("The DAG is halted by the file {}.halt", run_.request.primary());
  std::vector<std::string> clauses;
  for (const NodeIndex node : flow_.failures()) {
    if (clauses.size() == mostNamed) break;
    clauses.push_back(fmt::format("Node {} has failed: {}", dag_.nodes[node].name, told(node)));
  }
  if (flow_.failures().size() > mostNamed)
    clauses.push_back(fmt::format("So have {} more", flow_.failures().size() - mostNamed));
  if (clauses.empty() && flow_.isOver() && flow_.exitStatus() != 0)
    return "Nodes are left that cannot start: their category's MAXJOBS is 0, or the PROVISIONER never set "
           "ProvisionerState = 2";
  return join(clauses, ". ");
}

void Runner::finish() {
  const int status = flow_.exitStatus();
  if (const std::string text = message(); !text.empty()) reports_.log(text);
  reports_.log(fmt::format("{} of {} done", flow_.count(Flow::Stage::done), counted(flow_.total(), "node")));
  const bool succeeded = status == 0 && flow_.status() != Status::removed;
  if (!succeeded) reports_.log("Wrote " + writeRescueFile(run_.request, run_.workflow, flow_));
  journal_.end(status);
  // Or the next run would leave out their nodes, and build on stale results. Until the end is in the journal,
  // a restart needs them.
  if (succeeded) setRescueFilesAside(run_.request, 0);
  reports_.finish(status, rescueNumberOf(journal_.header()->rescueFile));
  // Behind the changes that are under way.
  ending_ = true;
  changer_.run([this, status, set = progress()] {
    try {
      editDag(run_.client, run_.id.cluster, set);
    } catch (const Error& failure) {
      printWarning(failure.what());
    }
    std::_Exit(status);
  });
  while (true) ::pause();
}

}  // namespace gangway::dag
