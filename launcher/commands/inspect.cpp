// gangway inspect: what each rank of a running job is doing.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/inspection/inspection_json.hpp"
#include "launcher/client/job_link.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/display/watch.hpp"
#include "launcher/inspect/inspection_report.hpp"
#include "launcher/jobs/entering.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {
namespace {

inspection::Inspection askShells(const Client& client, JobId job, const inspection::InspectRequest& request) {
  const NodeAnswer answer =
      askNodes(client, job, inspection::InspectRequest::verb, request.encode(), 0).at(0);
  if (!answer.problem.empty())
    throw Error(fmt::format("cannot inspect job {} on {}: {}", job.text(), answer.node, answer.problem));
  return inspection::Inspection::decode(answer.body);
}

}  // namespace

int inspect(CommandLine& line) {
  using namespace std::chrono_literals;
  std::string id;
  inspection::InspectRequest request;
  std::optional<Duration> span;
  std::optional<std::int64_t> step;
  bool everyRank = false;
  bool watch = false;
  bool json = false;
  line.argument("JOB", id, "a running job, such as 12 or 12.3");
  line.flag("--stacks", request.stacks,
            "also sample each rank's stack, group the ranks, and share out their time");
  line.option("--for", span, "how long to look: 0.5s by default, or 3s with --stacks; at most 20s");
  line.option("--step", "NUMBER", step, "the step of a batch job; by default the earliest that runs MPI", 0);
  line.flag("--all", everyRank, "a row for each rank, however many there are");
  line.flag("-w,--watch", watch, "keep the report up to date until Ctrl-C");
  line.json(json);
  line.note(
      "The program needs no rebuild, and a sample stops a rank for some microseconds. Only the job's owner "
      "and "
      "admins may inspect it. \"gangway why\" shows the stacks that a job has left when it ended.");
  line.example("gangway inspect 12", "each rank's cores, CPU, memory and I/O");
  line.example("gangway inspect 12 --stacks", "which rank the others wait for, and where it is");
  line.parse();
  checkIds({id});
  if (watch && json) throw UsageError("--watch draws a table, and --json prints once; give one of them");
  request.span = span.value_or(request.stacks ? 3s : 500ms);
  if (request.span < 100ms || request.span > inspection::InspectRequest::longestSpan)
    throw UsageError("--for takes from 0.1s to 20s");
  if (step) request.step = static_cast<std::uint32_t>(*step);

  const Client client;
  const JobId job = soleJob(client, id);
  const auto text = [&] { return inspectionText(job, askShells(client, job, request), everyRank); };
  if (watch) watchScreen(text);
  json ? printJson(inspectionJson(job, askShells(client, job, request), request.stacks)) : print(text());
  return 0;
}

}  // namespace gangway::verbs
