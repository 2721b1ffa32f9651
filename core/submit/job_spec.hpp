// A job that is described by values, and not by a submit file: by `gangway run`, the portal or a script. It
// passes the same rules as a file's commands do, and so gets the same defaults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/cluster.hpp"
#include "core/model/dependency.hpp"
#include "core/model/mapping.hpp"
#include "core/submit/long_run_spec.hpp"
#include "core/text/quantities.hpp"

namespace gangway::submit {

inline constexpr std::int64_t maxCopies = 100'000;

// Makes a job an allocation: its command runs once, in the first slot, and starts steps on all of them.
struct Batch {
  // If not empty, this text runs in place of the program, whose path is then only its name.
  std::string script;
  // If there are any, one job is queued for each. It finds its own in $GANGWAY_ARRAY_INDEX.
  std::vector<std::int64_t> arrayIndices;
  // How many of those may run at once.
  std::optional<std::int64_t> arrayThrottle;
};

struct JobSpec {
  // The program's path, and its arguments. No word is interpreted.
  std::vector<std::string> command;
  // Where it runs, and what relative paths start from. Absolute.
  std::string directory;
  // NAME=value.
  std::vector<std::string> environment;
  // How many copies of a single job to queue. Each finds its number in $GANGWAY_COPY.
  std::optional<std::int64_t> copies;
  // With either it is a gang, which ends with its last rank. `slots` is the total, and defaults to `nodes`.
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> slots;
  // Also makes a gang. With `nodes` or `slots` it gives the other of the two.
  std::optional<std::int64_t> slotsPerNode;
  Mapping mapping;
  std::optional<Batch> batch;
  // For each slot.
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;
  std::optional<std::int64_t> gpus;
  std::optional<Duration> timeLimit;
  bool exclusive = false;
  std::optional<std::string> name;
  // The site's queue and accounting group. Without them, the negotiator gives it the default ones.
  std::optional<std::string> queue;
  std::optional<std::string> group;
  // A ClassAd expression that its nodes must meet.
  std::optional<std::string> constraint;
  // Whether the nodes must also have this host's kind of processor, unless the constraint speaks of that.
  bool sameArchitecture = true;
  // $(Cluster), $(Process), $(Node) and an array's $(Index) stand for the numbers, and $(Host) for the node's
  // name. $(Index,3) has at least three digits, as may a cluster or process. All else is taken as it is.
  std::optional<std::string> input;
  std::optional<std::string> output;
  std::optional<std::string> error;
  std::optional<std::string> log;
  // Whether it may run on nodes that do not see its directory. Those get `files`, and the program unless that
  // is installed on each node.
  bool mayTravel = true;
  std::vector<std::string> files;
  LongRunSpec longRun;
  // The image to run in: a file, a directory, or a registry's URL. A program without a slash is the image's.
  std::optional<std::string> container;
  // Further attributes, which have the last word.
  classad::Ad attributes;
  // The jobs that it waits for. All must hold.
  std::vector<Dependency> after;

  bool isGang() const { return nodes || slots || slotsPerNode || batch; }
  bool hasScript() const { return batch && !batch->script.empty(); }
  // Whether the cluster's id must be reserved before it is built.
  bool needsClusterId() const;
};

// Whether a path can be among `files`, which travel as one list.
bool fitsInFileList(const std::string& path);

// Looks at no file. `id` is reserved, or 0. Throws Error.
Cluster buildCluster(const JobSpec& spec, ClusterId id = {});

}  // namespace gangway::submit
