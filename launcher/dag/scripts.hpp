// Runs the nodes' PRE, POST and HOLD scripts, as children of the DAG's process.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "core/process/starter.hpp"
#include "launcher/dag/node_submit.hpp"

namespace gangway::dag {

// The script's program and arguments, with $NODE and the like filled in.
std::vector<std::string> scriptWords(const Script& script, Script::Kind kind, NodeIndex node, const Dag& dag,
                                     const Flow& flow, std::uint32_t dagId);

class Scripts {
 public:
  struct End {
    Step step;
    Script::Kind kind = Script::Kind::pre;
    // An exit status, or minus a signal.
    int code = 0;
    // Why it could not be started, if so.
    std::string fault;
  };

  explicit Scripts(const RunFacts& run) : run_(run) {}

  // Throws Error if there is no process to be had.
  void start(Step step, Script::Kind kind, const Flow& flow);
  // Those that have ended. Never blocks.
  std::vector<End> reap();
  // All but the FINAL node's.
  void kill();
  std::int64_t count(Script::Kind kind) const;
  bool empty() const { return running_.empty(); }

 private:
  struct Running {
    End end;
    std::string command;
    // What it writes, if it has a DEBUG file.
    Descriptor capture;
  };

  void writeDebugFile(Running& script) const;

  const RunFacts& run_;
  Starter starter_;
  std::map<pid_t, Running> running_;
};

}  // namespace gangway::dag
