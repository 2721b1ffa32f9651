// gangway pool VERB: a pool on this machine, or this host's part in a larger one.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/config/host_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"
#include "launcher/frame/program.hpp"
#include "launcher/pool/joined_host.hpp"
#include "launcher/pool/layout.hpp"
#include "launcher/pool/local_pool.hpp"
#include "launcher/pool/services.hpp"
#include "launcher/pool/setup_program.hpp"
#include "launcher/pool/throwaway.hpp"

namespace gangway::verbs {
namespace {

bool hasJoined(const Home& home) {
  return loadHostConfig(home).joined();
}

std::vector<Daemon> daemonsIn(const Home& home) {
  return hasJoined(home) ? hostDaemons(home) : poolDaemons(home);
}

PoolOptions parseWithPoolOptions(CommandLine& line) {
  PoolOptions options;
  line.option("--nodes", "COUNT", options.nodes, "start this many agents, named node01 and so on (default 1)",
              1, maxLocalNodes);
  line.option("--cpus", "COUNT", options.cpus, "pretend that each node has this many cores", 1,
              maxPretendCpus);
  line.option("--memory", options.memory, "pretend that each node has this much memory, such as 8G");
  line.option("--topology", "HARDWARE", options.topology,
              "pretend hardware: an hwloc XML file, or \"pack:2 core:8 pu:2\"");
  line.option("--config", "FILE", options.configFile, "the pool's settings, in TOML");
  line.flag("--ha", options.failover,
            "failover: run two negotiators, and three members of etcd for their queue");
  for (const char* word : {"-N", "-n"}) line.misnomer(word, "--nodes");
  line.parse();
  if (options.cpus && options.topology)
    throw UsageError("--cpus and --topology both describe the hardware; give one");
  if (options.memory && options.memory->count < 1) throw UsageError("--memory: a node needs at least 1 MiB");
  return options;
}

void printDaemonsAsJson(const Home& home) {
  const std::optional<std::string> leader = leaderIn(home);
  JsonArrayPrinter printer;
  for (const Daemon& daemon : daemonsIn(home)) {
    const std::optional<pid_t> pid = daemon.pid();
    printer.add({{"role", daemon.role},
                 {"name", daemon.name},
                 {"pid", pid ? nlohmann::json(*pid) : nlohmann::json()},
                 {"leader", daemon.role == "negotiator" && daemon.name == leader},
                 {"log", daemon.log}});
  }
  printer.close();
}

int startJoinedHost(const Home& home, const PoolOptions& options, bool json) {
  if (options.nodes || options.cpus || options.memory || options.topology || options.configFile ||
      options.failover) {
    throw UsageError(
        fmt::format("this host has joined a pool, and those options are for a local one; edit {}, or "
                    "set GANGWAY_HOME to a new directory",
                    home.hostConfig()));
  }
  const std::vector<std::string> started = startHost(home);
  if (json) {
    printDaemonsAsJson(home);
  } else {
    printLine(started.empty() ? "This host's daemons are already running."
                              : "Started " + join(started, " and ") + ".");
  }
  return 0;
}

int start(CommandLine& line) {
  bool json = false;
  line.json(json);
  line.note(
      "The pool's state is in $GANGWAY_HOME, or ~/.gangway. Without --cpus or --topology each node offers "
      "this machine. The home remembers the options: on an existing one, the missing daemons are started. On "
      "a host that has joined a pool, it starts that host's daemons.");
  line.example("gangway pool start", "one node: this machine");
  line.example("gangway pool start --nodes 4 --cpus 8 --memory 16G", "four pretend nodes");
  const PoolOptions options = parseWithPoolOptions(line);
  const Home home = Home::fromEnvironment();
  if (hasJoined(home)) return startJoinedHost(home, options, json);
  const StartedPool pool = startPool(home, options, Lifetime::independent);
  const std::string where = fmt::format("{} in {}", counted(pool.nodes, "node"), printable(home.root));
  if (json) {
    printDaemonsAsJson(home);
  } else if (pool.running == 0) {
    printLine(fmt::format("Started a pool of {}.", where));
  } else if (pool.started.empty()) {
    printLine(fmt::format("The pool of {} is already running.", where));
  } else {
    printLine(fmt::format("Started {}; the pool of {} is running.", join(pool.started, ", "), where));
  }
  return 0;
}

int stop(CommandLine& line) {
  line.note("Running jobs are interrupted. They stay in the queue, and run again after the next start.");
  line.example("gangway pool stop", "stop the pool in $GANGWAY_HOME");
  line.parse();
  const Home home = Home::fromEnvironment();
  // A host must be stoppable whatever has become of its host.toml, so that is not read.
  if (::access(home.hostConfig().c_str(), F_OK) == 0 &&
      ::access((home.root + "/layout.json").c_str(), F_OK) != 0) {
    printLine(stopPool(home) ? "Stopped this host's daemons." : "None of this host's daemons is running.");
    return 0;
  }
  printLine((stopPool(home) ? "Stopped the pool in " : "No pool is running in ") + printable(home.root) +
            ".");
  return 0;
}

int showStatus(CommandLine& line) {
  bool json = false;
  line.json(json);
  line.note(
      "The agent named \"submit\" is the one that commands talk to. It has no slots, and is not a node.");
  line.example("gangway pool status --json | jq '.[].pid'",
               "each daemon's process id, or null if it is down");
  line.parse();
  const Home home = Home::fromEnvironment();
  if (json) {
    printDaemonsAsJson(home);
    return 0;
  }
  Table table({"NAME", "ROLE", "STATE", {"PID", Align::right}});
  bool anyDown = false;
  const bool failover = !loadHostConfig(home).etcd.endpoints.empty();
  const std::optional<std::string> leader = leaderIn(home);
  for (const Daemon& daemon : daemonsIn(home)) {
    const std::optional<pid_t> pid = daemon.pid();
    anyDown = anyDown || !pid;
    const char* up = !failover || daemon.role != "negotiator" ? "up"
                     : daemon.name == leader                  ? "leader"
                                                              : "standby";
    table.add({daemon.name, daemon.role, pid ? Cell(up, Colour::green) : Cell("down", Colour::red),
               pid ? std::to_string(*pid) : "-"});
  }
  print(table.text());
  printLine("\nState and logs are in " + printable(home.root) + ".");
  if (anyDown) printLine("\"gangway pool start\" starts the daemons that are down.");
  return 0;
}

int exec(CommandLine& line) {
  std::vector<std::string> command;
  line.command(command, "what to run; its exit status is returned");
  line.note("The command gets GANGWAY_HOME, and this gangway on its PATH. Afterwards the pool is deleted.");
  line.example("gangway pool exec --nodes 4 --cpus 2 -- gangway run -N 4 ./hello", "try an MPI program");
  line.example("gangway pool exec --nodes 2 -- bash", "a shell with a pool of its own");
  const PoolOptions options = parseWithPoolOptions(line);
  if (command.empty()) throw UsageError("no command to run; give one after \"--\"");
  return runWithThrowawayPool(options, std::move(command));
}

int setUp(CommandLine& line) {
  const std::string program = siblingProgram("gangway-setup");
  std::vector<std::string> words{"gangway", split(line.name(), " ").back()};
  words.insert(words.end(), line.words().begin(), line.words().end());
  const std::vector<char*> argv = argvOf(words);
  ::execv(program.c_str(), argv.data());
  throw systemError("cannot run " + program);
}

constexpr Verb poolVerbs[] = {
    {"start", "Start a pool, or the daemons that it is missing", start, "Commands:"},
    {"stop", "Stop the pool; its queue is kept", stop},
    {"status", "List the pool's daemons", showStatus},
    {"exec", "Run a command against a throwaway pool", exec},
    {"init", initSummary, setUp, "For a pool of many hosts:"},
    {"token", tokenSummary, setUp},
    {"join", joinSummary, setUp},
};

}  // namespace

int pool(CommandLine& line) {
  return dispatch(line.name(),
                  "A pool on this machine, which needs no root, or this host's part in a larger one.",
                  poolVerbs, line.words());
}

}  // namespace gangway::verbs
