// One run of gangway-loadgen: takes a trial pool through its phases, measuring each (docs/performance.md).
#pragma once

#include <deque>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "agents/loadgen/pretend_nodes.hpp"
#include "agents/loadgen/pretend_submit_host.hpp"
#include "agents/loadgen/trial_pool.hpp"

namespace gangway::loadgen {

class Trial {
 public:
  using Report = std::function<void(const nlohmann::json& phase)>;

  // Both throw Error.
  Trial(const Options& options, Report report);
  void run();

 private:
  struct Totals {
    std::int64_t all = 0;
    std::int64_t running = 0;
  };

  // What a phase's figures count from.
  struct Baseline {
    Histogram passes;
    Histogram commits;
    double cpuSeconds = 0;
  };

  // `work` may set figures of its own, "seconds" among them.
  void measure(const std::string& name, const std::function<void(nlohmann::json& phase)>& work);
  Baseline histograms();

  void join();
  void submit(std::int64_t first);
  void fill(nlohmann::json& phase);
  // The negotiator reads and judges misfits in slices, long after it has answered. This keeps that work in
  // the phase that caused it.
  void awaitMisfits();
  void runCommand(const std::string& command, nlohmann::json& phase);
  void restart(nlohmann::json& phase);
  void runEmpty();

  // Runs the loop until `done`.
  void await(const std::string& what, const std::function<bool()>& done);
  void pause(Duration time);
  // As an admin. The answer's body.
  std::string ask(const std::string& method, const std::string& target, const std::string& body = "");
  Totals totals();
  // With the jobs' clocks stopped, and every end stored.
  Totals settledTotals();
  void probe();
  bool allPresent() const { return board_.present == options_.nodes + options_.submitHosts; }

  const Options& options_;
  Report report_;
  Loop loop_;
  // Before the pool, so that no signal leaves its directory behind.
  std::optional<int> interruptedBy_;
  Signals signals_;
  TrialPool pool_;
  Switchboard board_;
  PretendNodes nodes_;
  std::deque<PretendSubmitHost> hosts_;
  bool filled_ = false;
  Baseline baseline_;
  Timer probeTimer_;
  Samples answers_;
  Clock::time_point phaseBegan_;
};

}  // namespace gangway::loadgen
