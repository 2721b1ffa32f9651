#include "launcher/slurm/jobs.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_usage.hpp"
#include "core/model/dependency.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/model/output_places.hpp"
#include "core/model/raw_id.hpp"
#include "core/os/system.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/sbatch/site.hpp"
#include "launcher/sbatch/values.hpp"

namespace gangway::slurm {
namespace {

constexpr State pending{"PENDING", "PD", false};
constexpr State running{"RUNNING", "R", false};
constexpr State completing{"COMPLETING", "CG", false};
constexpr State completed{"COMPLETED", "CD"};
constexpr State failed{"FAILED", "F"};
constexpr State cancelled{"CANCELLED", "CA"};
constexpr State timedOut{"TIMEOUT", "TO"};
constexpr State nodeFailed{"NODE_FAIL", "NF"};
constexpr State preempted{"PREEMPTED", "PR"};
constexpr State outOfMemory{"OUT_OF_MEMORY", "OOM"};
// The last ones may be asked for, but no job has them.
constexpr State allStates[] = {pending,
                               running,
                               completing,
                               completed,
                               failed,
                               cancelled,
                               timedOut,
                               nodeFailed,
                               preempted,
                               outOfMemory,
                               {"SUSPENDED", "S"},
                               {"CONFIGURING", "CF"},
                               {"BOOT_FAIL", "BF"},
                               {"DEADLINE", "DL"},
                               {"REQUEUED", "RQ"},
                               {"RESIZING", "RS"},
                               {"REVOKED", "RV"},
                               {"STOPPED", "ST"},
                               {"SPECIAL_EXIT", "SE"}};

HoldCode holdCodeOf(const classad::Ad& job) {
  return static_cast<HoldCode>(attr::holdReasonCode.of(job));
}

State slurmStateOf(const classad::Ad& job, bool ended) {
  const JobStatus status = statusOf(job);
  if (!ended)
    return status == JobStatus::running ? running : status == JobStatus::removed ? completing : pending;
  if (status == JobStatus::completed) {
    const std::string cause = attr::endCause.of(job);
    if (cause == endedByTimeLimit) return timedOut;
    if (cause == endedByNodeFailure) return nodeFailed;
    if (cause == endedByEviction) return preempted;
    return hasSucceeded(job) ? completed : failed;
  }
  // It was removed while it was held.
  switch (static_cast<HoldCode>(attr::lastHoldReasonCode.of(job))) {
    case HoldCode::outOfResources:
      return outOfMemory;
    case HoldCode::cannotStart:
    case HoldCode::cannotOpenOutput:
    case HoldCode::cannotOpenInput:
    case HoldCode::cannotEnterDirectory:
      return failed;
    default:
      return cancelled;
  }
}

bool hasRun(const Job& job) {
  return job.state.name != pending.name && job.ad.find(attr::jobCurrentStartDate) != nullptr;
}

bool isListed(const std::vector<std::string>& list, std::string_view word) {
  return list.empty() ||
         std::ranges::any_of(list, [&](const std::string& item) { return equalIgnoringCase(item, word); });
}

}  // namespace

std::string uidOf(const std::string& user) {
  const passwd* entry = ::getpwnam(user.c_str());
  return entry != nullptr ? std::to_string(entry->pw_uid) : user;
}

std::string orElse(const std::string& text, const char* otherwise) {
  return text.empty() ? otherwise : text;
}

std::string momentOr(std::optional<std::int64_t> unixTime, const char* otherwise) {
  return unixTime ? momentText(*unixTime) : otherwise;
}

std::string Job::id() const {
  return waiting.empty() ? idText(ad) : fmt::format("{}_[{}]", number(idOf(ad).cluster), indices());
}

std::string Job::rawId() const {
  return waiting.empty() ? rawIdText(ad) : std::to_string(number(idOf(ad).cluster));
}

std::string Job::indices() const {
  if (waiting.empty()) return indexOf(ad) ? std::to_string(*indexOf(ad)) : "";
  const auto throttle = ad.get(attr::jobMaterializeLimit).integer();
  return rangesText(waiting) + (throttle ? fmt::format("%{}", *throttle) : "");
}

std::string Job::name() const {
  return titleOf(ad);
}

std::string Job::user() const {
  return attr::owner.of(ad);
}

std::string Job::partition() const {
  return orElse(attr::batchQueue.of(ad), onlyPartition);
}

std::string Job::reason() const {
  if (state.name == timedOut.name) return "TimeLimit";
  if (state.name == outOfMemory.name) return "OutOfMemory";
  if (state.name == failed.name)
    return statusOf(ad) == JobStatus::completed ? "NonZeroExitCode" : "JobLaunchFailure";
  if (state.name != pending.name) return "None";
  if (statusOf(ad) == JobStatus::held) {
    if (holdCodeOf(ad) == HoldCode::dependency) return "DependencyNeverSatisfied";
    return !attr::heldByAdmin.of(ad).empty() ? "JobHeldAdmin" : "JobHeldUser";
  }
  if (!dependency().empty()) return "Dependency";
  return attr::deferralTime.of(ad) > unixSeconds(currentTime()) ? "BeginTime" : "Resources";
}

std::string Job::dependency() const {
  if (state.name != pending.name || attr::dependenciesMet.of(ad)) return "";
  constexpr const char* kinds[] = {"afterok", "afterany", "afternotok", "aftercorr", "after"};
  std::vector<std::string> words;
  for (const auto& [kind, parent] : parseDependencies(attr::dependencies.of(ad))) {
    words.push_back(
        fmt::format("{}:{}(unfulfilled)", kinds[static_cast<std::size_t>(kind)],
                    parent.proc ? rawIdOf({parent.cluster, *parent.proc}) : number(parent.cluster)));
  }
  return join(words, ",");
}

std::string Job::file(attr::Text stream) const {
  return stream.of(ad).empty() ? "/dev/null" : streamFile(ad, stream, 0);
}

std::string Job::nodeList() const {
  return hasRun(*this) ? nodesOf(ad) : "";
}

std::int64_t Job::nodes() const {
  if (hasRun(*this)) return std::max<std::int64_t>(attr::gangNodes.of(ad), 1);
  if (const std::int64_t perNode = attr::slotsPerNode.of(ad); perNode > 0)
    return (tasks() + perNode - 1) / perNode;
  return std::max<std::int64_t>(attr::nodeCount.of(ad), 1);
}

std::int64_t Job::tasks() const {
  return slotsOf(ad);
}

std::int64_t Job::cpus() const {
  return hasRun(*this) ? cpusOf(ad) : attr::requestCpus.of(ad) * tasks() + attr::cpusPerNode.of(ad) * nodes();
}

MiB Job::memory() const {
  if (attr::defaultRequestMemory.of(ad)) return {};
  return {attr::memoryPerNode.of(ad) +
          attr::requestMemory.of(ad) * std::max<std::int64_t>(attr::slotsPerNode.of(ad), 1)};
}

std::string Job::resources() const {
  const auto inAll = [&](attr::Integer granted, attr::Integer ofSlot, attr::Integer ofNode) {
    return hasRun(*this) ? granted.of(ad) : ofSlot.of(ad) * tasks() + ofNode.of(ad) * nodes();
  };
  const std::int64_t gpus = inAll(attr::grantedGpus, attr::requestGpus, attr::gpusPerNode);
  return fmt::format("cpu={},mem={},node={},billing={}{}", cpus(),
                     sizeText({inAll(attr::grantedMemory, attr::requestMemory, attr::memoryPerNode)}),
                     nodes(), cpus(), gpus > 0 ? fmt::format(",gres/gpu={}", gpus) : "");
}

std::string Job::exitCode() const {
  if (state.name == outOfMemory.name) return "0:125";
  if (state.name == failed.name && statusOf(ad) == JobStatus::removed) return "1:0";
  if (!state.ended) return "0:0";
  return fmt::format("{}:{}", attr::exitCode.of(ad), attr::exitSignal.of(ad));
}

std::int64_t Job::elapsed() const {
  if (!started()) return 0;
  return std::max<std::int64_t>((state.ended ? ends().value_or(0) : unixSeconds(currentTime())) - *started(),
                                0);
}

std::optional<std::int64_t> Job::limit() const {
  for (const attr::Name attribute : attr::timeLimits) {
    if (const auto seconds = ad.get(attribute).integer()) return seconds;
  }
  return std::nullopt;
}

std::optional<std::int64_t> Job::started() const {
  return hasRun(*this) ? ad.get(attr::jobCurrentStartDate).integer() : std::nullopt;
}

std::optional<std::int64_t> Job::ends() const {
  if (state.ended) return attr::completionDate.of(ad);
  return started() && limit() ? std::optional(*started() + *limit()) : std::nullopt;
}

Filter Filter::of(const Options& options) {
  Filter filter{.names = options.list("name"),
                .partitions = options.list("partition"),
                .accounts = options.list("account")};
  for (const std::string& user : options.list("user"))
    filter.users.push_back(parseInteger(user) ? userName(static_cast<uid_t>(*parseInteger(user))) : user);
  if (options.has("me")) filter.users = {userName(::getuid())};
  if (const auto nodes = options.text("nodelist")) filter.nodes = expandNodeList(*nodes);
  for (const std::string& given : options.list("states")) {
    const std::size_t before = filter.states.size();
    for (const State& state : allStates) {
      if (isListed({"all", std::string(state.name), std::string(state.code)}, given))
        filter.states.emplace_back(state.name);
    }
    if (filter.states.size() == before)
      options.find("states")->refuse(
          fmt::format("{} is no state; use such as PENDING, RUNNING or all", given));
  }
  return filter;
}

bool Filter::admits(const Job& job) const {
  const auto isOnNodes = [&] {
    return std::ranges::any_of(expandNodeList(job.nodeList()),
                               [&](const std::string& node) { return isListed(nodes, node); });
  };
  return (ids.empty() || std::ranges::any_of(ids, [&](const Named& id) { return id.covers(job.ad); })) &&
         (users.empty() || std::ranges::count(users, job.user()) > 0) &&
         (names.empty() || std::ranges::count(names, job.name()) > 0) &&
         isListed(partitions, job.partition()) && isListed(accounts, attr::acctGroup.of(job.ad)) &&
         isListed(states, job.state.name) && (nodes.empty() || isOnNodes());
}

std::vector<Job> listJobs(const Client& client, const Filter& filter, const Listing& listing) {
  JobQuery query{.selection = {.ids = clustersOf(filter.ids)},
                 .attributes = listedAttributes({attr::owner,
                                                 attr::qDate,
                                                 attr::arrayIndex,
                                                 attr::batchQueue,
                                                 attr::acctGroup,
                                                 attr::iwd,
                                                 attr::in,
                                                 attr::out,
                                                 attr::err,
                                                 attr::jobDescription,
                                                 attr::jobPrio,
                                                 attr::batchJob,
                                                 attr::rerunnable,
                                                 attr::holdReasonCode,
                                                 attr::lastHoldReasonCode,
                                                 attr::heldByAdmin,
                                                 attr::endCause,
                                                 attr::dependencies,
                                                 attr::dependenciesMet,
                                                 attr::deferralTime,
                                                 attr::jobMaterializeLimit,
                                                 attr::jobCurrentStartDate,
                                                 attr::completionDate,
                                                 attr::numJobStarts,
                                                 attr::gangNodes,
                                                 attr::slotsPerNode,
                                                 attr::nodeCount,
                                                 attr::cpusPerNode,
                                                 attr::memoryPerNode,
                                                 attr::gpusPerNode,
                                                 attr::requestGpus,
                                                 attr::grantedGpus,
                                                 attr::exclusive,
                                                 attr::defaultRequestMemory,
                                                 attr::remoteUserCpu,
                                                 attr::remoteSysCpu,
                                                 attr::memoryUsage,
                                                 attr::concurrencyLimits})};
  query.attributes.insert(query.attributes.end(), attr::timeLimits.begin(), attr::timeLimits.end());
  if (filter.users.size() == 1) query.selection.owner = filter.users.front();

  std::vector<Job> jobs;
  // The queue comes first, so that a job which ends meanwhile is seen twice, and not missed.
  std::set<JobId> queued;
  forEachJob(client, query, [&](const classad::Ad& ad) {
    Job job{ad, slurmStateOf(ad, false)};
    if (listing.endedSince) queued.insert(idOf(ad));
    if (!filter.admits(job)) return;
    if (listing.fold && job.state.name == pending.name && indexOf(ad)) {
      const auto like = std::find_if(jobs.rbegin(), jobs.rend(), [&](const Job& other) {
        return idOf(other.ad).cluster != idOf(ad).cluster ||
               (!other.waiting.empty() && other.reason() == job.reason());
      });
      if (like != jobs.rend() && idOf(like->ad).cluster == idOf(ad).cluster)
        return like->waiting.push_back(*indexOf(ad));
      job.waiting = {*indexOf(ad)};
    }
    jobs.push_back(std::move(job));
  });
  if (!listing.endedSince) return jobs;

  query.history = true;
  if (*listing.endedSince > 0)
    query.selection.constraint =
        fmt::format("{} >= {}", std::string_view(attr::completionDate), *listing.endedSince);
  forEachJob(client, query, [&](const classad::Ad& ad) {
    Job job{ad, slurmStateOf(ad, true)};
    if (!queued.contains(idOf(ad)) && filter.admits(job)) jobs.push_back(std::move(job));
  });
  std::ranges::sort(jobs, {}, [](const Job& job) { return idOf(job.ad); });
  return jobs;
}

}  // namespace gangway::slurm
