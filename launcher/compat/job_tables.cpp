#include "launcher/compat/job_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/os/system.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;

constexpr std::size_t ownerWidth = 14;

// The run time of the attempt that runs, or else of the last.
std::int64_t attemptSeconds(const Ad& job) {
  if (statusOf(job) != JobStatus::running) return countOf(job, attr::lastRemoteWallClockTime);
  const std::int64_t started = attr::jobCurrentStartDate.of(job);
  return started > 0 ? job.get("ServerTime").integer().value_or(unixSeconds(currentTime())) - started : 0;
}

std::string statusLetter(const Ad& job) {
  const std::int64_t status = attr::jobStatus.of(job);
  return {status >= 1 && status <= 5 ? "IRXCH"[status - 1] : '?'};
}

std::string commandText(const Ad& job) {
  if (const std::string description = attr::jobDescription.of(job); !description.empty())
    return "(" + description + ")";
  const std::string path = attr::cmd.of(job);
  const std::string arguments = attr::arguments.of(job) + textOf(job, "Args");
  return path.substr(path.rfind('/') + 1) + (arguments.empty() ? "" : " " + arguments);
}

std::string sizeText(const Ad& job) {
  const double image = job.get(attr::imageSize).number().value_or(0) / 1024;
  return fmt::format("{:.1f}", job.get(attr::memoryUsage).number().value_or(image));
}

std::string idsText(JobId first, JobId last) {
  if (first == last) return first.text();
  if (first.cluster == last.cluster) return fmt::format("{}-{}", first.text(), last.proc);
  return first.text() + " ... " + last.text();
}

}  // namespace

void Tally::add(JobStatus status, std::int64_t jobs) {
  jobs_[status] += jobs;
  all_ += jobs;
}

void Tally::add(const JobCounts& counts) {
  add(JobStatus::idle, counts.idle);
  add(JobStatus::running, counts.running);
  add(JobStatus::held, counts.held);
  add(JobStatus::removed, counts.removing);
}

std::int64_t Tally::of(JobStatus status) const {
  const auto found = jobs_.find(status);
  return found == jobs_.end() ? 0 : found->second;
}

void Tally::print(const std::string& whom) const {
  printLine(printable(fmt::format(
      "Total for {}: {} jobs; {} completed, {} removed, {} idle, {} running, {} held, 0 suspended", whom,
      all_, of(JobStatus::completed), of(JobStatus::removed), of(JobStatus::idle), of(JobStatus::running),
      of(JobStatus::held))));
}

std::vector<std::string> Batches::attributes() {
  return {attr::clusterId, attr::procId, attr::owner, attr::qDate, attr::jobStatus, attr::jobBatchName};
}

void Batches::add(const Ad& first, std::int64_t count) {
  const JobId id = idOf(first);
  const std::string owner = attr::owner.of(first);
  std::string name = attr::jobBatchName.of(first);
  if (name.empty()) name = fmt::format("ID: {}", number(id.cluster));
  const auto [place, isNew] = named_.try_emplace({owner, name}, batches_.size());
  if (isNew) batches_.push_back({owner, name, attr::qDate.of(first), id});
  Batch& batch = batches_[place->second];
  if (batch.clusters.empty() || batch.clusters.back() != id.cluster) batch.clusters.push_back(id.cluster);
  batch.last = {id.cluster, static_cast<ProcId>(id.proc + count - 1)};
  batch.tally.add(statusOf(first), count);
  if (const auto size = first.get("TotalSubmitProcs").integer()) setSize(id.cluster, *size);
}

std::int64_t Batches::sizeOf(const Batch& batch) const {
  std::int64_t size = 0;
  for (const ClusterId cluster : batch.clusters) {
    if (!sizes_.contains(cluster)) return 0;
    size += sizes_.at(cluster);
  }
  return size;
}

void Batches::print(bool wholeClusters, bool alwaysHold) const {
  constexpr std::ptrdiff_t holdColumn = 6;
  const auto count = [](std::int64_t jobs) { return jobs > 0 ? std::to_string(jobs) : "_"; };
  std::vector<Column> columns{
      {"OWNER"}, {batches_.empty() ? "BATCH_NAME  " : "BATCH_NAME"}, {"   SUBMITTED", 0, Align::right}};
  for (const char* heading : {"  DONE", "  RUN ", "  IDLE", "  HOLD", " TOTAL"})
    columns.push_back({heading, 0, Align::right});
  columns.push_back({"JOB_IDS"});
  std::vector<Row> rows;
  for (const Batch& batch : batches_) {
    const Tally& tally = batch.tally;
    const std::int64_t size = sizeOf(batch);
    rows.push_back({batch.owner, batch.name, dateText(batch.submitted),
                    count(wholeClusters ? size - tally.all() : 0), count(tally.of(JobStatus::running)),
                    count(tally.of(JobStatus::idle)), count(tally.of(JobStatus::held)), count(size),
                    idsText(batch.first, batch.last)});
  }
  const auto hasHeld = [](const Batch& batch) { return batch.tally.of(JobStatus::held) > 0; };
  if (!alwaysHold && !rows.empty() && std::ranges::none_of(batches_, hasHeld)) {
    columns.erase(columns.begin() + holdColumn);
    for (Row& row : rows) row.erase(row.begin() + holdColumn);
  }
  printTable(std::move(columns), rows);
}

std::vector<std::string> jobViewAttributes() {
  return {attr::clusterId,
          attr::procId,
          attr::owner,
          attr::qDate,
          attr::jobStatus,
          attr::jobPrio,
          attr::jobUniverse,
          attr::cmd,
          attr::arguments,
          attr::jobDescription,
          attr::memoryUsage,
          attr::requestCpus,
          attr::requestMemory,
          attr::numShadowStarts,
          attr::remoteHost,
          attr::lastRemoteHost,
          attr::remoteWallClockTime,
          attr::lastRemoteWallClockTime,
          attr::remoteUserCpu,
          attr::jobCurrentStartDate,
          attr::completionDate,
          attr::enteredCurrentStatus,
          attr::holdReason,
          attr::holdReasonCode,
          attr::holdReasonSubCode};
}

std::vector<Column> columnsOf(JobView view) {
  constexpr Align right = Align::right;
  const Column cluster{" ID", 5, right};
  const Column proc{.width = 3, .attached = true};
  const Column owner{"OWNER", ownerWidth};
  const Column submitted{"  SUBMITTED"};
  const Column time{view == JobView::cpuTimes ? "    CPU_TIME" : "    RUN_TIME", 0, right};
  switch (view) {
    case JobView::held:
      return {cluster,        proc, owner, {"HELD_SINCE"}, {"CODE", 0, right}, {"/SUB", 0, Align::left, true},
              {"HOLD_REASON"}};
    case JobView::running:
      return {cluster, proc, owner, submitted, time, {"HOST(S)"}};
    case JobView::idle:
      return {cluster,
              proc,
              owner,
              {"UNIVERSE "},
              {"CPUS", 0, right},
              {"MEMORY", 0, right},
              {"STARTS", 0, right},
              {"LAST_HOST"}};
    case JobView::history:
      return {{" ID", 12}, owner, submitted, {"  RUN_TIME", 12, right}, {"ST"}, {"  COMPLETED"}, {"CMD"}};
    default:
      return {cluster, proc, owner, submitted, time, {"ST"}, {"PRI"}, {"SIZE", 0, right}, {"CMD"}};
  }
}

Row rowOf(const Ad& job, JobView view) {
  const auto whole = [&](std::string_view attribute) { return std::to_string(countOf(job, attribute)); };
  const std::string cluster = whole(attr::clusterId) + ".";
  const std::string proc = whole(attr::procId);
  const std::string owner = attr::owner.of(job).substr(0, ownerWidth);
  const std::string submitted = dateText(attr::qDate.of(job));
  const std::string time =
      spanText(view == JobView::cpuTimes ? countOf(job, attr::remoteUserCpu) : attemptSeconds(job));
  switch (view) {
    case JobView::held:
      return {cluster,
              proc,
              owner,
              dateText(attr::enteredCurrentStatus.of(job)),
              whole(attr::holdReasonCode),
              "/" + whole(attr::holdReasonSubCode),
              attr::holdReason.of(job)};
    case JobView::running:
      return {cluster, proc, owner, submitted, time, attr::remoteHost.of(job)};
    case JobView::idle:
      return {cluster,
              proc,
              owner,
              isGang(job) ? "Parallel" : "Vanilla",
              whole(attr::requestCpus),
              whole(attr::requestMemory),
              whole(attr::numShadowStarts),
              job.get(attr::lastRemoteHost).string().value_or("undefined")};
    case JobView::history:
      return {cluster + proc,    owner,
              submitted,         spanText(countOf(job, attr::remoteWallClockTime)),
              statusLetter(job), dateText(attr::completionDate.of(job)),
              commandText(job)};
    default:
      return {cluster,
              proc,
              owner,
              submitted,
              time,
              statusLetter(job),
              whole(attr::jobPrio),
              sizeText(job),
              commandText(job)};
  }
}

}  // namespace gangway::compat
