// gangway signal: a signal for a running job, one of its steps, or one rank.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/model/cluster.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/signalling.hpp"

namespace gangway::verbs {

int signal(CommandLine& line) {
  std::string id;
  std::string name;
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> rank;
  stream::SignalRequest request;
  bool json = false;
  line.argument("JOB", id, "one job such as 12.3, or a cluster for all its running jobs");
  line.argument("SIGNAL", name, "a name such as USR1, or a number");
  line.option("--step", "STEP", step, "only this step; 0 is the job's own ranks, or its script", 0);
  line.option("--rank", "RANK", rank, "only this rank, of the job or of the step", 0, maxGangSlots);
  line.flag("--first", request.firstOnly, "only each rank's first process, and not what that has started");
  line.json(json);
  line.note(
      "Every process of each rank gets the signal once. An mpirun is passed over, since its ranks get it "
      "directly. Only the job's owner and admins may do this.");
  line.example("gangway signal 12 USR1", "ask a program for a checkpoint");
  line.example("gangway signal 12 --step 0 --first USR1", "run a batch script's trap");
  line.example("gangway signal 12 --rank 3 QUIT", "have one rank dump core");
  line.parse();
  checkIds({id});
  request.signal = signalNamed(name);
  if (step) request.step = static_cast<std::uint32_t>(*step);
  if (rank) request.rank = static_cast<std::uint32_t>(*rank);

  const Client client;
  nlohmann::json reached = nlohmann::json::array();
  int status = 0;
  for (const JobId job : runningJobsOf(client, JobName::parse(id))) {
    try {
      const std::int64_t ranks = signalJob(client, job, request);
      reached.push_back({{"job", job.text()}, {"ranks", ranks}});
      if (!json) printLine(fmt::format("Signalled {} of job {}.", counted(ranks, "rank"), job.text()));
    } catch (const Error& failure) {
      printNote(failure.what());
      status = 1;
    }
  }
  if (json) printJson(reached);
  return status;
}

}  // namespace gangway::verbs
