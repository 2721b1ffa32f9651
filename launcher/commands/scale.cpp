// gangway scale: runs one program on several node counts, and reports how it scales.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/page/page.hpp"
#include "launcher/probe/probe_job.hpp"
#include "launcher/scale/like_nodes.hpp"
#include "launcher/scale/metric.hpp"
#include "launcher/scale/report.hpp"
#include "launcher/scale/subject.hpp"

namespace gangway::verbs {
namespace {

struct Request {
  std::vector<std::string> words;
  submit::JobSpec job;
  std::optional<std::string> nodes;
  std::optional<std::int64_t> slotsPerNode;
  std::optional<std::int64_t> repeats;
  std::optional<std::int64_t> efficiency;
  scale::StudyPlan plan;
  bool fresh = false;
  bool json = false;
  bool csv = false;
  std::optional<std::string> csvFile;
  std::optional<std::string> html;
};

void declare(CommandLine& line, Request& request) {
  line.argument("FILE [NAME=VALUE]", request.words,
                "a submit file of one job, and definitions as for `submit`");
  line.command(request.job.command, "or a command, run in this directory and environment");
  line.option("-N,--nodes", "COUNTS", request.nodes,
              "such as 1,2,4,8 or 1-4; \"all\", the default, doubles up to every node");
  line.option("--slots-per-node", "COUNT", request.slotsPerNode, "ranks on each node; the file's, or 1", 1,
              maxGangSlots);
  line.option("--repeat", "COUNT", request.repeats, "runs of each count; 3 by default", 1, scale::maxRepeats);
  line.flag("--weak", request.plan.weak, "the problem grows with $(Nodes), so the ideal is a constant time");
  line.option("--metric", "REGEX", request.plan.metric,
              "take the time from the last line of output that matches");
  line.flag("--rate", request.plan.rate, "the metric is a rate, such as GFLOP/s: higher is better");
  line.option("--efficiency", "PERCENT", request.efficiency,
              "the least that is worth asking for; 70 by default", 1, 100);
  line.option("-c,--cpus", "COUNT", request.job.cpus, "CPUs for each slot of a command");
  line.option("--mem,--memory", request.job.memory, "memory for each slot of a command");
  line.option("--gpus", "COUNT", request.job.gpus, "GPUs for each slot of a command");
  line.flag("--fresh", request.fresh, "start over instead of resuming an interrupted study");
  line.flag("--csv", request.csv, "print CSV, or write it to a FILE.csv that is named too");
  line.option("--html", "FILE", request.html, "also write a page with charts");
  line.json(request.json);
  line.note("$(Nodes) and $(Slots) stand for the size of each run. The status is 1 if any run failed.");
  line.example("gangway scale --nodes 1,2,4,8 solver.sub", "three runs on each count");
  line.example("gangway scale --weak -- ./solver --blocks '$(Nodes)'", "a problem that grows with the nodes");
}

void check(Request& request) {
  const auto isCsv = [](const std::string& word) {
    return word.ends_with(".csv") && word.find('=') == std::string::npos;
  };
  if (const auto file = std::ranges::find_if(request.words, isCsv);
      request.csv && file != request.words.end()) {
    request.csvFile = *file;
    request.csv = false;
    request.words.erase(file);
  }
  if (request.words.empty() == request.job.command.empty()) {
    throw UsageError("give either a submit file, or a command after --");
  }
  if (!request.words.empty() && parseInteger(request.words.front()))
    throw UsageError("counts follow --nodes and are separated by commas, as in --nodes 1,2,4");
  if (startsMpirun(request.job))
    printWarning(
        "every slot runs the command, so this starts mpirun once in each; give the MPI program itself");
  if (!request.words.empty() && (request.job.cpus || request.job.memory || request.job.gpus)) {
    throw UsageError(
        "--cpus, --mem and --gpus are for a command; with a file, add request_cpus=4 and the like");
  }
  if (request.plan.rate && !request.plan.metric) throw UsageError("--rate describes a --metric; give one");
  if (request.csv && request.json) throw UsageError("--csv and --json would both print; give --csv FILE.csv");
  if (request.plan.metric) static_cast<void>(scale::Metric(*request.plan.metric));
  request.plan.repeats = request.repeats.value_or(request.plan.repeats);
  if (request.efficiency) request.plan.worthwhile = static_cast<double>(*request.efficiency) / 100;
}

std::vector<scale::SlowPart> slowPartsOf(const Client& client) {
  std::vector<scale::SlowPart> parts;
  for (const auto& [kind, nodes, text] : probe::findingsOf(probe::keptResults(client))) {
    if (kind != "switches") parts.push_back({nodes, text, kind == "slow_network" ? 2 : 1});
  }
  return parts;
}

// Returns whether every run succeeded.
bool report(const Request& request, const scale::Study& study) {
  const auto analysis = scale::analyse(study);
  if (request.json) {
    printJson(scale::reportJson(study, analysis));
  } else if (request.csv) {
    print(scale::reportCsv(study, analysis));
    for (const auto& warning : scale::warnings(study, analysis)) printWarning(warning);
  } else if (request.html != "-") {
    print(scale::reportText(study, analysis));
  }
  flushOutput();
  if (request.csvFile) saveReport(*request.csvFile, scale::reportCsv(study, analysis));
  if (request.html) saveReport(*request.html, scale::reportPage(study, analysis));
  const auto failed =
      std::ranges::find_if(study.runs, [](const scale::Run& run) { return !run.failure.empty(); });
  if (failed == study.runs.end()) return true;
  printNote(fmt::format("\"gangway logs {}\" shows the output of a run that failed", failed->job));
  return false;
}

}  // namespace

int scale(CommandLine& line) {
  Request request;
  declare(line, request);
  line.parse();
  check(request);

  const Client client;
  const auto subject =
      request.words.empty()
          ? scale::subjectOfCommand(client, request.job, request.slotsPerNode.value_or(1))
          : scale::subjectOfFile(client, request.words.front(),
                                 {request.words.begin() + 1, request.words.end()}, request.slotsPerNode);
  const auto nodes = scale::findLikeNodes(client, subject.sample, subject.slotsPerNode);
  auto& plan = request.plan;
  plan.slotsPerNode = subject.slotsPerNode;
  plan.counts = scale::parseCounts(request.nodes.value_or("all"), std::ssize(nodes.names));

  const auto identity =
      fmt::format("{}\n{}\n{}\n{} {} {}\n{}", client.home().root, subject.identity, nodes.hardware,
                  plan.counts, plan.repeats, plan.slotsPerNode, plan.metric.value_or(""));
  scale::Journal journal(callerOptions().directory, identity, request.fresh);
  scale::runStudy(client, plan, nodes.requirement, subject.submit, journal);
  // If a report cannot be written, the journal is still there for the next try.
  const bool succeeded =
      report(request, {.title = subject.title,
                       .plan = plan,
                       .hardware = foldNodeList(nodes.names) + ", each with " + nodes.hardware,
                       .sharedCores = nodes.pretend,
                       .runs = journal.runs(),
                       .slowParts = slowPartsOf(client)});
  journal.finish();
  return succeeded ? 0 : 1;
}

}  // namespace gangway::verbs
