#include "launcher/dag/scripts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::dag {
namespace {

using Arguments = std::map<std::string, std::string>;

void addPostArguments(Arguments& values, const Result& jobs, int preCode) {
  std::map<int, int> counts;
  std::vector<std::string> list;
  for (const int code : jobs.codes) {
    list.push_back(code == wasRemoved ? "" : std::to_string(code));
    if (code != wasRemoved) ++counts[code];
  }
  std::vector<std::string> codes;
  std::vector<std::string> counted;
  for (const auto& [code, count] : counts) {
    codes.push_back(std::to_string(code));
    counted.push_back(fmt::format("{}:{}", code, count));
  }
  const std::int64_t cluster = jobs.cluster == 0 ? -1 : std::int64_t{jobs.cluster};
  values.insert({{"$RETURN", std::to_string(jobs.code)},
                 {"$PRE_SCRIPT_RETURN", std::to_string(preCode)},
                 {"$SUCCESS", jobs.code == 0 ? "True" : "False"},
                 {"$CLUSTERID", std::to_string(cluster)},
                 {"$JOBID", fmt::format("{}.{}", cluster, std::ssize(jobs.codes) - 1)},
                 {"$JOB_COUNT", std::to_string(jobs.codes.size())},
                 {"$JOB_ABORT_COUNT", std::to_string(std::ranges::count(jobs.codes, wasRemoved))},
                 {"$EXIT_CODES", join(codes, ",")},
                 {"$EXIT_CODE_COUNTS", join(counted, ",")},
                 {"$EXIT_CODE_LIST", join(list, ",")}});
}

}  // namespace

std::vector<std::string> scriptWords(const Script& script, Script::Kind kind, NodeIndex node, const Dag& dag,
                                     const Flow& flow, std::uint32_t dagId) {
  using Stage = Flow::Stage;
  const Node& facts = dag.nodes[node];
  Arguments values{{"$NODE", facts.name},
                   {"$JOB", facts.name},
                   {"$RETRY", std::to_string(flow.state(node).retry)},
                   {"$MAX_RETRIES", std::to_string(facts.retries)},
                   {"$DAGID", std::to_string(dagId)},
                   {"$DAG_STATUS", std::to_string(static_cast<int>(flow.status()))},
                   {"$NODE_COUNT", std::to_string(flow.total())},
                   {"$QUEUED_COUNT", std::to_string(flow.count(Stage::queued))},
                   {"$DONE_COUNT", std::to_string(flow.count(Stage::done))},
                   {"$FAILED_COUNT", std::to_string(flow.count(Stage::failed))},
                   {"$FUTILE_COUNT", std::to_string(flow.count(Stage::futile))}};
  if (const Result* jobs = kind == Script::Kind::post ? flow.jobsOf(node) : nullptr)
    addPostArguments(values, *jobs, flow.state(node).preCode);
  std::vector<std::string> words = script.words;
  for (std::string& word : words) {
    if (const auto value = values.find(upperCase(word)); value != values.end()) word = value->second;
  }
  return words;
}

void Scripts::start(Step step, Script::Kind kind, const Flow& flow) {
  const Node& node = run_.workflow.dag.nodes[step.node];
  const Script& script = *node.script(kind);
  const std::vector<std::string> words =
      scriptWords(script, kind, step.node, run_.workflow.dag, flow, run_.id.cluster);
  Environment environment(run_.environment);
  environment.set("PWD", *node.directory);
  const ProcessPlan plan{.executable = pathFrom(*node.directory, words.front()),
                         .arguments = {words.begin() + 1, words.end()},
                         .environment = environment.entries(),
                         .directory = *node.directory};
  Running running{{step, kind}, join(words, " ")};
  // What no DEBUG file takes goes to FILE.lib.out and FILE.lib.err.
  Handover handover{.output = STDOUT_FILENO, .error = STDERR_FILENO};
  if (!script.debugFile.empty()) running.capture = Descriptor(::memfd_create("script", MFD_CLOEXEC));
  if (running.capture && script.debugsOutput) handover.output = running.capture.get();
  if (running.capture && script.debugsError) handover.error = running.capture.get();
  const pid_t child = starter_.start(plan, handover);
  running_[child] = std::move(running);
}

std::vector<Scripts::End> Scripts::reap() {
  std::vector<End> ends;
  // Only its own: a submit file's command may be running on another thread.
  for (auto next = running_.begin(); next != running_.end();) {
    auto& [child, script] = *next;
    int status = 0;
    if (::waitpid(child, &status, WNOHANG) != child) {
      ++next;
      continue;
    }
    script.end.code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    if (const auto fault = starter_.faultOf(child)) script.end.fault = fault->reason;
    if (script.capture) writeDebugFile(script);
    ends.push_back(std::move(script.end));
    next = running_.erase(next);
  }
  return ends;
}

void Scripts::writeDebugFile(Running& script) const {
  const Node& node = run_.workflow.dag.nodes[script.end.step.node];
  const std::string path = pathFrom(*node.directory, node.script(script.end.kind)->debugFile);
  try {
    const std::string text = fmt::format("*** Node={} Status={} Completion={} Cmd='{}'\n{}", node.name,
                                         script.end.code, unixSeconds(currentTime()), script.command,
                                         readFile(fmt::format("/proc/self/fd/{}", script.capture.get())));
    if (!writeAll(openFile(path, O_WRONLY | O_CREAT | O_APPEND).get(), text))
      throw systemError("cannot write " + path);
  } catch (const Error& failure) {
    printWarning(failure.what());
  }
}

void Scripts::kill() {
  for (const auto& [child, script] : running_) {
    if (script.end.step.node != run_.workflow.dag.final) signalTree(child, SIGKILL);
  }
}

std::int64_t Scripts::count(Script::Kind kind) const {
  return std::ranges::count_if(running_, [kind](const auto& entry) { return entry.second.end.kind == kind; });
}

}  // namespace gangway::dag
