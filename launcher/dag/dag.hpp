// A workflow as DAGMan's files describe it (docs/workflows.md).
//
// A PARENT line is kept whole, as one Link, and is never spread into its edges. So a layer of N parents and M
// children costs N + M, in memory and in work.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/submit/host.hpp"

namespace gangway::dag {

using submit::pathFrom;

inline constexpr std::size_t maxNodes = 5'000'000;
// For INCLUDE and SPLICE together, and again for sub-DAGs.
inline constexpr int maxNesting = 20;

using NodeIndex = std::uint32_t;
using LinkIndex = std::uint32_t;

struct Script {
  enum class Kind : std::uint8_t { pre, post, hold };

  // The program and its arguments.
  std::vector<std::string> words;
  // After this exit status it is run again, so many seconds later.
  std::optional<int> deferStatus;
  int deferSeconds = 0;
  // Where the streams that are chosen go.
  std::string debugFile;
  bool debugsOutput = false;
  bool debugsError = false;
};

struct Variable {
  std::string name;
  std::string value;
  // Whether it is defined after the submit description, rather than before. Absent for the default.
  std::optional<bool> append;
};

// What a node submits, and from where.
struct Description {
  // A file, or what messages call the text.
  std::string name;
  std::optional<std::string> text;
};

struct Tolerance {
  int failures = 0;
  bool percent = false;
  // Whether the node's other jobs are removed once it has failed. Absent for the default.
  std::optional<bool> failFast;
};

struct Node {
  enum class Kind : std::uint8_t { job, subdag, final, service, provisioner };

  // With the names of its splices before it.
  std::string name;
  Kind kind = Kind::job;
  bool noop = false;
  bool done = false;
  // Both point into the Dag.
  const Description* description = nullptr;
  const std::string* directory = nullptr;
  std::vector<LinkIndex> in;
  std::vector<LinkIndex> out;

  // By Script::Kind. What ALL_NODES sets is shared.
  std::array<std::shared_ptr<const Script>, 3> scripts;
  std::vector<std::shared_ptr<const Variable>> variables;
  int retries = 0;
  int priority = 0;
  std::optional<int> unlessExit;
  std::optional<int> preSkip;
  std::optional<int> abortOn;
  std::optional<int> abortReturn;
  std::optional<Tolerance> tolerance;
  std::optional<std::uint32_t> category;

  const Script* script(Script::Kind which) const { return scripts.at(static_cast<std::size_t>(which)).get(); }
  // Whether it may have parents and children.
  bool isOrdinary() const { return kind == Kind::job || kind == Kind::subdag; }
};

struct Link {
  // Both in order, with no node twice.
  std::vector<NodeIndex> parents;
  std::vector<NodeIndex> children;
  // The parents need only have run.
  bool weak = false;
  // Points into the Dag.
  const std::string* file = nullptr;
  std::size_t line = 0;
};

struct Category {
  std::string name;
  std::optional<int> maxJobs;
};

struct DotFile {
  std::string path;
  std::string header;
  bool update = false;
  bool overwrite = true;
};

struct StatusFile {
  std::string path;
  int seconds = 60;
  bool always = false;
};

// All paths are absolute, but for those of descriptions and scripts, which start from their node's directory.
struct Dag {
  Dag() = default;
  Dag(Dag&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's may allocate
  Dag(const Dag&) = delete;

  std::deque<Node> nodes;
  std::deque<Link> links;
  std::vector<Category> categories;
  // The keys view the nodes' names.
  std::unordered_map<std::string_view, NodeIndex> byName;
  std::optional<NodeIndex> final;
  std::optional<NodeIndex> provisioner;
  std::map<NodeIndex, std::string> savePoints;

  // The lines of SET_JOB_ATTR, and the NAME=value entries of ENV SET.
  std::vector<std::string> jobAttributes;
  std::vector<std::string> environment;
  std::string configFile;
  std::optional<DotFile> dot;
  std::optional<StatusFile> statusFile;
  std::string jobStateLog;
  std::vector<std::string> warnings;

  std::deque<Description> descriptions;
  std::deque<std::string> paths;
};

// Pairs of a parent and a child, each counted once. That is as `condor_dag_checker -NoJoinNodes` counts, but
// where a splice is on the same side of several PARENT lines, that counts only the first line's edges.
std::uint64_t countEdges(const Dag& dag);

// For each node, the number of links on the longest way to it. Throws Error at a line that closes a cycle,
// and names the nodes on it.
std::vector<std::uint32_t> layersOf(const Dag& dag);
inline void checkAcyclic(const Dag& dag) {
  layersOf(dag);
}

// Separated by commas; empty if they take more than 2,000 bytes.
std::string parentNames(const Dag& dag, const Node& node);

}  // namespace gangway::dag
