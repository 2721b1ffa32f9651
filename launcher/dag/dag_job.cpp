#include "launcher/dag/dag_job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/attributes/job_dag.hpp"
#include "core/classad/words.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/submit/diagnostics.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/dag/journal.hpp"
#include "launcher/dag/rescue.hpp"

namespace gangway::dag {
namespace {

std::string asQuotedWords(const std::vector<std::string>& words) {
  return '"' + replaceAll(asSubmitValue(joinWords(words)), "\"", "\"\"") + '"';
}

// The same however the file was named.
std::string identityOf(const Request& request) {
  std::error_code failure;
  const std::filesystem::path path = request.primary();
  const std::filesystem::path folder = std::filesystem::canonical(path.parent_path(), failure);
  return failure ? path : folder / path.filename();
}

}  // namespace

std::string asSubmitValue(const std::string& text) {
  if (text.find_first_of("\r\n") != std::string::npos)
    throw Error(submit::shown(text) + " holds a line break, which a submit description cannot; rename it");
  return replaceAll(replaceAll(text, "$$(", "$$(DOLLARDOLLAR)("), "$", "$(DOLLAR)");
}

submit::Source dagJobSource(const Request& request, const Dag& dag, const Home& home,
                            const std::vector<std::string>& more) {
  std::vector<std::string> environment = dag.environment;
  environment.push_back("GANGWAY_HOME=" + home.root);
  const std::string primary = asSubmitValue(request.primary());
  std::vector<std::string> lines{
      "universe = scheduler",
      "executable = " + asSubmitValue(siblingProgram("gangway-dagman")),
      "arguments = " + asQuotedWords(request.words()),
      "initialdir = " + asSubmitValue(request.directory),
      "getenv = true",
      "environment = " + asQuotedWords(environment),
      "should_transfer_files = NO",
      "output = " + primary + ".lib.out",
      "error = " + primary + ".lib.err",
      "erase_output_and_error_on_restart = false",
      "log = " + primary + ".dagman.log",
      "batch_name = " + asSubmitValue(std::filesystem::path(request.files.front()).filename()) +
          "+$(Cluster)",
      "remove_kill_sig = SIGUSR1",
      "on_exit_remove = ExitBySignal =!= true",
      "on_exit_hold = ExitBySignal =?= true && NumJobCompletions % 50 == 0",
      R"(on_exit_hold_reason = "the DAG's process has been killed 50 times; see to the cause, and release it")",
      fmt::format("MY.{} = {}", std::string_view(attr::dagFile),
                  asSubmitValue(classad::Expr::parse(classad::Value(identityOf(request)).text()).oldText())),
      fmt::format("MY.{0} = {2}\nMY.{1} = {2}", std::string_view(attr::dagNodesTotal),
                  std::string_view(attr::dagNodesUnready),
                  std::ranges::count_if(dag.nodes,
                                        [](const Node& node) { return node.kind != Node::Kind::service; }))};
  for (const std::string& attribute : dag.jobAttributes) lines.push_back("MY." + attribute);
  lines.insert(lines.end(), more.begin(), more.end());
  return {request.files.front() + ".condor.sub", join(lines, "\n") + "\nqueue\n"};
}

std::optional<ClusterId> runningDag(const Client& client, const Request& request, ClusterId but) {
  const std::string path = identityOf(request);
  for (const ClusterSummary& cluster : summarize(client, {.owner = userName(::getuid())}, {attr::dagFile})) {
    if (cluster.cluster != but && attr::dagFile.of(cluster.ad) == path) return cluster.cluster;
  }
  return std::nullopt;
}

bool hasSucceeded(const Request& request) {
  return ::access(request.journalPath().c_str(), F_OK) == 0 && Journal(request.journalPath()).ended() == 0;
}

Workflow checkWorkflow(const Request& request, std::string& rescueFile) {
  Workflow workflow = readWorkflow(request);
  if (workflow.dag.nodes.empty())
    workflow.dag.warnings.push_back(request.files.front() + " has no node, so there is nothing to run");
  rescueFile = rescueFileToUse(request, workflow.settings);
  if (!rescueFile.empty()) applyRescueFile(workflow.dag, rescueFile);
  return workflow;
}

Submitted submitDag(const Client& client, const Request& request, const submit::Source& source,
                    const submit::Options& options) {
  const std::string folder = std::filesystem::path(request.primary()).parent_path();
  if (::access(folder.c_str(), W_OK) != 0) {
    throw Error(fmt::format("{}; a DAG keeps its journal beside its file, so copy that to a folder of yours",
                            systemError("cannot write in " + folder).what()));
  }
  if (const auto other = runningDag(client, request)) {
    throw Error(
        fmt::format(R"({0} is in the queue already, as job {1}; wait for it, or "gangway rm {1}" first)",
                    request.files.front(), number(*other)));
  }
  return submitFile(client, source, options);
}

}  // namespace gangway::dag
