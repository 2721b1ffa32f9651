// scancel: removes jobs, or signals them.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/model/stop_terms.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/signalling.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/jobs.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

constexpr Flag scancelFlags[] = {
    {"account", Takes::value, 'A'},
    {"batch", Takes::nothing, 'b'},
    {"clusters", Takes::value, 'M'},
    {"full", Takes::nothing, 'f'},
    {"help", Takes::nothing},
    {"hurry", Takes::nothing, 'H'},
    {"me", Takes::nothing},
    {"name", Takes::value, 'n'},
    {"jobname", Takes::value, 0, "name"},
    {"nodelist", Takes::value, 'w'},
    {"partition", Takes::value, 'p'},
    {"quiet", Takes::nothing, 'Q'},
    {"signal", Takes::value, 's'},
    {"state", Takes::value, 't', "states"},
    {"user", Takes::value, 'u'},
    {"verbose", Takes::nothing, 'v'},
    {"version", Takes::nothing, 'V'},
};

// Without --batch or --full, a signal goes to the job's steps and not to its script.
void sendSignal(const Client& client, const Job& job, int signal, const Options& options,
                const std::optional<std::string>& step) {
  stream::SignalRequest request{.signal = signal};
  if (options.has("batch") || step == "batch") {
    request.step = 0;
    request.firstOnly = true;
  } else if (step) {
    const auto number = parseInteger(*step);
    if (!number || *number < 0)
      throw UsageError(fmt::format("Invalid step id {:.40}; give a number or batch", *step));
    request.step = static_cast<std::uint32_t>(*number + 1);
  } else {
    request.stepsOnly = !options.has("full") && attr::batchJob.of(job.ad);
  }
  signalJob(client, idOf(job.ad), request);
}

}  // namespace

int scancel(const Words& words) {
  const Parsed line = parseCommand(words, scancelFlags, Order::any, "[OPTION]... [JOB[_INDEX][.STEP]]...");
  const Options& options = line.options;
  Filter filter = Filter::of(options);
  filter.ids = parseIds(line.arguments);
  if (filter.ids.empty() &&
      options.lastOf({"account", "me", "name", "nodelist", "partition", "states", "user"}) == nullptr)
    throw UsageError("No job identification provided; give ids, or such as --me");
  const auto signal = signalIn(classad::Value(options.text("signal").value_or("KILL")));
  if (!signal) options.find("signal")->refuse("there is no such signal; give one like USR1 or 10");
  const Client client;
  // A filter reaches only jobs that the caller may change.
  if (filter.ids.empty() && filter.users.empty() && !client.get("/v1/caller").at("admin").get<bool>())
    filter.users = {userName(::getuid())};

  Change removal{.action = "remove"};
  for (const Job& job : listJobs(client, filter, {.fold = false})) {
    const auto named = std::ranges::find_if(filter.ids, [&](const Named& id) { return id.covers(job.ad); });
    const auto step = named != filter.ids.end() ? named->step : std::nullopt;
    if (*signal == SIGKILL && !step) {
      if (job.state.code != "CG") removal.selection.ids.push_back(idOf(job.ad).text());
    } else if (job.state.code == "R") {
      sendSignal(client, job, *signal, options, step);
    }
  }
  // As in Slurm, a job that has ended, or never was, is no failure.
  if (removal.selection.ids.empty()) return 0;
  if (std::ranges::all_of(filter.ids, [](const Named& id) { return id.isWholeCluster() && !id.step; }) &&
      !filter.ids.empty() && options.all().empty()) {
    removal.selection.ids = clustersOf(filter.ids);
  }
  const Changed changed = changeJobs(client, removal);
  const std::vector<Job> left = changed.problems.empty() ? std::vector<Job>() : listJobs(client, filter, {});
  if (std::ranges::all_of(left, [](const Job& job) { return job.state.code == "CG"; })) return 0;
  for (const std::string& problem : changed.problems) say("error: " + problem);
  return 1;
}

}  // namespace gangway::slurm
