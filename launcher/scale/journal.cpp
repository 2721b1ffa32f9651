#include "launcher/scale/journal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "core/text/stable_hash.hpp"

namespace gangway::scale {
namespace {

using nlohmann::json;

Run runFromJson(const json& run) {
  return {.nodes = run.at("nodes"),
          .job = run.at("job"),
          .failure = run.at("failure").is_null() ? "" : run.at("failure").get<std::string>(),
          .figure = run.at("figure").is_null() ? 0 : run.at("figure").get<double>(),
          .runSeconds = run.at("run_seconds"),
          .queueSeconds = run.at("queue_seconds"),
          .launchSeconds = run.at("launch_seconds"),
          .nodeNames = run.at("on"),
          .mpiShare = run.value("mpi_share", json()).is_null()
                          ? std::nullopt
                          : std::optional(run.at("mpi_share").get<double>())};
}

}  // namespace

json toJson(const Run& run) {
  const bool failed = !run.failure.empty();
  return {{"nodes", run.nodes},
          {"job", run.job},
          {"failure", failed ? json(run.failure) : json()},
          {"figure", failed ? json() : json(run.figure)},
          {"run_seconds", run.runSeconds},
          {"queue_seconds", run.queueSeconds},
          {"launch_seconds", run.launchSeconds},
          {"mpi_share", run.mpiShare ? json(*run.mpiShare) : json()},
          {"on", run.nodeNames}};
}

Journal::Journal(const std::string& directory, std::string_view identity, bool fresh)
    : folder_(fmt::format("{}/.gangway-scale-{:012x}", directory, stableHash(identity) >> 16)) {
  makeDirectories(folder_);
  if (const auto holder = pidLockHolder(folder_ + "/lock")) {
    throw Error(
        fmt::format("process {} is running this same study here; wait for it, or interrupt it", *holder));
  }
  lock_ = takePidLock(folder_ + "/lock");
  load(fresh);
}

void Journal::load(bool fresh) {
  const auto path = folder_ + "/study.json";
  if (fresh || ::access(path.c_str(), F_OK) != 0) return;
  try {
    const auto saved = json::parse(readFile(path));
    if (saved.at("finished")) return;
    for (const auto& run : saved.at("runs")) runs_.push_back(runFromJson(run));
    pendingJob_ = saved.at("pending");
  } catch (const json::exception& error) {
    throw Error(
        fmt::format("{}: the record of the interrupted study is damaged ({}); start over with --fresh", path,
                    error.what()));
  }
}

std::string Journal::outputPath(std::string_view stream) const {
  return fmt::format("{}/run{}.{}", folder_, runs_.size() + 1, stream);
}

void Journal::setPending(std::string job) {
  pendingJob_ = std::move(job);
  save(false);
}

void Journal::add(Run run) {
  runs_.push_back(std::move(run));
  setPending("");
}

void Journal::finish() {
  if (std::ranges::all_of(runs_, [](const Run& run) { return run.failure.empty(); }))
    return removeTree(folder_);
  save(true);
}

void Journal::save(bool finished) const {
  json saved{{"finished", finished}, {"pending", pendingJob_}, {"runs", json::array()}};
  for (const auto& run : runs_) saved["runs"].push_back(toJson(run));
  replaceFile(folder_ + "/study.json", jsonText(saved, 1));
}

}  // namespace gangway::scale
