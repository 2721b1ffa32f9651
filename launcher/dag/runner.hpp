// Runs a DAG: carries out the flow's steps, and brings it their results. It may be killed at any moment. Its
// successor replays the journal, asks the pool for the jobs that the run has queued, and goes on.
//
// All of it runs on one loop, but for the calls to the pool: one thread follows the owner's jobs, a few queue
// nodes, and one makes the other changes.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/transport/worker.hpp"
#include "launcher/dag/reports.hpp"
#include "launcher/dag/scripts.hpp"

namespace gangway::dag {

// Without an exit status, the DAG's job is queued again rather than complete.
[[noreturn]] void dieBySignal();
// The signal for a removal waits until the runner can write a rescue file and run the FINAL node.
void keepBackRemoval(bool keep);
// Sets attributes of the DAG's job, each to an expression.
void editDag(const Client& client, std::uint32_t cluster, const std::map<std::string, std::string>& set);
// Holds the DAG's job for a fault that its user can mend, and ends this process. Nothing is lost.
[[noreturn]] void holdDag(const Client& client, std::uint32_t cluster, const std::string& cause);

class Runner {
 public:
  // With `resumes`, an earlier process of the run may have queued jobs.
  Runner(const RunFacts& run, Journal& journal, bool resumes);

  // Ends the process.
  [[noreturn]] void run();

 private:
  // In runner.cpp: the course of the run.
  void post(std::function<void()> task);
  void later(Duration delay, std::function<void()> task);
  void runDue();
  void signalled(int signal);
  void proceed();
  void carryOut(Step step);
  void take(Result result);
  void scriptEnded(const Scripts::End& end);
  void tick();
  void stopWork();
  std::map<std::string, std::string> progress() const;
  std::string message() const;
  [[noreturn]] void finish();

  // In runner_jobs.cpp: the nodes' jobs.
  void follow();
  void adopt(const std::vector<FoundCluster>& found);
  void hear(const JobEvent& event);
  void hearOfNode(const JobEvent& event);
  bool maySubmit() const;
  void submit(Step step, int attempt);
  void submitted(Step step, const Submitted& done);
  void refused(Step step, int attempt, const std::string& cause);
  void remove(std::vector<std::string> ids, const std::string& reason);
  void askProvisioner(ClusterId cluster);

  const RunFacts& run_;
  const Dag& dag_;
  const Settings& settings_;
  Journal& journal_;
  bool resumes_;
  Flow flow_;
  NodeJobs jobs_;
  Reports reports_;
  Scripts scripts_;
  Loop loop_;
  Timer timer_{loop_};
  std::multimap<Duration, std::function<void()>> due_;
  std::vector<std::unique_ptr<Worker>> submitters_;
  std::vector<Worker*> idleSubmitters_;
  Worker changer_{loop_};

  // Nothing begins until the pool has said what an earlier process left.
  bool begun_ = false;
  bool proceeds_ = false;
  // The process has been told to end. A script that ends from now on was stopped with it.
  bool ending_ = false;
  bool workStopped_ = false;
  // The submits that are under way, by the order in which they began, and their nodes' priority.
  std::set<std::uint64_t> submitting_;
  std::uint64_t submits_ = 0;
  int submitPriority_ = 0;
  // Those that were refused, and are to be tried again.
  std::deque<std::pair<Step, int>> resubmits_;
  Duration nextSubmit_{};
  // An event may come before the answer to its submit. Each cluster's are kept with the value that `submits_`
  // had at the first, for as long as a submit from before that is under way.
  std::map<ClusterId, std::pair<std::uint64_t, std::vector<JobEvent>>> early_;
  std::atomic<bool> surveyWanted_ = false;
  std::deque<Step> holdScripts_;
  // What more is known of why a node's last part failed.
  std::map<NodeIndex, std::string> causes_;
  std::map<std::string, std::string> published_;
  bool publishing_ = false;
  Duration nextSync_{};
};

}  // namespace gangway::dag
