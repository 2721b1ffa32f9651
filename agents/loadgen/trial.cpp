#include "agents/loadgen/trial.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "agents/loadgen/workload.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::loadgen {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

constexpr Duration probePause = 10ms;
constexpr int submitsUnderWayAtEachHost = 8;

std::string refusalOf(const wire::Answer& answer) {
  if (answer.status == 0) return "the connection to the negotiator was lost";
  const json body = json::parse(answer.body, nullptr, false);
  return body.is_object() ? body.value("error", answer.body) : answer.body;
}

void addActivity(json& phase, const Activity& activity) {
  phase["started"] = activity.started;
  phase["ended"] = activity.ended;
  phase["repeated"] = activity.repeated;
  phase["stopped"] = activity.stopped;
  phase["left_idle"] = activity.leftIdle;
  phase["acknowledge_ms"] = activity.acknowledged.summary();
  phase["refill_ms"] = activity.refilled.summary();
  phase["refill_single_ms"] = activity.refilledAfterSingle.summary();
}

void addFootprint(json& phase, const Footprint& used) {
  phase["resident_bytes"] = used.residentBytes;
  phase["peak_bytes"] = used.peakBytes;
  phase["descriptors"] = used.descriptors;
  phase["store_bytes"] = used.storeBytes;
  phase["log_bytes"] = used.logBytes;
  phase["submit_agent_bytes"] = used.submitAgentBytes;
}

}  // namespace

Trial::Trial(const Options& options, Report report)
    : options_(options),
      report_(std::move(report)),
      signals_(loop_, {SIGINT, SIGTERM, SIGHUP}, [this](int signal) { interruptedBy_ = signal; }),
      pool_(options),
      board_{loop_, pool_.address(), Authority::load(pool_.home().authority())},
      nodes_(board_, options),
      probeTimer_(loop_) {
  for (std::int64_t number = 1; number <= options.submitHosts; ++number)
    hosts_.emplace_back(board_, fmt::format("login{}", number));
}

void Trial::run() {
  for (PretendSubmitHost& host : hosts_) host.connect();
  await("the negotiator to start", [this] {
    return board_.present == options_.submitHosts && ::access(pool_.home().apiSocket().c_str(), F_OK) == 0;
  });
  probe();
  measure("start", [](json&) {});
  measure("join", [this](json&) { join(); });
  // So that the queued jobs and the running ones are weighed apart.
  ask("POST", "/v1/nodes/drain", R"({"all": true})");
  measure("submit", [this](json&) {
    submit(0);
    awaitMisfits();
  });
  measure("fill", [this](json& phase) { fill(phase); });
  filled_ = true;
  if (options_.steady > 0s) measure("steady", [this](json&) { pause(options_.steady); });
  for (const std::string& command : options_.commands)
    measure("during", [&](json& phase) { runCommand(command, phase); });
  if (options_.restart) measure("restart", [this](json& phase) { restart(phase); });
  for (std::int64_t wave = 0; wave < options_.waves; ++wave) {
    measure("wave", [&](json&) {
      if (wave > 0) submit(misfitSubmits(options_));
      runEmpty();
    });
  }
}

Trial::Baseline Trial::histograms() {
  const std::string metrics = ask("GET", "/metrics");
  return {{metrics, "gangway_pass_seconds"}, {metrics, "gangway_store_commit_seconds"}};
}

void Trial::measure(const std::string& name, const std::function<void(json& phase)>& work) {
  baseline_ = histograms();
  // Jobs end only within phases, so that each end is counted in one.
  nodes_.runClocks(filled_);
  baseline_.cpuSeconds = pool_.footprint().cpuSeconds;
  nodes_.takeActivity();
  answers_ = {};
  const std::int64_t losses = board_.losses;
  board_.startBytes = 0;
  const std::clock_t ownCpu = std::clock();
  phaseBegan_ = Clock::now();
  json phase;
  phase["name"] = name;

  work(phase);

  if (!phase.contains("seconds")) phase["seconds"] = inSeconds(Clock::now() - phaseBegan_);
  phase["loadgen_cpu_seconds"] = static_cast<double>(std::clock() - ownCpu) / CLOCKS_PER_SEC;
  phase["disconnects"] = board_.losses - losses;
  phase["start_order_bytes"] = board_.startBytes;
  phase["answer_ms"] = answers_.summary();
  addActivity(phase, nodes_.takeActivity());
  const Footprint used = pool_.footprint();
  phase["cpu_seconds"] = used.cpuSeconds - baseline_.cpuSeconds;
  addFootprint(phase, used);
  nodes_.runClocks(false);
  const Baseline after = histograms();
  phase["pass_ms"] = after.passes.summarySince(baseline_.passes);
  phase["commit_ms"] = after.commits.summarySince(baseline_.commits);
  const Totals jobs = totals();
  phase["queued"] = jobs.all;
  phase["running"] = jobs.running;
  report_(phase);
}

void Trial::join() {
  nodes_.connect();
  await("the nodes to join", [this] { return allPresent(); });
}

void Trial::submit(std::int64_t first) {
  // Shared with the answers, which may outlive a failure here.
  const auto underWay = std::make_shared<std::int64_t>();
  std::int64_t next = first;
  await("the submits", [&] {
    for (; next < allSubmits(options_) && *underWay < submitsUnderWayAtEachHost * options_.submitHosts;
         ++next) {
      ++*underWay;
      hosts_[static_cast<std::size_t>(next) % hosts_.size()].call(
          submitCall(options_, next), [this, underWay](const wire::Answer& answer) {
            if (answer.status != 200) board_.failure = "a submit failed: " + refusalOf(answer);
            --*underWay;
            loop_.stop();
          });
    }
    return *underWay == 0;
  });
}

void Trial::fill(json& phase) {
  ask("POST", "/v1/nodes/resume", R"({"all": true})");
  // Passes follow one another at once, so the pool is full when a while brings nothing new.
  for (std::int64_t before = -1, now = 0; (now = totals().running) != before; before = now) {
    await("the start orders", [&] { return nodes_.jobs() >= now && !nodes_.anyPrepared(); });
    pause(50ms);
  }
  phase["seconds"] = inSeconds(std::max(nodes_.activity().lastStart, phaseBegan_) - phaseBegan_);
  awaitMisfits();
}

void Trial::awaitMisfits() {
  if (options_.misfits == 0) return;
  // While slices are left, one pass follows another.
  for (Histogram before = histograms().passes;;) {
    pause(100ms);
    Histogram after = histograms().passes;
    if (after.summarySince(before).at("count") == 0) return;
    before = std::move(after);
  }
}

void Trial::runCommand(const std::string& command, json& phase) {
  std::optional<Child> child;
  pool_.startCommand(command, child);
  await("\"" + command + "\"", [&] { return child->status().has_value(); });
  if (child->status() != 0)
    throw Error(fmt::format("\"{}\" failed with status {}", command, *child->status()));
  phase["command"] = command;
}

void Trial::restart(json& phase) {
  const Totals before = settledTotals();
  nodes_.takeActivity();
  const std::int64_t losses = board_.losses + board_.present;
  const Clock::time_point began = Clock::now();
  pool_.restart();
  baseline_ = {};
  nodes_.runClocks(true);
  await("the agents to come back", [&] { return board_.losses >= losses && allPresent(); });
  phase["seconds"] = inSeconds(Clock::now() - began);
  const Totals after = settledTotals();
  phase["lost"] = before.all - nodes_.activity().ended - after.all;
}

void Trial::runEmpty() {
  const Clock::time_point deadline = Clock::now() + options_.timeout;
  for (Totals left; (left = totals()).all > options_.misfits; pause(50ms)) {
    if (Clock::now() > deadline) {
      throw Error(fmt::format("{} jobs are still queued after {}; shorten --run-time, or raise --patience",
                              left.all, formatDuration(options_.timeout)));
    }
  }
  await("the last ends to be stored", [this] { return nodes_.jobs() == 0; });
}

void Trial::await(const std::string& what, const std::function<bool()>& done) {
  const Clock::time_point deadline = Clock::now() + options_.timeout;
  Timer look(loop_);
  while (true) {
    if (interruptedBy_) throw Error("interrupted");
    pool_.check();
    if (board_.failure) throw Error(*board_.failure);
    if (done()) return;
    if (Clock::now() > deadline) {
      throw Error(fmt::format("waited {} for {}{}; raise --patience, or try a smaller pool",
                              formatDuration(options_.timeout), what,
                              allPresent() ? "" : " (an agent's last problem: " + board_.lastProblem + ")"));
    }
    look.after(2ms, [this] { loop_.stop(); });
    loop_.run();
  }
}

void Trial::pause(Duration time) {
  const Clock::time_point until = Clock::now() + time;
  // In steps, as a pause may be longer than the timeout.
  while (Clock::now() < until) {
    const Clock::time_point step = std::min(until, Clock::now() + options_.timeout / 2);
    await("a pause", [step] { return Clock::now() >= step; });
  }
}

std::string Trial::ask(const std::string& method, const std::string& target, const std::string& body) {
  const auto answer = std::make_shared<std::optional<wire::Answer>>();
  hosts_.front().call({.user = userName(::geteuid()), .method = method, .target = target, .body = body},
                      [answer](const wire::Answer& given) { *answer = given; });
  await("an answer to " + target, [&] { return answer->has_value(); });
  if ((*answer)->status != 200)
    throw Error(fmt::format("{} {} failed: {}", method, target, refusalOf(**answer)));
  return (*answer)->body;
}

Trial::Totals Trial::totals() {
  const json counts = json::parse(ask("GET", "/v1/totals"));
  const auto count = [&](const char* state) { return counts.at(state).get<std::int64_t>(); };
  return {count("idle") + count("running") + count("held") + count("removing"), count("running")};
}

Trial::Totals Trial::settledTotals() {
  nodes_.runClocks(false);
  await("the ends to be stored", [this] { return nodes_.unacknowledged() == 0; });
  return totals();
}

void Trial::probe() {
  hosts_.front().call({.user = "user1", .method = "GET", .target = "/v1/totals"},
                      [this, asked = Clock::now()](const wire::Answer& answer) {
                        if (answer.status == 200 && asked >= phaseBegan_) answers_.add(Clock::now() - asked);
                        probeTimer_.after(probePause, [this] { probe(); });
                      });
}

}  // namespace gangway::loadgen
