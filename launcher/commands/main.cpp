// The `gangway` command.
#include <fmt/core.h>

#include <string_view>
#include <utility>
#include <vector>

#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/program.hpp"

namespace gangway {
namespace {

int version(CommandLine& line) {
  line.parse();
  printLine("gangway " GANGWAY_VERSION);
  return 0;
}

constexpr Verb allVerbs[] = {
    {"submit", "Queue the jobs of a submit file", verbs::submit, "Running jobs:"},
    {"batch", "Queue a script, which runs once on an allocation", verbs::batch},
    {"run", "Run a command on the pool, in the foreground", verbs::run},
    {"shell", "Get an allocation with an interactive shell", verbs::shell},
    {"exec", "Run a command inside a running job", verbs::exec},
    {"signal", "Send a signal to a running job", verbs::signal},
    {"dag", "Run a workflow from a DAGMan file", verbs::dag},
    {"wait", "Wait for jobs to end", verbs::wait},
    {"logs", "Show a job's output", verbs::logs},
    {"rm", "Remove jobs", verbs::rm},
    {"hold", "Stop jobs, and keep them in the queue", verbs::hold},
    {"release", "Let held jobs run again", verbs::release},
    {"requeue", "Stop running jobs, and let them wait again", verbs::requeue},
    {"retry", "Queue again the jobs that failed, or what a DAG has left", verbs::retry},
    {"edit", "Change attributes of queued jobs", verbs::edit},

    {"q", "List the jobs that are queued or running", verbs::q, "Looking:"},
    {"history", "List the jobs that have ended", verbs::history},
    {"status", "List the nodes", verbs::status},
    {"queues", "List the site's queues, groups and caps", verbs::queues},
    {"why", "Explain why a job is not running", verbs::why},
    {"usage", "Show who held how much of the pool, and used it how well", verbs::usage},
    {"inspect", "Show what each rank of a running job is doing", verbs::inspect},
    {"userprio", "Show each user's fair-share standing", verbs::userprio},
    {"topology", "Show the hardware, and what runs on it", verbs::topology},
    {"probe", "Measure nodes and links, and name the slow ones", verbs::probe},
    {"portal", "Print a sign-in link for the web portal", verbs::portal},

    {"pool", "Start, stop or inspect a pool on this machine", verbs::pool, "Managing the pool:"},
    {"drain", "Stop starting jobs on nodes", verbs::drain},
    {"resume", "Put drained nodes back to work", verbs::resume},
    {"reserve", "Keep nodes for named users for a time", verbs::reserve},
    {"admin", "Back up, restore, check and reconfigure the pool", verbs::admin},

    {"scale", "Run one job on several node counts, and compare", verbs::scale, "Tools:"},
    {"simulate", "Replay a workload through the scheduling policy", verbs::simulate},
    {"eval", "Print the value of a ClassAd expression", verbs::eval},
    {"version", "Print the version", version},
};

// Words that people bring from other tools, and verbs that lack their group.
constexpr std::pair<std::string_view, std::string_view> misnomers[] = {
    {"cancel", "rm"},
    {"kill", "rm"},
    {"remove", "rm"},
    {"delete", "rm"},
    {"queue", "q"},
    {"jobs", "q"},
    {"list", "q"},
    {"ls", "q"},
    {"ps", "q"},
    {"nodes", "status"},
    {"info", "status"},
    {"partitions", "queues"},
    {"tail", "logs"},
    {"start", "pool start"},
    {"stop", "pool stop"},
    {"init", "pool init"},
    {"join", "pool join"},
    {"token", "pool token"},
    {"backup", "admin backup"},
    {"restore", "admin restore"},
    {"check", "admin check"},
    {"reload", "admin reload"},
};

int runVerb(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "--version") words.front() = "version";
  for (const auto& [word, meant] : misnomers) {
    if (!words.empty() && words.front() == word)
      throw UsageError(fmt::format(R"(unknown command "{}"; did you mean "{}"?)", word, meant));
  }
  return dispatch("gangway", "Gangway runs MPI and batch jobs on a pool of Linux machines.", allVerbs,
                  std::move(words));
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  return gangway::runProgram([&] { return gangway::runVerb({argv + 1, argv + argc}); });
}
