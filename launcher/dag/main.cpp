// gangway-dagman: the process of a DAG's job, on its submit host (docs/workflows.md).
#include <fmt/core.h>
#include <malloc.h>

#include "core/attributes/job_dag.hpp"
#include "core/process/environment.hpp"
#include "launcher/dag/dag_job.hpp"
#include "launcher/dag/rescue.hpp"
#include "launcher/dag/runner.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::dag {
namespace {

// A run that was removed while it was held, or whose pool was lost, has written no rescue file.
void rescueFromJournal(const Request& request, const Journal& journal) {
  Workflow workflow = readWorkflow(request);
  const Journal::Header& header = *journal.header();
  if (!header.rescueFile.empty() && ::access(header.rescueFile.c_str(), F_OK) == 0)
    applyRescueFile(workflow.dag, header.rescueFile);
  Flow flow(workflow);
  journal.replay(workflow.dag, [&](Result result) { flow.finish(std::move(result)); });
  flow.stop(Status::removed);
  writeRescueFile(request, workflow, flow);
}

// Gives the workflow without the nodes that are done, and begins the journal.
Workflow beginRun(Request request, const Client& client, RunId id, Journal& journal) {
  const auto& earlier = journal.header();
  std::optional<ClusterId> rival;
  if (earlier && !journal.ended() && earlier->id.cluster != id.cluster)
    persist([&] { rival = runningDag(client, request, ClusterId{id.cluster}); });
  if (!journal.lock() || rival) {
    throw Error(fmt::format("{} is being run by {}; wait for that, or copy the file", request.files.front(),
                            rival ? fmt::format("job {}", number(*rival)) : "another job"));
  }
  if (id.run > 0) {
    // A retry goes on from where the last run has ended, wherever that began.
    request.force = false;
    request.rescueFile.clear();
    request.settings["DAGMAN_AUTO_RESCUE"] = "true";
  }
  if (request.force) setRescueFilesAside(request, 0);
  if (const int older = rescueNumberOf(request.rescueFile); older > 0) setRescueFilesAside(request, older);
  if (earlier && !journal.ended() && !request.force && request.rescueFile.empty())
    rescueFromJournal(request, journal);
  std::string rescueFile;
  Workflow workflow = checkWorkflow(request, rescueFile);
  ::unlink((request.primary() + ".halt").c_str());
  journal.beginAnew({id, rescueFile});
  return workflow;
}

Workflow resumeRun(const Request& request, Journal& journal) {
  // A lock on a network drive may outlast a crash, and the pool runs one attempt of a job at a time.
  journal.lock();
  Workflow workflow = readWorkflow(request);
  if (const std::string& file = journal.header()->rescueFile; !file.empty())
    applyRescueFile(workflow.dag, file);
  return workflow;
}

int runDag(const std::vector<std::string>& words) {
  keepBackRemoval(true);
  submit::Options caller = callerOptions();
  const Request request = Request::of(words, caller.directory);
  const std::string own = ownVariable("GANGWAY_JOB");
  if (own.empty()) throw Error("this program is started by the pool; run a DAG with \"gangway dag FILE\"");
  const Client client;
  const JobId self{JobName::parse(own).cluster, 0};
  classad::Ad job;
  persist([&] { job = describeJob(client, self).ad; });
  const RunId id{number(self.cluster), attr::qDate.of(job), attr::numRetries.of(job)};

  bool resumes = false;
  try {
    Journal journal(request.journalPath());
    resumes = journal.header() && journal.header()->id == id;
    if (resumes && journal.ended()) return *journal.ended();
    const Workflow workflow = resumes ? resumeRun(request, journal) : beginRun(request, client, id, journal);
    resumes = resumes || attr::numJobStarts.of(job) > 1;
    ::malloc_trim(0);
    const RunFacts run{request, workflow, client, id, job, std::move(caller.environment)};
    Runner(run, journal, resumes).run();
  } catch (const Error& failure) {
    // Its jobs would go with it.
    if (resumes) holdDag(client, id.cluster, failure.what());
    const std::string_view cause = failure.what();
    editDag(client, id.cluster,
            {{attr::dagStatus, std::to_string(static_cast<int>(Status::error))},
             {attr::dagMessage, classad::Value(std::string(cause.substr(0, cause.find('\n')))).text()}});
    throw;
  }
}

}  // namespace
}  // namespace gangway::dag

int main(int argc, char** argv) {
  try {
    return gangway::dag::runDag({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    gangway::printNote(failure.what());
    return 1;
  }
}
