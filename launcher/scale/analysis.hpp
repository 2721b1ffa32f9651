// What a study's runs say about the program. A failed run enters no figure.
// docs/inspecting.md#scaling-studies has the formulas.
#pragma once

#include "launcher/scale/study.hpp"

namespace gangway::scale {

struct Measured {
  // The figure's median, and its extremes.
  double median = 0;
  double least = 0;
  double most = 0;
  // Medians.
  double runSeconds = 0;
  double queueSeconds = 0;
  double launchSeconds = 0;
  // Against Analysis::baseline. In a weak study the speedup is the scaled one.
  double speedup = 1;
  double efficiency = 1;
  // What this count alone implies (Karp and Flatt's figure); none for the baseline.
  std::optional<double> serialFraction;
  // The mean over the runs that have one.
  std::optional<double> mpiShare;

  // Half the range, as a share of the median.
  double spread() const { return (most - least) / 2 / median; }
};

struct Result {
  std::int64_t nodes = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  // None if no run succeeded.
  std::optional<Measured> measured;
};

struct Analysis {
  // One for each count of the plan.
  std::vector<Result> results;
  // The smallest count that has a figure, or 0.
  std::int64_t baseline = 0;
  // Fitted over all counts by Amdahl's law, or Gustafson's in a weak study; from 0 to 1.
  std::optional<double> serialFraction;
  // The largest count that is efficient enough and faster than every smaller one, or 0.
  std::int64_t worthAsking = 0;
};

Analysis analyse(const Study& study);

// The conclusions, and then the warnings, as whole sentences.
std::vector<std::string> conclusions(const Study& study, const Analysis& analysis);
std::vector<std::string> warnings(const Study& study, const Analysis& analysis);

}  // namespace gangway::scale
