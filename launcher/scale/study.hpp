// A scaling study: what is to be run, and what each run measured (docs/inspecting.md#scaling-studies).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::scale {

inline constexpr std::int64_t maxRepeats = 1000;

struct StudyPlan {
  // Ascending, each once.
  std::vector<std::int64_t> counts;
  std::int64_t repeats = 3;
  std::int64_t slotsPerNode = 1;
  // Whether the problem grows with the nodes.
  bool weak = false;
  // Finds the figure in the program's output; without it the figure is the run time.
  std::optional<std::string> metric;
  // Whether the figure is work done in a unit of time, instead of a time.
  bool rate = false;
  // The least efficiency at which a count is worth asking for.
  double worthwhile = 0.7;
};

struct Run {
  std::int64_t nodes = 0;
  std::string job;
  // Why it does not count; empty if it does.
  std::string failure;
  double figure = 0;
  double runSeconds = 0;
  double queueSeconds = 0;
  double launchSeconds = 0;
  // Folded.
  std::string nodeNames;
  // The share of its ranks' time that was in MPI; none if they were not seen there or anywhere.
  std::optional<double> mpiShare;
};

// What the latest probe has found of a node, or of the link between two.
struct SlowPart {
  std::vector<std::string> nodes;
  std::string text;
  // A run on fewer nodes does not feel it.
  std::int64_t fromNodes = 1;
};

struct Study {
  // The submit file or the command.
  std::string title;
  StudyPlan plan;
  // The nodes that runs may use, in words.
  std::string hardware;
  // Whether these are pretend nodes with no real cores of their own.
  bool sharedCores = false;
  // In the order of runOrder().
  std::vector<Run> runs;
  std::vector<SlowPart> slowParts;
};

// "1,2,4", with ranges such as "1-4". "all" is the powers of two below `available`, and `available` itself.
// Throws Error, also for a count above `available`.
std::vector<std::int64_t> parseCounts(std::string_view text, std::int64_t available);

// The node count of each run. Each round has every count once and goes the other way than the one before, so
// that a drift in the machines' speed weighs on all counts alike.
std::vector<std::int64_t> runOrder(const StudyPlan& plan);

}  // namespace gangway::scale
