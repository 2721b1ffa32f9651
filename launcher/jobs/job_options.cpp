#include "launcher/jobs/job_options.hpp"

#include <fmt/core.h>

namespace gangway {

JobOptions::JobOptions(CommandLine& line, submit::JobSpec& job) : job_(job) {
  line.option("-N,--nodes", "COUNT", job.nodes, "run on this many nodes", 1, maxGangSlots);
  line.option("-n,--slots", "COUNT", job.slots, "run this many ranks in all (default: one on each node)", 1,
              maxGangSlots);
  line.option("--per-node", "COUNT", job.slotsPerNode, "run this many ranks on each node", 1, maxGangSlots);
  line.option("-c,--cpus", "COUNT", job.cpus, "cores for each rank (default 1)");
  line.option("--mem,--memory", job.memory, "memory for each rank, such as 512M or 4G");
  line.option("--gpus", "COUNT", job.gpus, "GPUs for each rank", 0);
  line.option("-t,--time", job.timeLimit, "end the job after this long, such as 90s, 10m or 01:30:00");
  line.flag("--exclusive", job.exclusive, "share no node with another job");
  line.option("--constraint", "EXPR", job.constraint, "only nodes for which this ClassAd expression is true");
  line.option("-p,--queue", "NAME", job.queue, "one of the queues that \"gangway queues\" lists");
  line.option("-A,--group", "NAME", job.group, "charge this group, and not your default one");
  line.option("--name", "TEXT", job.name, "what q and history call the job");
  line.option("--container", "IMAGE", job.container, "run it in this SIF file, directory or docker:// image");
  line.option("--send", "PATH", job.files,
              "a further file or directory for nodes that share no drive with this host");
  line.option("--distribution", "HOW", distribution_,
              "number the ranks over the nodes: block (default), cyclic");
  line.option("--spread", "OVER", spread_, "place a node's ranks: packed (default), over sockets, over numa");
  line.option("--bind", "TO", bind_, "bind each rank: to its cores (default), to threads, none");
  line.flag("--local-memory", localMemory_, "give a rank memory only from the NUMA domains of its cores");
  line.flag("--show-map", showMap_, "print each rank's node, cores and GPUs before the start");
  for (const char* word : {"-np", "--np", "--ntasks"}) line.misnomer(word, "-n");
  for (const char* word : {"--ntasks-per-node", "-ppn", "--npernode"}) line.misnomer(word, "--per-node");
  for (const char* word : {"--cpu-bind", "--bind-to"}) line.misnomer(word, "--bind");
  line.misnomer("--map-by", "--spread");
  line.misnomer("--mem-bind", "--local-memory");
  for (const char* word : {"--report-bindings", "--display-map"}) line.misnomer(word, "--show-map");
}

void JobOptions::finish() {
  if (job_.timeLimit && job_.timeLimit->count() <= 0)
    throw UsageError("--time: the limit must be more than 0");
  job_.mapping = mappingOver(job_.mapping);
}

Mapping JobOptions::mappingOver(Mapping mapping) const {
  const auto take = [](auto& choice, const char* option, const std::optional<std::string>& word, auto named) {
    try {
      if (word) choice = named(*word);
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}", option, error.what()));
    }
  };
  take(mapping.distribution, "--distribution", distribution_, Mapping::distributionNamed);
  take(mapping.spread, "--spread", spread_, Mapping::spreadNamed);
  take(mapping.bind, "--bind", bind_, Mapping::bindNamed);
  mapping.localMemory = mapping.localMemory || localMemory_;
  mapping.show = mapping.show || showMap_;
  return mapping;
}

}  // namespace gangway
