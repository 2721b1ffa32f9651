#include "core/submit/job_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/model/command.hpp"
#include "core/submit/container_rules.hpp"
#include "core/submit/queueing.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

constexpr int mostPaddedDigits = 10;

// The node would take "$$(" for the start of one of its attributes.
std::string keptFromNode(std::string text) {
  return replaceAll(std::move(text), "$$(", "$$(DOLLARDOLLAR)(");
}

// A value of which only the numbers are expanded.
std::string withNumbersOnly(const std::string& name) {
  std::string value = replaceAll(keptFromNode(name), "$", "$(DOLLAR)");
  for (const char* number : {"Cluster", "Process", "Node", "Index"})
    value = replaceAll(std::move(value), fmt::format("$(DOLLAR)({})", number), fmt::format("$({})", number));
  for (const char* number : {"Cluster", "Process", "Index"}) {
    for (int digits = 1; digits <= mostPaddedDigits; ++digits) {
      value = replaceAll(std::move(value), fmt::format("$(DOLLAR)({},{})", number, digits),
                         fmt::format("$INT({},%0{}d)", number, digits));
    }
  }
  return replaceAll(std::move(value), "$(DOLLAR)(Host)", "$$(Machine)");
}

void checkSpec(const JobSpec& spec) {
  if (spec.command.empty() || trim(spec.command.front()).empty())
    throw Error("the job has no command; give the program's path, and then its arguments");
  if (!spec.directory.starts_with('/'))
    throw Error(fmt::format("the directory must be an absolute path, not {}", shown(spec.directory)));
  if (spec.isGang() && spec.copies > 1)
    throw Error("a gang is queued once; ask for copies or for ranks, not both");
  if (spec.nodes && spec.slots && spec.slots < spec.nodes) {
    throw Error(fmt::format("{} in all are too few for {} nodes; ask for more slots, or fewer nodes",
                            counted(*spec.slots, "slot"), *spec.nodes));
  }
  if (spec.container && trim(*spec.container).empty())
    throw Error(
        "the container's image is empty; give a file, a directory or a URL such as docker://debian:12");
  if (spec.nodes && spec.slots && spec.slotsPerNode && *spec.slots > *spec.nodes * *spec.slotsPerNode) {
    throw Error(fmt::format("{} do not fit on {} at {} each; leave out one of the three numbers",
                            counted(*spec.slots, "slot"), counted(*spec.nodes, "node"), *spec.slotsPerNode));
  }
  if (!spec.mayTravel && !spec.files.empty())
    throw Error("files are to be sent, but transfer is turned off; leave out one of the two");
  for (const std::string& path : spec.files) {
    if (!fitsInFileList(path)) throw Error(shown(path) + " cannot be listed; send its directory instead");
  }
}

bool isArray(const JobSpec& spec) {
  return spec.batch && !spec.batch->arrayIndices.empty();
}

QueueStatement queueStatementOf(const JobSpec& spec) {
  if (!isArray(spec)) return {.count = static_cast<std::size_t>(spec.copies.value_or(1)), .items = {Item()}};
  QueueStatement statement{.variables = {"Index"}};
  for (const std::int64_t index : spec.batch->arrayIndices)
    statement.items.push_back({statement.items.size(), std::to_string(index)});
  return statement;
}

void defineCommands(const JobSpec& spec, Macros& macros) {
  const auto define = [&](const char* command, const std::string& value) {
    macros.define(command, value, {.file = "the job", .text = value});
  };
  const auto count = [&](const char* command, std::optional<std::int64_t> value) {
    if (value) define(command, std::to_string(*value));
  };
  const std::string& program = spec.command.front();
  define("executable", replaceAll(keptFromNode(program), "$", "$(DOLLAR)"));
  if (spec.hasScript() || (spec.mayTravel && isInstalledProgram(program)) ||
      (spec.container && program.find('/') == std::string::npos))
    define("transfer_executable", "false");
  if (spec.container) define("container_image", replaceAll(keptFromNode(*spec.container), "$", "$(DOLLAR)"));
  if (!spec.mayTravel) define("should_transfer_files", "NO");
  define("getenv", "true");
  if (spec.copies) define("environment", "GANGWAY_COPY=$(Process)");
  if (spec.isGang()) define("universe", "parallel");
  if (isArray(spec)) {
    define("environment", "GANGWAY_ARRAY_INDEX=$(Index)");
    define("MY.ArrayIndex", "$(Index)");
    count("max_materialize", spec.batch->arrayThrottle);
  } else {
    define("Index", "0");
  }
  const std::int64_t slots = spec.slots.value_or(spec.nodes.value_or(1) * spec.slotsPerNode.value_or(1));
  if (spec.isGang()) count("machine_count", slots);
  if (spec.nodes || spec.slotsPerNode) {
    const std::int64_t nodes = spec.nodes ? *spec.nodes : (slots - 1) / *spec.slotsPerNode + 1;
    slots % nodes == 0 ? count("slots_per_node", slots / nodes) : count("MY.NodeCount", nodes);
  }
  count("request_cpus", spec.cpus);
  count("request_gpus", spec.gpus);
  if (spec.memory) count("request_memory", spec.memory->count);
  if (spec.timeLimit) count("max_runtime", std::chrono::ceil<std::chrono::seconds>(*spec.timeLimit).count());
  if (spec.exclusive) define("exclusive", "true");
  for (const auto& [command, value] : spec.longRun.commands()) define(command, value);
  for (const auto& [command, name] : {std::pair{"input", &spec.input},
                                      {"output", &spec.output},
                                      {"error", &spec.error},
                                      {"log", &spec.log}}) {
    if (*name) define(command, withNumbersOnly(**name));
  }
}

// What no command could take as it is.
void setTexts(const JobSpec& spec, classad::Ad& ad) {
  ad.set(attr::arguments, keptFromNode(joinWords({spec.command.begin() + 1, spec.command.end()})));
  if (spec.name) ad.set(attr::jobBatchName, *spec.name);
  if (spec.queue) ad.set(attr::batchQueue, *spec.queue);
  if (spec.group) ad.set(attr::acctGroup, *spec.group);
  if (!spec.after.empty()) ad.set(attr::dependencies, dependenciesText(spec.after));
  if (spec.isGang() && !spec.batch) ad.set(attr::parallelShutdownPolicy, "WAIT_FOR_ALL");
  if (spec.batch) ad.set(attr::batchJob, true);
  if (spec.batch && spec.exclusive) ad.set(attr::wholeNodes, true);
  if (spec.mapping != Mapping()) ad.set(attr::rankMapping, spec.mapping.text());
  if (spec.files.empty()) return;
  // The image, if it travels.
  const std::string listed = attr::transferInput.of(ad);
  ad.set(attr::transferInput, keptFromNode(join(spec.files, ",")) + (listed.empty() ? "" : "," + listed));
  ad.set(attr::preserveRelativePaths, true);
  ad.set(attr::transferListsOptional, true);
}

}  // namespace

bool JobSpec::needsClusterId() const {
  return std::ranges::any_of(std::array{&input, &output, &error, &log}, [](const auto* file) {
    return file->value_or("").find("$(Cluster") != std::string::npos;
  });
}

bool fitsInFileList(const std::string& path) {
  return !path.empty() && path.find_first_of(",\n") == std::string::npos && trim(path) == path;
}

Cluster buildCluster(const JobSpec& spec, ClusterId id) {
  checkSpec(spec);
  const Options options{
      .directory = spec.directory, .environment = spec.environment, .clusterId = id, .sealed = true};
  Macros macros(options, "");
  Warnings warnings;
  Job job(macros, warnings);
  job.sameArchitecture = spec.sameArchitecture;
  job.batch = spec.batch.has_value();
  try {
    if (spec.constraint) job.constraint = classad::Expr::parse(*spec.constraint);
  } catch (const classad::SyntaxError& failure) {
    throw Error(fmt::format("the constraint is not a ClassAd expression: {}", failure.what()));
  }
  defineCommands(spec, macros);
  queueJobs(queueStatementOf(spec), job);

  Cluster cluster = job.rows.finish(job.row);
  cluster.id = id;
  if (spec.batch) cluster.script = spec.batch->script;
  cluster.inherited = std::move(*job.inherited);
  auto common = std::make_shared<classad::Ad>(*cluster.common);
  setTexts(spec, *common);
  common->merge(spec.attributes);
  std::erase_if(cluster.columns,
                [&](const Column& column) { return spec.attributes.find(column.name) != nullptr; });
  cluster.common = std::move(common);
  return cluster;
}

}  // namespace gangway::submit
