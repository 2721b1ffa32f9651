// FILE.journal: the results that a DAG has had so far, one on each line, from which its next process goes on
// (docs/formats.md).
//
// The pool's store is the record of which jobs were queued and how they ended, so a line for those need not
// reach the disk at once. A script's result is known nowhere else, and is synced before anything follows it.
//
// The first line has the version, the job, its QDate, its NumRetries and the rescue file. Each further one is
// "pre", "jobs" or "post" with a node, its retry, the result, a cluster and its jobs' results. The last is
// "ended STATUS".
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/os/descriptor.hpp"
#include "launcher/dag/flow.hpp"

namespace gangway::dag {

// One run of a DAG's job, through however many processes. "gangway retry" begins another.
struct RunId {
  std::uint32_t cluster = 0;
  // The job's QDate, which tells it from one of another pool.
  std::int64_t queued = 0;
  std::int64_t run = 0;

  bool operator==(const RunId&) const = default;
};

class Journal {
 public:
  struct Header {
    RunId id;
    // The rescue file or save point that the run began from, or empty.
    std::string rescueFile;
  };

  // These all throw Error. It makes the file if need be.
  explicit Journal(std::string path);

  // False if another process has it.
  bool lock();
  const std::optional<Header>& header() const { return header_; }
  // The DAG's exit status, if the run has ended.
  std::optional<int> ended() const { return ended_; }
  // Passes over the nodes that the DAG no longer has.
  void replay(const Dag& dag, const std::function<void(Result)>& take) const;

  void beginAnew(const Header& header);
  void add(const Dag& dag, const Result& result);
  // Writes what was added. With `durably` it is on the disk afterwards, as it always is if a script's result
  // was among it.
  void flush(bool durably = false);
  void end(int status);

 private:
  std::string path_;
  Descriptor file_;
  std::optional<Header> header_;
  std::optional<int> ended_;
  std::string unwritten_;
  bool mustSync_ = false;
  bool unsynced_ = false;
};

}  // namespace gangway::dag
