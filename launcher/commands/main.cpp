// The `gangway` command.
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
    {"run", "Run a command on the pool, in the foreground", verbs::run},
    {"wait", "Wait for jobs to end", verbs::wait},
    {"logs", "Show a job's output", verbs::logs},
    {"rm", "Remove jobs", verbs::rm},
    {"hold", "Stop jobs, and keep them in the queue", verbs::hold},
    {"release", "Let held jobs run again", verbs::release},
    {"edit", "Change attributes of queued jobs", verbs::edit},

    {"q", "List the jobs that are queued or running", verbs::q, "Looking:"},
    {"history", "List the jobs that have ended", verbs::history},
    {"status", "List the nodes", verbs::status},

    {"why", "Explain why a job is not running", verbs::why},
    {"userprio", "Show each user's fair-share standing", verbs::userprio},

    {"topology", "Show the hardware, and what runs on it", verbs::topology},

    {"portal", "Print a sign-in link for the web portal", verbs::portal},

    {"pool", "Start, stop or inspect a pool on this machine", verbs::pool, "Managing the pool:"},

    {"drain", "Stop starting jobs on nodes", verbs::drain},
    {"resume", "Put drained nodes back to work", verbs::resume},
    {"admin", "Back up, restore, check and reconfigure the pool", verbs::admin},

    {"version", "Print the version", version, "Tools:"},

    {"scale", "Run one job on several node counts, and compare", verbs::scale},

    {"simulate", "Replay a workload through the scheduling policy", verbs::simulate},

    {"eval", "Print the value of a ClassAd expression", verbs::eval},
};

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  return gangway::runProgram([&] {
    std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && words.front() == "--version") words.front() = "version";
    return gangway::dispatch("gangway", "Gangway runs MPI and batch jobs on a pool of Linux machines.",
                             gangway::allVerbs, std::move(words));
  });
}
