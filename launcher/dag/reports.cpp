#include "launcher/dag/reports.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/attributes/job_dag.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/graph_file.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::dag {
namespace {

using Stage = Flow::Stage;

constexpr std::size_t mostWarningsLogged = 100;

// The node status file's NodeStatus, by Stage.
constexpr std::array<int, 12> nodeStatuses{0, 1, 2, 2, 1, 3, 4, 4, 4, 5, 6, 7};

std::string asString(const std::string& text) {
  return classad::Value(text).text();
}

std::int64_t lastSequenceIn(const std::string& path) {
  std::ifstream file(path);
  std::int64_t last = 0;
  for (std::string line; std::getline(file, line);)
    last = std::max(last, parseInteger(line.substr(line.rfind(' ') + 1)).value_or(0));
  return last;
}

}  // namespace

std::string endOfNode(const Node& node, const Flow::State& state) {
  const int code = state.lastCode;
  const std::string who = state.lastPart == Part::pre    ? "its PRE script"
                          : state.lastPart == Part::post ? "its POST script"
                          : node.noop                    ? "its NOOP job"
                                                         : fmt::format("job {}", state.cluster);
  if (code == notSubmitted) return "it could not be queued";
  if (code == wasRemoved) return who + " was removed";
  return code < 0 ? fmt::format("{} was killed by signal {}", who, -code)
                  : fmt::format("{} exited with status {}", who, code);
}

Reports::Reports(const RunFacts& run, const Flow& flow, const NodeJobs& jobs)
    : run_(run), dag_(run.workflow.dag), flow_(flow), jobs_(jobs), logPath_(run.request.logPath()) {
  if (!dag_.jobStateLog.empty()) lastSequence_ = lastSequenceIn(dag_.jobStateLog);
}

void Reports::log(const std::string& text) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%m/%d/%y %H:%M:%S ", ::localtime_r(&now, &parts));
  log_.append(stamp.data()).append(printableLines(text)).append("\n");
}

void Reports::warn(const std::string& text) {
  if (warned_.size() < mostWarningsLogged && warned_.insert(text).second) log("Warning: " + text);
}

void Reports::nodeEvent(Step step, std::string_view event, const std::string& detail) {
  if (dag_.jobStateLog.empty()) return;
  auto& [retry, sequence] = sequences_[step.node];
  if (sequence == 0 || retry != step.retry) sequence = ++lastSequence_;
  retry = step.retry;
  states_ += fmt::format("{} {} {} {} - - {}\n", unixSeconds(currentTime()), dag_.nodes[step.node].name,
                         event, detail, sequence);
}

void Reports::dagEvent(const std::string& event) {
  if (!dag_.jobStateLog.empty())
    states_ += fmt::format("{} INTERNAL *** {} ***\n", unixSeconds(currentTime()), event);
}

void Reports::countJobs(const JobEvent& event) {
  ++jobEvents_;
  if (event.kind == "submitted") jobsSubmitted_ += event.jobs.count;
  if (event.code) (event.code == 0 ? jobsSucceeded_ : jobsFailed_) += event.jobs.count;
}

void Reports::append(const std::string& path, std::string& text) {
  if (text.empty()) return;
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file && writeAll(file.get(), std::exchange(text, {}))) return;
  const std::string problem = systemError("cannot write " + path).what();
  text.clear();
  if (warned_.insert(problem).second) printWarning(problem);
}

void Reports::replace(const std::string& path, const std::string& text) {
  try {
    replaceFile(path, text, 0666);
  } catch (const Error& failure) {
    warn(failure.what());
  }
}

void Reports::flush() {
  append(logPath_, log_);
  append(dag_.jobStateLog, states_);
}

void Reports::update() {
  // However large the DAG, no more than a twentieth of the time goes into each file.
  const auto pauseAfter = [](Duration began, Duration least) {
    return timeSinceBoot() + std::max(least, (timeSinceBoot() - began) * 20);
  };
  if (const Duration now = timeSinceBoot();
      dag_.dot && (!dotShows_ || (dag_.dot->update && dotShows_ != flow_.version() && now >= nextDot_))) {
    writeDot();
    nextDot_ = pauseAfter(now, std::chrono::seconds(1));
  }
  if (const Duration now = timeSinceBoot();
      dag_.statusFile && now >= nextStatus_ && (dag_.statusFile->always || statusShows_ != flow_.version())) {
    writeStatus(std::nullopt);
    nextStatus_ = pauseAfter(now, std::chrono::seconds(dag_.statusFile->seconds));
  }
  if (const Duration now = timeSinceBoot();
      now >= nextGraph_ && graphShows_ != flow_.version() + jobEvents_) {
    writeGraph();
    nextGraph_ = pauseAfter(now, std::chrono::seconds(1));
  }
}

void Reports::writeGraph() {
  if (!graphShows_) outline_ = outlineOf(dag_);
  graphShows_ = flow_.version() + jobEvents_;
  replace(run_.request.primary() + ".dagman.graph", graphText(run_.id, dag_, outline_, flow_, jobs_));
}

void Reports::writeDot() {
  constexpr std::array looks{"ellipse",  "ellipse", "house",   "Mcircle",
                             "invhouse", "box",     "diamond", "octagon"};
  constexpr std::array letters{"I", "I", "Pre", "R", "Post", "Done", "E", "F"};
  // A larger layer is drawn through a point.
  constexpr std::size_t mostEdgesOfLink = 1000;
  dotShows_ = flow_.version();
  std::string text = fmt::format("digraph DAG {{\n    label={};\n\n", asString(run_.request.files.front()));
  try {
    if (!dag_.dot->header.empty()) text += readFile(dag_.dot->header) + "\n";
  } catch (const Error& failure) {
    warn(failure.what());
  }
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    const auto status =
        static_cast<std::size_t>(nodeStatuses.at(static_cast<std::size_t>(flow_.state(node).stage)));
    const std::string& name = dag_.nodes[node].name;
    text += fmt::format("    {} [shape={} label={}];\n", asString(name), looks.at(status),
                        asString(fmt::format("{} ({})", name, letters.at(status))));
  }
  const auto nameOf = [&](NodeIndex node) { return asString(dag_.nodes[node].name); };
  for (std::size_t index = 0; index < dag_.links.size(); ++index) {
    const Link& link = dag_.links[index];
    if (link.parents.size() * link.children.size() > mostEdgesOfLink) {
      const std::string point = fmt::format("\"+{}\"", index);
      text += fmt::format("    {} [shape=point];\n", point);
      for (const NodeIndex parent : link.parents)
        text += fmt::format("    {} -> {};\n", nameOf(parent), point);
      for (const NodeIndex child : link.children)
        text += fmt::format("    {} -> {};\n", point, nameOf(child));
      continue;
    }
    for (const NodeIndex parent : link.parents) {
      for (const NodeIndex child : link.children)
        text += fmt::format("    {} -> {};\n", nameOf(parent), nameOf(child));
    }
  }
  std::string path = dag_.dot->path;
  while (!dag_.dot->overwrite &&
         ::access((path = fmt::format("{}.{}", dag_.dot->path, dots_++)).c_str(), F_OK) == 0)
    continue;
  replace(path, text + "}\n");
}

void Reports::writeStatus(std::optional<int> exitStatus) {
  statusShows_ = flow_.version();
  const std::int64_t now = unixSeconds(currentTime());
  std::vector<std::string> files;
  files.reserve(run_.request.files.size());
  for (const std::string& file : run_.request.files) files.push_back("    " + asString(file));
  const auto count = [&](std::initializer_list<Stage> stages) {
    std::int64_t sum = 0;
    for (const Stage stage : stages) sum += flow_.count(stage);
    return sum;
  };
  std::string text = fmt::format(
      "[\n  Type = \"DagStatus\";\n  DagFiles = {{\n{}\n  }};\n  Timestamp = {};\n  DagStatus = {};\n"
      "  NodesTotal = {};\n  NodesDone = {};\n  NodesPre = {};\n  NodesQueued = {};\n  NodesPost = {};\n"
      "  NodesReady = {};\n  NodesUnready = {};\n  NodesFutile = {};\n  NodesFailed = {};\n"
      "  JobProcsHeld = {};\n  JobProcsIdle = {};\n]\n",
      join(files, ",\n"), now,
      !exitStatus       ? 3
      : exitStatus == 0 ? 5
                        : 6,
      flow_.total(), count({Stage::done}), count({Stage::pre, Stage::preDeferred}), count({Stage::queued}),
      count({Stage::awaitsPost, Stage::post, Stage::postDeferred}),
      count({Stage::awaitsPre, Stage::awaitsSubmit}), count({Stage::unready}), count({Stage::futile}),
      count({Stage::failed}), jobs_.count(JobStatus::held), jobs_.count(JobStatus::idle));
  std::unordered_map<NodeIndex, const NodeJobs::Tracked*> queued;
  for (const auto& [id, cluster] : jobs_.clusters()) queued[cluster.step.node] = &cluster;
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    const Flow::State& state = flow_.state(node);
    const auto found = queued.find(node);
    const NodeJobs::Tracked* cluster = found == queued.end() ? nullptr : found->second;
    const auto jobs = [&](JobStatus status) {
      return cluster != nullptr ? std::ranges::count(cluster->statuses, status) : 0;
    };
    const std::string details = state.stage == Stage::failed   ? endOfNode(dag_.nodes[node], state)
                                : cluster == nullptr           ? ""
                                : jobs(JobStatus::running) > 0 ? "not_idle"
                                                               : "idle";
    text += fmt::format(
        "[\n  Type = \"NodeStatus\";\n  Node = {};\n  NodeStatus = {};\n  StatusDetails = {};\n"
        "  RetryCount = {};\n  JobProcsQueued = {};\n  JobProcsHeld = {};\n]\n",
        asString(dag_.nodes[node].name), nodeStatuses.at(static_cast<std::size_t>(state.stage)),
        asString(details), state.retry, cluster != nullptr ? cluster->left : 0, jobs(JobStatus::held));
  }
  replace(dag_.statusFile->path,
          text + fmt::format("[\n  Type = \"StatusEnd\";\n  EndTime = {};\n  NextUpdate = {};\n]\n", now,
                             exitStatus ? 0 : now + dag_.statusFile->seconds));
}

void Reports::finish(int exitStatus, int rescueNumber) {
  if (dag_.dot && (dag_.dot->update || !dotShows_)) writeDot();
  if (dag_.statusFile) writeStatus(exitStatus);
  writeGraph();
  const double now = static_cast<double>(unixMilliseconds(currentTime())) / 1000;
  const std::int64_t parent = attr::dagManJobId.of(run_.job);
  nlohmann::json metrics{{"client", "gangway-dagman"},
                         {"version", GANGWAY_VERSION},
                         {"type", "metrics"},
                         {"metrics_version", 2},
                         {"start_time", run_.id.queued},
                         {"end_time", now},
                         {"duration", now - static_cast<double>(run_.id.queued)},
                         {"exitcode", exitStatus},
                         {"dagman_id", std::to_string(run_.id.cluster)},
                         {"parent_dagman_id", parent > 0 ? std::to_string(parent) : ""},
                         {"rescue_dag_number", rescueNumber},
                         {"has_final_node", dag_.final.has_value()},
                         {"provisioner_nodes", dag_.provisioner ? 1 : 0},
                         {"total_nodes", dag_.nodes.size()},
                         {"jobs_submitted", jobsSubmitted_},
                         {"jobs_succeeded", jobsSucceeded_},
                         {"jobs_failed", jobsFailed_},
                         {"DagStatus", static_cast<int>(flow_.status())}};
  std::map<std::string, std::int64_t> counts;
  for (const char* kind : {"nodes", "dag_nodes", "service_nodes"}) {
    for (const char* end : {"", "_failed", "_succeeded"}) counts[std::string(kind) + end] = 0;
  }
  std::int64_t& run = counts["total_nodes_run"];
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    const Node::Kind kind = dag_.nodes[node].kind;
    const std::string name = kind == Node::Kind::subdag    ? "dag_nodes"
                             : kind == Node::Kind::service ? "service_nodes"
                                                           : "nodes";
    const Stage stage = flow_.state(node).stage;
    ++counts[name];
    if (dag_.nodes[node].done || (stage != Stage::done && stage != Stage::failed)) continue;
    ++counts[name + (stage == Stage::done ? "_succeeded" : "_failed")];
    ++run;
  }
  metrics.update(counts);
  replace(run_.request.primary() + ".metrics", jsonText(metrics, 4) + "\n");
  dagEvent(fmt::format("DAGMAN_FINISHED {}", exitStatus));
  // Tools look for these words.
  log(fmt::format("**** gangway-dagman (condor_DAGMAN) pid {} EXITING WITH STATUS {}", ::getpid(),
                  exitStatus));
  flush();
}

}  // namespace gangway::dag
