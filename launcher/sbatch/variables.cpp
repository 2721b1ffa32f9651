#include "launcher/sbatch/variables.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/slurm_job.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/file_patterns.hpp"
#include "launcher/sbatch/values.hpp"

namespace gangway::slurm {
namespace {

void setEntry(const std::string& entry) {
  if (const std::size_t equals = entry.find('='); equals != std::string::npos && equals > 0)
    ::setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
}

void keepOnlyBasics() {
  constexpr std::array kept{"HOME=", "USER=", "LOGNAME=", "SHELL=", "GANGWAY_", "SLURM"};
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  ::clearenv();
  for (const std::string& entry : entries) {
    if (std::ranges::any_of(kept, [&](const char* start) { return entry.starts_with(start); }))
      setEntry(entry);
  }
}

// What the user would have after logging in, as Slurm gives a job that takes nothing from its caller.
void addLoginEnvironment() {
  // NOLINTNEXTLINE(cert-env33-c): a login shell is what is wanted, and the command is fixed.
  FILE* const shell = ::popen("exec 3>&1 >/dev/null 2>&1 </dev/null; exec bash -lc 'env -0 >&3'", "r");
  if (shell == nullptr) throw systemError("--export: cannot start a login shell");
  const std::string entries = readFile(fmt::format("/proc/self/fd/{}", ::fileno(shell)));
  if (::pclose(shell) != 0)
    throw Error("--export: a login shell failed; see what \"bash -l\" says, or use --export=ALL");
  for (const std::string& entry : split(entries, std::string_view("\0", 1))) setEntry(entry);
}

// Commas separate them, but not within quotes.
std::vector<std::string> exportedItems(const std::string& list) {
  std::vector<std::string> items(1);
  char quote = 0;
  for (const char c : list) {
    if (quote == 0 && c == ',') {
      items.emplace_back();
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      items.back() += c;
    }
  }
  return items;
}

}  // namespace

void applyExport(const Options& options, Command command) {
  const auto list = options.text("export");
  if (!list) return;
  std::vector<std::string> entries;
  bool all = false;
  for (const std::string& item : exportedItems(*list)) {
    all = all || equalIgnoringCase(item, "ALL");
    if (item.find('=') != std::string::npos) {
      entries.push_back(item);
    } else if (const char* value = std::getenv(item.c_str())) {
      entries.push_back(item + "=" + value);
    }
  }
  if (!all) {
    // A step's program is found on its caller's PATH.
    if (command == Command::srun) entries.insert(entries.begin(), "PATH=" + ownVariable("PATH"));
    keepOnlyBasics();
    if (command == Command::sbatch && !equalIgnoringCase(*list, "NIL")) addLoginEnvironment();
  }
  for (const std::string& entry : entries) setEntry(entry);
}

std::vector<std::string> submitVariables(const Options& options, const Site& site,
                                         const submit::JobSpec& job) {
  std::vector<std::string> entries{fmt::format("{}=1", slurmJobVariable)};
  const auto set = [&](const char* name, const auto& value) {
    entries.push_back(fmt::format("SLURM_{}={}", name, value));
  };
  const auto copy = [&](const char* name, const char* option) {
    if (const auto value = options.text(option)) set(name, *value);
  };
  set("CLUSTER_NAME", "gangway");
  set("JOB_NAME", job.name.value_or(""));
  set("JOB_USER", userName(::getuid()));
  set("JOB_UID", ::getuid());
  set("JOB_GID", ::getgid());
  set("SUBMIT_DIR", std::filesystem::current_path().string());
  set("SUBMIT_HOST", hostName());
  const auto usual = std::ranges::find(site.partitions(), true, &Partition::isDefault);
  set("JOB_PARTITION", job.queue.value_or(usual != site.partitions().end() ? usual->name : onlyPartition));
  copy("JOB_ACCOUNT", "account");
  copy("JOB_QOS", "qos");
  copy("JOB_DEPENDENCY", "dependency");
  copy("EXPORT_ENV", "export");
  copy("DISTRIBUTION", "distribution");

  if (options.lastOf({"ntasks", "ntasks-per-node", "ntasks-per-gpu"}) != nullptr) {
    set("NTASKS", job.slots.value_or(1));
    set("NPROCS", job.slots.value_or(1));
  }
  copy("NTASKS_PER_NODE", "ntasks-per-node");
  copy("NTASKS_PER_CORE", "ntasks-per-core");
  copy("NTASKS_PER_GPU", "ntasks-per-gpu");
  copy("NTASKS_PER_SOCKET", "ntasks-per-socket");
  copy("CPUS_PER_TASK", "cpus-per-task");
  copy("CPUS_PER_GPU", "cpus-per-gpu");
  copy("GPUS", "gpus");
  copy("GPUS_PER_NODE", "gpus-per-node");
  copy("GPUS_PER_TASK", "gpus-per-task");
  copy("GPU_BIND", "gpu-bind");
  if (appendsToFiles(options)) set("OPEN_MODE", "a");
  if (options.has("overcommit")) set("OVERCOMMIT", 1);
  if (const Option* memory = options.lastOf({"mem", "mem-per-cpu", "mem-per-gpu"})) {
    set(memory->name == "mem"           ? "MEM_PER_NODE"
        : memory->name == "mem-per-cpu" ? "MEM_PER_CPU"
                                        : "MEM_PER_GPU",
        sizeOf(*memory).count);
  }

  if (const std::vector<std::int64_t>& indices = job.batch->arrayIndices; !indices.empty()) {
    const std::int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
    const bool even =
        std::ranges::adjacent_find(indices, [&](auto a, auto b) { return b - a != step; }) == indices.end();
    set("ARRAY_TASK_COUNT", indices.size());
    set("ARRAY_TASK_MIN", indices.front());
    set("ARRAY_TASK_MAX", indices.back());
    set("ARRAY_TASK_STEP", even ? step : 1);
  }
  return entries;
}

}  // namespace gangway::slurm
