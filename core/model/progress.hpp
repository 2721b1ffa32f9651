// What one node knows of one attempt. Each report is whole, so a repeated or skipped one does no harm.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/model/watch.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// How one process of a job ended.
struct Exit {
  enum class Kind : std::uint8_t {
    exited,       // `code` is its status
    signalled,    // `code` is the signal
    aborted,      // it called MPI_Abort with `code`
    unfinalized,  // it called MPI_Init, and exited with status 0 without MPI_Finalize
    nested,       // a second process of it called MPI_Init while the first was between that and MPI_Finalize
  };

  std::uint32_t rank = 0;
  Kind kind = Kind::exited;
  std::int32_t code = 0;
  // On the node's clock; orders failures that nodes report at nearly the same moment.
  std::int64_t unixMicroseconds = 0;

  bool clean() const { return kind == Kind::exited && code == 0; }
  bool operator==(const Exit&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rank & kind & code & unixMicroseconds;
  }
};

// Why the node could not run the job. The job is held.
struct Fault {
  HoldCode code = HoldCode::cannotStart;
  std::int32_t errorNumber = 0;
  // Cause and remedy. The negotiator adds the node's name.
  std::string reason;

  bool operator==(const Fault&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & code & errorNumber & reason;
  }
};

// Summed over the node's processes of the attempt.
struct Usage {
  Duration userCpu{};
  Duration systemCpu{};
  MiB peakMemory;
  // The largest size of its scratch directories.
  std::int64_t peakDiskKib = 0;

  bool operator==(const Usage&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & userCpu & systemCpu & peakMemory & peakDiskKib;
  }
};

// One step of a job, or `count` of them folded into one. Their times are then sums, and their sizes the
// largest.
struct StepRecord {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::uint32_t count = 1;
  std::uint32_t failed = 0;
  std::string name;
  std::uint32_t ranks = 0;
  std::uint32_t cpus = 0;
  // Empty if the steps differ in that.
  std::string nodes;
  // As a shell gives it; of the first that failed.
  std::int32_t status = 0;
  Time started;
  Duration runTime{};
  Usage usage;

  bool operator==(const StepRecord&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & first & last & count & failed & name & ranks & cpus & nodes & status & started & runTime &
        usage;
  }
};

inline constexpr std::size_t maxStepRecords = 200;

// What becomes of the files that an attempt has left in its scratch directory. The negotiator decides it
// once, for all nodes.
enum class Disposal : std::uint8_t {
  deliver,      // to the submit host, as the job's outputs
  keep,         // on the submit host, for the job's next attempt
  streamsOnly,  // only standard output and error return
  discard,      // nobody wants anything of the attempt
  checkpoint,   // to the submit host as a checkpoint; the directory stays for an attempt that continues it
};

// How a node's outputs fared.
struct Delivery {
  // What would cure a fault, short of an edit to the job.
  enum class Cure : std::uint8_t {
    release,  // another try, once someone has put the cause right
    retry,    // another try, at once
    rerun,    // the job has not made what it should have
  };

  // Absent if the node has carried out no verdict.
  std::optional<Disposal> disposal;
  // Why some outputs are still on the node.
  std::optional<Fault> fault;
  Cure cure = Cure::release;
  // For the job's record: what does not return, and what has returned under another name.
  std::string leftBehind;
  std::string renamed;

  bool operator==(const Delivery&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & disposal & fault & cure & leftBehind & renamed;
  }
};

// How long a node keeps outputs that it could not deliver.
inline constexpr std::chrono::days undeliveredLife{7};

struct Progress {
  enum class Phase : std::uint8_t {
    preparing,
    prepared,  // a gang's node is ready, and waits for Go
    running,
    exited,  // none of its processes is left on this node
    ended,   // nor is anything left to do: the epilog has run, and the outputs are dealt with
  };

  AttemptId attempt;
  Phase phase = Phase::preparing;
  // Whether any rank here has connected to the spawn layer.
  bool mpi = false;
  // If only rank 0 has, and through a program that its script started: that program's name.
  std::string loneProgram;
  // What a gang's job shell has seen of its ranks.
  WatchReport watch;

  // Exits count only if they came before the node began to stop the attempt.
  // Of a single job's process, or of a gang's rank 0.
  std::optional<Exit> leader;
  // The first that was not clean.
  std::optional<Exit> firstFailure;
  // The first of a rank that never connected to the spawn layer.
  std::optional<Exit> firstUnconnected;
  // The first exit of each kind and code, also after a stop, and whether no rank had to be killed. They tell
  // whether all ranks have saved a checkpoint.
  std::vector<Exit> distinctExits;
  bool allExited = false;
  // The node has sent the warning of its Countdown; and has stopped the attempt at its time limit.
  bool warned = false;
  bool timedOut = false;
  // If the first failure was the loader's: the library that the node lacks.
  std::string missingLibrary;

  std::optional<Fault> fault;
  // The node ended the attempt for a reason of its own: a shutdown, or a dead keeper. The
  // job is requeued.
  bool interrupted = false;
  Usage usage;
  // The node's lease ran out. The attempt's processes stand still, and none is started, until the negotiator
  // answers with Thaw or Stop.
  bool frozen = false;
  // The node's keeper does not answer its agent, so the rest of this may be out of date.
  bool keeperSilent = false;
  // The three times are counted up to the sending of this report, or to the end of the last process here.
  // Frozen time is no part of the other two.
  Duration frozenTime{};
  // Since the node was given the attempt.
  Duration age{};
  // Since the start of the first process here.
  Duration runTime{};
  // Set once ended.
  Delivery delivery;
  // As in the order that this answers (wire::Start).
  std::uint32_t redelivery = 0;
  // From a gang's first node, once it has exited.
  std::vector<StepRecord> steps;

  // A checkpoint allows two kinds, so a few more tell all that matters.
  void noteExit(const Exit& exit) {
    const auto isAlike = [&](const Exit& other) {
      return other.kind == exit.kind && other.code == exit.code;
    };
    if (distinctExits.size() < 4 && std::ranges::none_of(distinctExits, isAlike))
      distinctExits.push_back(exit);
  }

  bool operator==(const Progress&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & phase & mpi & loneProgram & watch & leader & firstFailure & firstUnconnected & fault &
        distinctExits & allExited & warned & timedOut & missingLibrary & interrupted & usage & frozen &
        keeperSilent & frozenTime & age & runTime & delivery & redelivery & steps;
  }
};

}  // namespace gangway
