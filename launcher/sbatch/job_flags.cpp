#include "launcher/sbatch/job_flags.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include "core/text/strings.hpp"

namespace gangway::slurm {
namespace {

constexpr Takes bare = Takes::nothing;
constexpr Takes valued = Takes::value;
constexpr Takes maybe = Takes::optionalValue;

constexpr Flag ofAllThree[] = {
    {"account", valued, 'A'},
    {"begin", valued, 'b'},
    {"chdir", valued, 'D'},
    {"comment"},
    {"constraint", valued, 'C'},
    {"cpus-per-gpu"},
    {"cpus-per-task", valued, 'c'},
    {"deadline"},
    {"dependency", valued, 'd'},
    {"distribution", valued, 'm'},
    {"exclude", valued, 'x'},
    {"exclusive", maybe},
    {"gpus", valued, 'G'},
    {"gpus-per-node"},
    {"gpus-per-task"},
    {"gres"},
    {"help", bare, 'h'},
    {"hold", bare, 'H'},
    {"job-name", valued, 'J'},
    {"licenses", valued, 'L'},
    {"mail-type"},
    {"mail-user"},
    {"mem"},
    {"mem-per-cpu"},
    {"mem-per-gpu"},
    {"mincpus"},
    {"nice", maybe},
    {"nodefile", valued, 'F'},
    {"nodelist", valued, 'w'},
    {"nodes", valued, 'N'},
    {"ntasks", valued, 'n'},
    {"tasks", valued, 0, "ntasks"},
    {"ntasks-per-gpu"},
    {"ntasks-per-node"},
    {"tasks-per-node", valued, 0, "ntasks-per-node"},
    {"overcommit", bare, 'O'},
    {"partition", valued, 'p'},
    {"quiet", bare, 'Q'},
    {"signal"},
    {"time", valued, 't'},
    {"tmp"},
    {"usage", bare, 0, "help"},
    {"version", bare, 'V'},
    // These ask for what Gangway does anyway, or for what Slurm too may leave undone.
    {"cluster", valued, 0, "clusters"},
    {"gpu-bind"},
    {"gres-flags"},
    {"hint"},
    {"mem-bind"},
    {"ntasks-per-core"},
    {"oversubscribe", bare, 's'},
    {"prefer"},
    {"switches"},
    {"threads-per-core"},
    {"time-min"},
    {"use-min-nodes", bare},
    {"verbose", bare, 'v'},
    {"wckey"},
};

constexpr Flag ofSbatch[] = {
    {"array", valued, 'a'},
    {"error", valued, 'e'},
    {"export"},
    {"get-user-env", maybe},
    {"ignore-pbs", bare},
    {"input", valued, 'i'},
    {"no-requeue", bare},
    {"open-mode"},
    {"output", valued, 'o'},
    {"parsable", bare},
    {"propagate", maybe},
    {"kill-on-invalid-dep"},
    {"requeue", bare},
    {"test-only", bare},
    {"wait", bare, 'W'},
    {"wait-all-nodes"},
    {"wrap"},
};

constexpr Flag ofSalloc[] = {{"bell", bare}, {"no-bell", bare}, {"wait-all-nodes"}};

constexpr Flag ofSrun[] = {
    {"cpu-bind"},
    {"cpu_bind", valued, 0, "cpu-bind"},
    {"disable-status", bare, 'X'},
    {"error", valued, 'e'},
    {"exact", bare},
    {"export"},
    {"external-launcher", bare},
    {"input", valued, 'i'},
    {"jobid"},
    {"kill-on-bad-exit", maybe, 'K'},
    {"label", bare, 'l'},
    {"mem_bind", valued, 0, "mem-bind"},
    {"mpi"},
    {"multi-prog", bare},
    {"open-mode"},
    {"output", valued, 'o'},
    {"overlap", bare},
    {"preserve-env", bare, 'E'},
    {"propagate", maybe},
    {"pty", bare},
    {"quit-on-interrupt", bare},
    {"relative", valued, 'r'},
    {"resv-ports", maybe},
    {"test-only", bare},
    {"unbuffered", bare, 'u'},
    {"wait", valued, 'W'},
};

struct Unsupported {
  Flag flag;
  const char* why;
};

constexpr const char* bySite = "this pool has no such thing";
constexpr const char* byTopology = "Gangway places tasks by each node's topology";
constexpr Unsupported passedOver[] = {
    {{"acctg-freq"}, "usage is always measured"},
    {{"clusters", valued, 'M'}, "the job goes to this pool"},
    {{"contiguous", bare}, "a gang is kept under few switches anyway"},
    {{"core-spec", valued, 'S'}, bySite},
    {{"cores-per-socket"}, byTopology},
    {{"cpu-freq"}, "Gangway sets no frequency"},
    {{"delay-boot"}, bySite},
    {{"extra-node-info", valued, 'B'}, byTopology},
    {{"gpu-freq"}, "Gangway sets no frequency"},
    {{"mcs-label"}, bySite},
    {{"network"}, "the gang's nodes agree on their network"},
    {{"no-kill", maybe, 'k'}, "a job that loses a node is stopped on all"},
    {{"ntasks-per-socket"}, byTopology},
    {{"priority"}, "use --nice to order your own jobs"},
    {{"profile"}, bySite},
    {{"qos", valued, 'q'}, "limits and priorities come from the queue"},
    {{"reservation"}, "a reservation serves its users' jobs without being named"},
    {{"sockets-per-node"}, byTopology},
    {{"spread-job", bare}, "give --nodes to spread the tasks"},
};

constexpr Unsupported refused[] = {
    {{"bb"}, "Gangway has no burst buffers; copy the files in the script"},
    {{"bbf"}, "Gangway has no burst buffers; copy the files in the script"},
    {{"bcast", maybe}, "Gangway does not copy a step's program; put it in the job's directory"},
    {{"container"}, "Gangway runs no OCI bundle; give an image to \"gangway batch --container\""},
    {{"epilog"}, "Gangway runs no epilog; call it in the script"},
    {{"export-file"}, "Gangway reads no file of variables; use --export"},
    {{"gid"}, "a job runs as its submitter; submit it with that group"},
    {{"gpus-per-socket"}, "GPUs are not counted by socket; use --gpus-per-node"},
    {{"het-group"}, "Gangway has no heterogeneous jobs; use a submit file with several queue statements"},
    {{"prolog"}, "Gangway runs no prolog; call it in the script"},
    {{"reboot", bare}, "Gangway reboots no node; leave it out"},
    {{"task-epilog"}, "Gangway runs no epilog; call it in the task's script"},
    {{"task-prolog"}, "Gangway runs no prolog; call it in the task's script"},
    {{"uid"}, "a job runs as its submitter; submit it as that user"},
    {{"x11", maybe}, "Gangway forwards no display; leave it out"},
};

// After the command's prefix.
constexpr std::pair<const char*, const char*> inputVariables[] = {
    {"ACCOUNT", "account"},
    {"CONSTRAINT", "constraint"},
    {"GPU_BIND", "gpu-bind"},
    {"GPUS", "gpus"},
    {"GPUS_PER_NODE", "gpus-per-node"},
    {"GPUS_PER_TASK", "gpus-per-task"},
    {"GRES", "gres"},
    {"MEM_PER_CPU", "mem-per-cpu"},
    {"MEM_PER_NODE", "mem"},
    {"PARTITION", "partition"},
    {"QOS", "qos"},
    {"SIGNAL", "signal"},
    {"TIMELIMIT", "time"},
};
constexpr std::pair<const char*, const char*> sbatchVariables[] = {
    {"ARRAY_INX", "array"},   {"ERROR", "error"},   {"EXPORT", "export"},
    {"JOB_NAME", "job-name"}, {"OUTPUT", "output"},
};

}  // namespace

std::vector<Flag> flagsOf(Command command) {
  std::vector<Flag> flags(std::begin(ofAllThree), std::end(ofAllThree));
  const auto own =
      std::array<std::span<const Flag>, 3>{ofSbatch, ofSalloc, ofSrun}.at(static_cast<std::size_t>(command));
  flags.insert(flags.end(), own.begin(), own.end());
  for (const Unsupported& entry : passedOver) flags.push_back(entry.flag);
  for (const Unsupported& entry : refused) flags.push_back(entry.flag);
  return flags;
}

Options optionsInEnvironment(Command command) {
  const std::string prefix = std::array{"SBATCH_", "SALLOC_", "SLURM_"}.at(static_cast<std::size_t>(command));
  Options options;
  const auto read = [&](std::span<const std::pair<const char*, const char*>> variables) {
    for (const auto& [variable, name] : variables) {
      const char* value = std::getenv((prefix + variable).c_str());
      if (value != nullptr && *value != 0) options.add({name, value, "$" + prefix + variable + ": "});
    }
  };
  read(inputVariables);
  if (command == Command::sbatch) read(sbatchVariables);
  return options;
}

std::vector<std::string> checkUnsupported(const Options& options) {
  for (const auto& [flag, why] : refused) {
    if (const Option* option = options.find(flag.name)) option->refuse(why);
  }
  std::vector<std::string> notes;
  for (const auto& [flag, why] : passedOver) {
    if (const Option* option = options.find(flag.name))
      notes.push_back(option->note(std::string("passed over; ") + why));
  }
  return notes;
}

}  // namespace gangway::slurm
