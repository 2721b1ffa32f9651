// gangway dag: runs a DAGMan file, or checks it.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/dag/dag_job.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/waiting.hpp"

namespace gangway::verbs {
namespace {

void describeDag(const gangway::dag::Dag& graph, const std::string& file, bool json) {
  const std::uint64_t edges = countEdges(graph);
  if (json) return printJson({{"nodes", graph.nodes.size()}, {"edges", edges}});
  printLine(printable(fmt::format("{} has {} and {}.", file, counted(std::ssize(graph.nodes), "node"),
                                  counted(static_cast<std::int64_t>(edges), "edge"))));
}

}  // namespace

int dag(CommandLine& line) {
  submit::Options options = callerOptions();
  gangway::dag::Request request{.directory = options.directory};
  std::string first;
  std::optional<std::string> name;
  std::optional<std::string> from;
  std::optional<std::int64_t> maxJobs;
  std::optional<std::int64_t> maxIdle;
  bool wait = false;
  bool dry = false;
  bool terse = false;
  bool json = false;
  line.argument("FILE", first, "a DAGMan file");
  line.argument("MORE", request.files, "further files, which run beside it as one DAG");
  line.flag("-w,--wait", wait, "wait for the DAG, and return 0 only if it succeeds");
  line.flag("--dry-run", dry, "check the file and count its nodes and edges; needs no pool");
  line.flag("-f,--force", request.force, "begin anew, and set its rescue files aside");
  line.option("--from", "FILE", from, "begin from this rescue file or save point instead of the newest");
  line.option("--max-jobs", "COUNT", maxJobs, "at most this many nodes in the queue at once");
  line.option("--max-idle", "COUNT", maxIdle, "queue no node while so many jobs are idle (default 1000)");
  line.flag("--use-dag-dir", request.useDagDirectory, "the file's paths start from its own folder");
  line.option("--name", "TEXT", name, "what q and history call the DAG");
  AfterOptions after(line);
  line.flag("--terse", terse, "print only the DAG's number");
  line.json(json);
  line.note(
      "The DAG is one job, which hold, release, rm, wait and why take whole. If it fails it writes a rescue "
      "file, and the next run, or \"gangway retry\", does only what is left.");
  line.example("gangway dag pipeline.dag --wait", "run it, and wait");
  line.example("gangway dag --dry-run pipeline.dag", "find typos and cycles");
  line.parse();
  if (dry && wait) throw UsageError("--dry-run queues nothing to --wait for; give one of them");
  if (terse && (json || dry))
    throw UsageError("--terse prints only a number, so it goes with neither --json nor --dry-run");
  if (from && request.force) throw UsageError("--force begins anew, and --from does not; give one of them");
  request.files.insert(request.files.begin(), first);
  request.rescueFile = from.value_or("");
  if (maxJobs) request.settings["DAGMAN_MAX_JOBS_SUBMITTED"] = std::to_string(*maxJobs);
  if (maxIdle) request.settings["DAGMAN_MAX_JOBS_IDLE"] = std::to_string(*maxIdle);
  options.after = after.dependencies();

  std::string rescueFile;
  const gangway::dag::Workflow workflow = checkWorkflow(request, rescueFile);
  const gangway::dag::Dag& graph = workflow.dag;
  for (const std::string& warning : graph.warnings) printWarning(warning);
  if (!rescueFile.empty()) {
    printNote(printable(
        fmt::format("{} has {} as done, so only the rest will run; --force begins anew", rescueFile,
                    counted(std::ranges::count_if(graph.nodes, &gangway::dag::Node::done), "node"))));
  }
  if (dry) {
    describeDag(graph, first, json);
    return 0;
  }

  const Client client;
  std::vector<std::string> more;
  if (name) more.push_back("batch_name = " + gangway::dag::asSubmitValue(*name));
  const Submitted submitted =
      submitDag(client, request, dagJobSource(request, graph, client.home(), more), options);
  for (const std::string& warning : submitted.warnings) printWarning(warning);
  const std::string id = std::to_string(number(submitted.cluster));
  if (!json)
    printLine(terse ? id
                    : fmt::format("Submitted a DAG of {} as cluster {}.",
                                  counted(std::ssize(graph.nodes), "node"), id));
  flushOutput();
  const std::optional<Outcome> outcome = wait ? awaitWithProgress(client, {id}) : std::nullopt;
  if (json) {
    nlohmann::json result{
        {"cluster", number(submitted.cluster)}, {"nodes", graph.nodes.size()}, {"edges", countEdges(graph)}};
    if (outcome) result.update(toJson(*outcome));
    printJson(result);
  } else if (outcome && outcome->allSucceeded() && !terse) {
    printLine("The DAG succeeded.");
  }
  return outcome ? reportTrouble(*outcome) : 0;
}

}  // namespace gangway::verbs
