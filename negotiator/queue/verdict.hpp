// How an attempt ends, from what its nodes report. It is a pure function of reports that nodes keep until the
// end is stored, so a restarted negotiator reaches the same verdict.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "core/classad/ad.hpp"
#include "core/model/progress.hpp"

namespace gangway {

struct NodeReport {
  // Absent until the node has spoken of the attempt.
  std::optional<Progress> progress;
  // The node's lease ran out, or its keeper was replaced: nothing of the attempt runs there.
  bool lost = false;
  // The node was told to stop before it had reported its end.
  bool stopped = false;
  // When `progress` came; before that, when the node was given the attempt.
  Time heard{};
  // The node has been told what to do since it last reported the attempt frozen.
  bool answered = false;

  void hear(const Progress& latest, Time now) {
    progress = latest;
    heard = now;
    answered = false;
  }
  bool frozen() const { return progress && progress->frozen; }
  bool reached(Progress::Phase phase) const { return progress && progress->phase >= phase; }
  // No process of the attempt is left on the node.
  bool idle() const { return lost || reached(Progress::Phase::exited); }
  bool over() const { return lost || reached(Progress::Phase::ended); }
};

// By node.
using Reports = std::map<std::string, NodeReport>;

// The job ran to its own end, well or badly.
struct Finished {
  // The one that decides the job's status.
  Exit exit;
  std::string node;
  // That rank left an MPI job without having joined it.
  bool deserted = false;
  // If not empty, the rank is blamed for this program of its script, whose MPI_Init no other rank joined.
  std::string loneProgram;
  // It did not end by itself, but has asked to end at its time limit.
  bool timedOut = false;
  // As in Progress.
  std::string missingLibrary;

  // Unless it was signalled. Never 0 for a broken MPI job.
  int exitCode() const;
  // In words; empty for a clean exit.
  std::string cause(bool gang) const;
};

// The job cannot run as it is, and is held.
struct Faulted {
  Fault fault;
  std::string node;
};

// The job has not come to its end, and as a rule runs again.
struct Interrupted {
  enum class Cause : std::uint8_t {
    other,
    node,  // one was lost, or has shut down
    timeLimit,
    checkpoint,  // it has exited only to have that stored, and goes on in its slots
  };

  std::string reason;
  Cause cause = Cause::other;
  // Its files are a checkpoint, from which the next attempt starts.
  bool checkpointed = false;
};

using Verdict = std::variant<Finished, Faulted, Interrupted>;

struct EndRule {
  bool gang = false;
  // ParallelShutdownPolicy = "WAIT_FOR_ALL"
  bool waitForAll = false;
  // The queue has asked the nodes to stop.
  bool stopped = false;
  std::int32_t successCode = 0;
  // It is stopped for good.
  bool removed = false;
};

// Nothing while the attempt should go on. Once there is a verdict, what is left of the attempt is stopped;
// the verdict is final when every report is idle().
std::optional<Verdict> judge(const Reports& reports, EndRule rule);

// Which outputs return, by the job's transfer commands. Where it has none, all do, as if it had run in place.
Disposal disposalOf(const Verdict& verdict, const classad::Ad& job);

// Counts an attempt's reports, so that a wide gang is not judged anew, node by node, on each of them.
class PhaseCounts {
 public:
  PhaseCounts() = default;
  explicit PhaseCounts(const Reports& reports);

  // A node's report has grown. False only if all nodes have not just reached some phase, and judge() finds no
  // verdict that it did not find before. `judged` says whether it did.
  bool update(const NodeReport& before, const NodeReport& after, bool judged);

 private:
  void count(const NodeReport& report, int sign);

  int nodes_ = 0;
  int prepared_ = 0;
  int running_ = 0;
  int idle_ = 0;
  int over_ = 0;
  int mpi_ = 0;
};

}  // namespace gangway
