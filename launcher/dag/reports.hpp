// The files from which people and tools follow a DAG: FILE.dagman.out, FILE.metrics, FILE.dagman.graph, and
// those that DOT, NODE_STATUS_FILE and JOBSTATE_LOG ask for. The DAG goes on if one cannot be written.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "launcher/dag/node_jobs.hpp"
#include "launcher/dag/node_submit.hpp"
#include "launcher/dag/outline.hpp"

namespace gangway::dag {

class Reports {
 public:
  Reports(const RunFacts& run, const Flow& flow, const NodeJobs& jobs);

  void log(const std::string& text);
  // The first hundred, each once.
  void warn(const std::string& text);
  // For JOBSTATE_LOG. `detail` is a job's id, an exit status or "-".
  void nodeEvent(Step step, std::string_view event, const std::string& detail);
  void dagEvent(const std::string& event);
  void countJobs(const JobEvent& event);

  void flush();
  // Rewrites the files that are due.
  void update();
  void finish(int exitStatus, int rescueNumber);

 private:
  void append(const std::string& path, std::string& text);
  void replace(const std::string& path, const std::string& text);
  void writeDot();
  void writeGraph();
  void writeStatus(std::optional<int> exitStatus);

  const RunFacts& run_;
  const Dag& dag_;
  const Flow& flow_;
  const NodeJobs& jobs_;
  std::string logPath_;
  std::string log_;
  std::string states_;
  std::set<std::string> warned_;
  // For JOBSTATE_LOG: the number of each try that is under way.
  std::map<NodeIndex, std::pair<int, std::int64_t>> sequences_;
  std::int64_t lastSequence_ = 0;
  std::int64_t jobsSubmitted_ = 0;
  std::int64_t jobsSucceeded_ = 0;
  std::int64_t jobsFailed_ = 0;
  int dots_ = 0;
  // The flow's version that each file shows, and when it may be written again.
  std::optional<std::uint64_t> dotShows_;
  std::optional<std::uint64_t> statusShows_;
  Duration nextDot_{};
  Duration nextStatus_{};
  // FILE.dagman.graph also shows what the nodes' jobs do, so its version adds their events to the flow's.
  std::vector<Box> outline_;
  std::uint64_t jobEvents_ = 0;
  std::optional<std::uint64_t> graphShows_;
  Duration nextGraph_{};
};

// "node B's POST script exited with status 1"
std::string endOfNode(const Node& node, const Flow::State& state);

}  // namespace gangway::dag
