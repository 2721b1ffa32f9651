#include "agents/loadgen/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>

#include "core/model/cluster.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::loadgen {
namespace {

constexpr std::int64_t mostNodes = 25'000;
constexpr std::int64_t mostJobs = 10'000'000;

using Setter = std::function<void(const std::string& value)>;

Setter countInto(std::int64_t& count, std::int64_t least, std::int64_t most) {
  return [&count, least, most](const std::string& value) {
    const auto number = parseInteger(value);
    if (!number || *number < least || *number > most)
      throw Error(fmt::format("\"{}\" is not a whole number from {} to {}", value, least, most));
    count = *number;
  };
}

Setter durationInto(Duration& duration) {
  return [&duration](const std::string& value) { duration = parseDuration(value); };
}

std::map<std::string, Setter> settersOf(Options& options) {
  return {{"--nodes", countInto(options.nodes, 1, mostNodes)},
          {"--cpus", countInto(options.cpus, 1, 1024)},
          {"--submit-hosts", countInto(options.submitHosts, 1, 100)},
          {"--users", countInto(options.users, 1, 100'000)},
          {"--jobs", countInto(options.jobs, 0, mostJobs)},
          {"--submits", countInto(options.submits, 1, mostJobs)},
          {"--kinds", countInto(options.kinds, 1, mostJobs)},
          {"--misfits", countInto(options.misfits, 0, maxClusterRows)},
          {"--misfit-limit", [&options](const std::string& value) { options.misfitLimit = value; }},
          {"--gangs", countInto(options.gangs, 0, 1'000'000)},
          {"--narrowest", countInto(options.narrowest, 1, maxGangSlots)},
          {"--widest", countInto(options.widest, 1, maxGangSlots)},
          {"--waves", countInto(options.waves, 0, 100'000)},
          {"--run-time", durationInto(options.runTime)},
          {"--steady", durationInto(options.steady)},
          {"--patience", durationInto(options.timeout)},
          {"--during", [&options](const std::string& value) { options.commands.push_back(value); }},
          {"--dir", [&options](const std::string& value) { options.directory = value; }},
          {"--config", [&options](const std::string& value) { options.config = value; }}};
}

void complete(Options& options) {
  if (options.directory.empty()) {
    const char* temporary = std::getenv("TMPDIR");
    options.directory = temporary != nullptr && *temporary != 0 ? temporary : "/var/tmp";
  }
  options.directory = std::filesystem::absolute(options.directory);
  const std::int64_t slots = options.nodes * options.cpus;
  if (options.submits == 0) options.submits = std::min<std::int64_t>(options.jobs, 100);
  if (options.kinds == 0) options.kinds = options.submits;
  if (options.widest == 0) options.widest = std::max(options.narrowest, std::min<std::int64_t>(slots, 512));

  if (options.submits > options.jobs)
    throw Error(
        fmt::format("{} jobs cannot fill {} submits; lower --submits", options.jobs, options.submits));
  if (options.jobs > options.submits * maxClusterRows)
    throw Error(fmt::format("a submit has at most {} jobs; raise --submits", maxClusterRows));
  if (options.kinds > options.submits) {
    throw Error(fmt::format("{} submits cannot be of {} kinds; raise --submits, or use --all-different",
                            options.submits, options.kinds));
  }
  if (options.widest < options.narrowest)
    throw Error(fmt::format("--widest is below --narrowest, which is {}; raise it", options.narrowest));
  if (options.gangs > 0 && options.widest > slots) {
    throw Error(
        fmt::format("a gang of {} slots would never start on {} CPUs; add --nodes, or make gangs narrower",
                    options.widest, slots));
  }
}

}  // namespace

const char* const usage = R"(Usage: gangway-loadgen [OPTION...]

Measures how this machine would do as the manager of a large pool. It starts a
throwaway pool with a real negotiator, and joins pretend nodes and submit hosts to
it over TLS on the loopback interface. No job's process is ever started. It cannot
be pointed at an existing pool, and leaves nothing behind.

The pool:
  --nodes N          pretend nodes, up to 25000 (100)
  --cpus N           cores of each, with 2 GiB for each core (8)
  --submit-hosts N   pretend submit hosts (1)
  --users N          who own the jobs, in turn (10)
  --dir DIR          make the pool's home under DIR, on the disk that you want to
                     measure ($TMPDIR, or /var/tmp)
  --config FILE      a pool.toml for it

The queue:
  --jobs N           single jobs (10000)
  --submits N        how many submits they come in (100)
  --kinds N          distinct requirements among the submits (one for each)
  --all-different    every job has requirements of its own
  --name-nodes       every job requires one node by its name, each in turn
  --misfits N        more jobs, ahead of those, that differ and match no node (0)
  --misfit-limit L   they match instead, and wait for the concurrency limit L, which
                     --config sets
  --gangs N          MPI jobs (0)
  --narrowest N      the least slots of a gang (2), and
  --widest N         the most (512, or the pool); widths double from one to the other
  --run-time TIME    the jobs' mean, spread exponentially (1m)

The nodes join, the jobs are submitted, and the pool fills. Then, in this order:
  --steady TIME      let jobs end and start for this long (10s)
  --during COMMAND   do so while a shell runs COMMAND, in which "gangway" means this
                     pool; may be repeated
  --restart          kill the negotiator, and wait until every agent is back
  --waves N          run the queue empty N times, submitting it again in between

  --patience TIME    give up on a phase after this long (10m)
  --json             print one JSON object at the end, and no table

Example:
  gangway-loadgen --nodes 4000 --jobs 150000 --submits 2000 --gangs 200 --restart
)";

Options Options::parse(const std::vector<std::string>& words) {
  Options options;
  const std::map<std::string, bool*> flags{{"--all-different", &options.allDifferent},
                                           {"--name-nodes", &options.nameNodes},
                                           {"--restart", &options.restart},
                                           {"--json", &options.json},
                                           {"--help", &options.help},
                                           {"-h", &options.help}};
  const auto setters = settersOf(options);
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (const auto flag = flags.find(words[at]); flag != flags.end()) {
      *flag->second = true;
      continue;
    }
    const auto equals = words[at].find('=');
    const std::string name = words[at].substr(0, equals);
    const auto setter = setters.find(name);
    if (setter == setters.end()) {
      std::vector<std::string> known;
      known.reserve(flags.size() + setters.size());
      for (const auto& entry : flags) known.push_back(entry.first);
      for (const auto& entry : setters) known.push_back(entry.first);
      const auto meant = closestWord(name, known);
      throw Error(fmt::format("unknown option \"{}\"; {}", words[at],
                              meant ? "did you mean " + *meant + "?" : "see --help"));
    }
    if (equals == std::string::npos && at + 1 == words.size())
      throw Error(name + " needs a value; see --help");
    try {
      setter->second(equals == std::string::npos ? words[++at] : words[at].substr(equals + 1));
    } catch (const Error& failure) {
      throw Error(fmt::format("{}: {}", name, failure.what()));
    }
  }
  if (!options.help) complete(options);
  return options;
}

}  // namespace gangway::loadgen
