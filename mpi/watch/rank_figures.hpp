// A rank's figures, from two readings of its processes.
#pragma once

#include <map>
#include <vector>

#include "core/inspection/views.hpp"
#include "mpi/watch/job_tree.hpp"

namespace gangway::watch {

struct Reading {
  Duration at{};
  // Summed over the processes.
  ProcessCounters counters;
  std::map<pid_t, ThreadTimes> threads;

  static Reading of(const RankTree& tree);
};

// All but the node's name, the lone command, the place and the shares.
inspection::RankView figuresOf(const RankTree& tree, const Reading& before, const Reading& after);

// For RankView::loneCommand, which counts only if no rank has connected to a job shell.
std::uint64_t loneCommandOf(const RankTree& tree, Unwinder& unwinder);

// The threads that may show what the rank does: of its MPI program, or else of the process that does its
// work. The first thread comes first, and then up to three that are running.
struct Subject {
  pid_t process = 0;
  std::vector<pid_t> threads;
};
Subject subjectOf(const RankTree& tree);

}  // namespace gangway::watch
