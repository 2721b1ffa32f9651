#include "launcher/sbatch/translation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/model/raw_id.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/sbatch/directives.hpp"
#include "launcher/sbatch/file_patterns.hpp"
#include "launcher/sbatch/gpu_binding.hpp"
#include "launcher/sbatch/limits.hpp"
#include "launcher/sbatch/placement.hpp"
#include "launcher/sbatch/resources.hpp"
#include "launcher/sbatch/timing.hpp"
#include "launcher/sbatch/variables.hpp"

namespace gangway::slurm {
namespace {

// Lets what Gangway's own flags have put into the job hold against the options.
void yieldTo(const submit::JobSpec& job, Options& options) {
  const auto restate = [&](const char* name, std::optional<std::int64_t> count) {
    if (count) options.add({name, std::to_string(*count)});
  };
  const auto drop = [&](bool stated, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (stated) options.erase(name);
    }
  };
  drop(job.memory.has_value(), {"mem", "mem-per-cpu", "mem-per-gpu"});
  drop(job.gpus.has_value(), {"gpus", "gpus-per-node", "gres", "ntasks-per-gpu"});
  drop(job.timeLimit.has_value(), {"time"});
  drop(job.queue.has_value(), {"partition"});
  drop(job.group.has_value(), {"account"});
  drop(!job.after.empty(), {"dependency"});
  drop(!job.batch->arrayIndices.empty(), {"array"});
  restate("nodes", job.nodes);
  restate("ntasks", job.slots);
  restate("ntasks-per-node", job.slotsPerNode);
  restate("cpus-per-task", job.cpus);
  restate("gpus-per-task", job.gpus);
}

// In a JobSpec's terms.
std::string fileOf(const Option& pattern, const submit::JobSpec& job) {
  if (equalIgnoringCase(pattern.value, "none")) return "/dev/null";
  const bool isArray = !job.batch->arrayIndices.empty();
  return expandPattern(pattern, [&](char letter, std::size_t width) -> std::optional<std::string> {
    if ((letter == 'j' || letter == 'J') && isArray)
      return fmt::format("$(Cluster)$(Process,{})", rawIdProcDigits);
    if (letter == 'j' || letter == 'J' || letter == 'A') return fmt::format("$(Cluster,{})", width);
    if (letter == 'a') return isArray ? fmt::format("$(Index,{})", width) : noArrayIndex;
    if (letter == 'n' || letter == 't') return padded("0", width);
    if (letter == 'N') return "$(Host)";
    if (letter == 's') return "batch";
    if (letter == 'u') return userName(::getuid());
    return letter == 'x' ? job.name : std::nullopt;
  });
}

void askForFiles(const Options& options, submit::JobSpec& job) {
  const Option usual{"output", job.batch->arrayIndices.empty() ? "slurm-%j.out" : "slurm-%A_%a.out"};
  if (!job.output) job.output = fileOf(options.has("output") ? *options.find("output") : usual, job);
  if (!job.error && options.has("error")) job.error = fileOf(*options.find("error"), job);
  if (!job.input && options.has("input")) job.input = fileOf(*options.find("input"), job);
  if (appendsToFiles(options)) job.attributes.set(attr::appendOutput, true);
}

void enterDirectory(const Option& option, submit::JobSpec& job) {
  if (job.hasScript() && job.command.front() != "-")
    job.command.front() = std::filesystem::absolute(job.command.front());
  if (::chdir(option.value.c_str()) != 0)
    option.refuse(
        fmt::format("{}; name a directory that this host has too", systemError("cannot enter it").what()));
}

}  // namespace

std::vector<std::string> translate(Options options, Command command, const Site& site, submit::JobSpec& job) {
  yieldTo(job, options);
  std::vector<std::string> notes = checkUnsupported(options);
  if (!job.name)
    job.name = options.text("job-name").value_or(std::filesystem::path(job.command.front()).filename());
  if (const Option* array = options.find("array")) {
    try {
      parseArray(array->value, *job.batch);
    } catch (const UsageError& error) {
      throw UsageError(array->place + error.what());
    }
  }
  askForResources(options, site, job, notes);
  askForPlace(options, site, job, notes);
  askForTiming(options, site, job, notes);
  if (job.mapping == Mapping()) job.mapping = mappingOf(options, job.mapping);
  // It is for the job's steps, and a wrong one is better refused now.
  if (const Option* binding = options.find("gpu-bind")) gpuBindingOf(*binding);
  withholdLimits(options, job.attributes);
  if (command == Command::sbatch) askForFiles(options, job);
  if (const auto comment = options.text("comment")) job.attributes.set(attr::jobDescription, *comment);
  if (const auto licenses = options.text("licenses"))
    job.attributes.set(attr::concurrencyLimits, replaceAll(lowerCase(*licenses), "@", "."));

  job.environment = submitVariables(options, site, job);
  // srun leaves both to its step.
  if (command == Command::srun) return notes;
  applyExport(options, command);
  if (const Option* directory = options.find("chdir")) enterDirectory(*directory, job);
  return notes;
}

std::vector<std::string> translateDirectives(const Site& site, submit::JobSpec& job) {
  Directives directives = readDirectives(job.batch->script, job.command.front());
  if (directives.present) {
    for (std::string& note : translate(std::move(directives.options), Command::sbatch, site, job))
      directives.warnings.push_back(std::move(note));
  }
  return directives.warnings;
}

}  // namespace gangway::slurm
