// Chooses which jobs of the local and scheduler universes start on their submit hosts. They take no slot, so
// only their number is limited, for each user on each host. DAGs are counted apart at each depth, or the
// outer ones could take all the room while they wait for the inner.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "negotiator/queue/dag_nodes.hpp"
#include "negotiator/queue/eligibility.hpp"

namespace gangway {

class LocalStarts {
 public:
  // Each DAG keeps a connection to its host's agent, where a user has 256.
  static constexpr std::size_t mostRunning = 50;

  LocalStarts(const JobTable& table, const DagNodes& dags, const Eligibility& eligibility);

  // The jobs may start.
  void offer(const Span& jobs);
  void observe(const Transition& transition);
  // The next job to start, which the caller must start or hold.
  std::optional<Span> takeNext();
  bool hasWork() const { return !stirred_.empty(); }

 private:
  // The owner, the host, and a DAG's depth or else -1.
  using Key = std::tuple<std::string, std::string, int>;
  struct Line {
    // As they were offered. Those that have left that state since are passed over.
    std::deque<Span> waiting;
    std::size_t running = 0;
  };

  Key keyOf(const Cluster& cluster) const;
  void count(const Span& job);

  const JobTable& table_;
  const DagNodes& dags_;
  const Eligibility& eligibility_;
  std::map<Key, Line> lines_;
  std::map<JobId, Key> running_;
  // The lines that may have a job to start.
  std::set<Key> stirred_;
};

}  // namespace gangway
