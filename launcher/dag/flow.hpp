// Where each node of a running DAG stands, and what may start next. It does no I/O: results go in, and steps
// come out.
//
//   unready ─► awaitsPre ─► pre ─► awaitsSubmit ─► queued ─► awaitsPost ─► post ─► done
//      │           ▲                                                          │
//      ▼           └───────────────────────── a retry ───────────────────────┴──► failed
//    futile
//
// A node passes over the stages of a script that it lacks. A result names its try, and is taken in whatever
// stage the node is. So the results of an earlier process can simply be given again, in their order.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "launcher/dag/request.hpp"

namespace gangway::dag {

// What DAGMan gives as $RETURN when no job has exited.
inline constexpr int notSubmitted = -1001;
inline constexpr int wasRemoved = -1002;
inline constexpr int skippedForPre = -1004;

// The attribute DAG_Status.
enum class Status : std::uint8_t {
  well = 0,
  error = 1,
  nodeFailed = 2,
  aborted = 3,
  removed = 4,
  halted = 6
};

enum class Part : std::uint8_t { pre, jobs, post };

struct Step {
  NodeIndex node = 0;
  int retry = 0;
  Part part = Part::jobs;
};

struct Result {
  Step step;
  // An exit status, minus a signal, or one of the three above.
  int code = 0;
  // For jobs. Each one's code is there only if a POST script may ask.
  std::uint32_t cluster = 0;
  std::vector<int> codes;
};

class Flow {
 public:
  enum class Stage : std::uint8_t {
    unready,
    awaitsPre,
    pre,
    preDeferred,
    awaitsSubmit,
    queued,
    awaitsPost,
    post,
    postDeferred,
    done,
    failed,
    futile,
  };

  struct State {
    Stage stage = Stage::unready;
    // What it ended with, or what the present try has had last.
    Part lastPart = Part::jobs;
    int lastCode = 0;
    int retry = 0;
    int preCode = -1;
    std::uint32_t cluster = 0;
    // Its links that are not satisfied.
    std::uint32_t waitsFor = 0;
  };

  explicit Flow(const Workflow& workflow);

  // The next step that the throttles allow, which counts as begun. Jobs are given only if `maySubmit`, and
  // only if they are of `priority`, when that is set.
  std::optional<Step> next(bool maySubmit, std::optional<int> priority = {});
  // Whether a result for the step would be news.
  bool wants(Step step) const;
  // The step's jobs were queued by an earlier process.
  void adopt(Step step);
  // False if it is no news.
  bool finish(Result result);
  // A script is to run again: it gives up its turn, and later asks for another.
  void defer(Step step);
  void resume(Step step);
  void provisioned() { provisioned_ = true; }
  // No PRE script and no job begins while it is.
  void setHalted(bool halted) { halted_ = halted; }
  // From then on only the FINAL node begins.
  void stop(Status why);

  // Whether nothing is under way, and nothing can begin. Ask after next() has given nothing.
  bool isOver() const;
  bool isStopped() const { return stopped_.has_value(); }
  Status status() const;
  // Once it is over.
  int exitStatus() const;

  const State& state(NodeIndex node) const { return states_[node]; }
  // For a node that has a POST script, until that has ended.
  const Result* jobsOf(NodeIndex node) const;
  // Of the nodes but for SERVICE nodes.
  std::int64_t count(Stage stage) const { return counts_.at(static_cast<std::size_t>(stage)); }
  std::int64_t total() const { return total_; }
  // In the order of their failures.
  const std::vector<NodeIndex>& failures() const { return failures_; }
  std::optional<NodeIndex> abortedBy() const { return abortedBy_; }
  // It rises with every change of a stage.
  std::uint64_t version() const { return version_; }

 private:
  // A node's place in a line. It is passed over if the node has left the stage since.
  struct Ticket {
    int rank = 0;
    int priority = 0;
    std::int64_t order = 0;
    NodeIndex node = 0;

    auto operator<=>(const Ticket&) const = default;
  };
  using Line = std::priority_queue<Ticket>;

  void setStage(NodeIndex node, Stage stage, bool first = false);
  void begin(NodeIndex node, bool first = false);
  void endTry(NodeIndex node, int code);
  void settle(NodeIndex node, Stage stage);
  std::optional<NodeIndex> peek(Line& line, Stage stage);
  std::optional<NodeIndex> nextToSubmit();
  bool mayBegin(NodeIndex node) const;
  std::int64_t active() const;

  const Dag& dag_;
  const Settings& settings_;
  std::vector<State> states_;
  // For each link, its parents that have yet to satisfy it; or brokenLink.
  std::vector<std::uint32_t> missing_;
  std::unordered_map<NodeIndex, Result> jobs_;
  std::array<std::int64_t, 12> counts_{};
  std::int64_t total_ = 0;
  Line awaitingPre_;
  Line awaitingSubmit_;
  Line awaitingPost_;
  // By category: its nodes that are queued, and those that wait for that to be fewer.
  std::vector<int> queuedIn_;
  std::vector<Line> throttled_;
  std::int64_t tickets_ = 0;
  std::vector<NodeIndex> failures_;
  std::optional<Status> stopped_;
  std::optional<NodeIndex> abortedBy_;
  bool provisioned_;
  bool halted_ = false;
  std::uint64_t version_ = 0;
};

}  // namespace gangway::dag
