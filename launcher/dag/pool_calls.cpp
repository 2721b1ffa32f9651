#include "launcher/dag/pool_calls.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/classad/json.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::dag {
namespace {

// For managers whose clocks differ.
constexpr std::int64_t clockAllowanceSeconds = 3600;

bool passesInTime(ErrorCode code) {
  return code == ErrorCode::tooManyRequests || code == ErrorCode::tooManyJobs ||
         code == ErrorCode::negotiatorAway || code == ErrorCode::noLeader ||
         code == ErrorCode::storeUnavailable;
}

JobStatus statusNamed(const std::string& word) {
  return word == "idle"      ? JobStatus::idle
         : word == "running" ? JobStatus::running
         : word == "held"    ? JobStatus::held
         : word == "removed" ? JobStatus::removed
                             : JobStatus::completed;
}

JobEvent eventOf(const classad::Ad& job, std::uint32_t count, bool ended) {
  JobEvent event{.jobs = {ClusterId{static_cast<std::uint32_t>(attr::clusterId.of(job))},
                          static_cast<ProcId>(attr::procId.of(job)), count},
                 .status = static_cast<JobStatus>(attr::jobStatus.of(job))};
  if (!ended) return event;
  event.code = static_cast<int>(event.status == JobStatus::removed ? wasRemoved
                                : attr::exitBySignal.of(job)       ? -attr::exitSignal.of(job)
                                                                   : attr::exitCode.of(job));
  return event;
}

}  // namespace

void persist(const std::function<void()>& call) {
  using namespace std::chrono_literals;
  std::string told;
  for (Duration pause = 20ms;; pause = std::min<Duration>(pause * 2, 1s)) {
    try {
      return call();
    } catch (const Error& failure) {
      const auto* refusal = dynamic_cast<const ApiError*>(&failure);
      if (refusal != nullptr && !passesInTime(refusal->code)) throw;
      if (std::exchange(told, failure.what()) != failure.what()) printNote(told + "; the DAG waits");
    }
    std::this_thread::sleep_for(pause);
  }
}

JobFeed::JobFeed(Client client, std::string owner, RunId run)
    : client_(std::move(client)), owner_(std::move(owner)), run_(run) {}

void JobFeed::begin() {
  persist([&] { cursor_ = client_.get("/v1/transitions").at("next").get<std::string>(); });
}

std::vector<FoundCluster> JobFeed::survey() {
  const std::vector<std::string> attributes{attr::clusterId,   attr::procId,          attr::jobStatus,
                                            attr::exitCode,    attr::exitSignal,      attr::exitBySignal,
                                            attr::dagManJobId, attr::dagManNodeRetry, attr::dagManRun,
                                            attr::dagNodeName, attr::completionDate};
  std::map<ClusterId, FoundCluster> found;
  const auto add = [&](const classad::Ad& job, std::int64_t count, bool ended) {
    if (attr::dagManJobId.of(job) != run_.cluster || attr::dagManRun.of(job) != run_.run) return;
    JobEvent event = eventOf(job, static_cast<std::uint32_t>(count), ended);
    FoundCluster& cluster = found[event.jobs.cluster];
    cluster.id = event.jobs.cluster;
    cluster.node = attr::dagNodeName.of(job);
    cluster.retry = static_cast<int>(attr::dagManNodeRetry.of(job));
    cluster.jobs = std::max(cluster.jobs, event.jobs.end());
    cluster.events.push_back(std::move(event));
  };
  // The queue comes first, so a job that ends meanwhile is seen twice rather than never.
  persist([&] {
    found.clear();
    begin();
    forEachSpan(client_, {.owner = owner_}, attributes,
                [&](const classad::Ad& job, std::int64_t count) { add(job, count, false); });
    std::map<std::string, std::string> query{{"owner", owner_}, {"attributes", join(attributes, ",")}};
    for (bool more = true; more;) {
      const nlohmann::json page = client_.get("/v1/history", query);
      more = !page.at("next").is_null();
      if (more) query["after"] = page.at("next").get<std::string>();
      for (const nlohmann::json& entry : page.at("jobs")) {
        const classad::Ad job = classad::adFromJson(entry);
        more = more && attr::completionDate.of(job) + clockAllowanceSeconds >= run_.queued;
        add(job, 1, true);
      }
    }
  });
  std::vector<FoundCluster> clusters;
  clusters.reserve(found.size());
  for (auto& [id, cluster] : found) {
    // The history has the latest first.
    std::ranges::reverse(cluster.events);
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

std::optional<std::vector<JobEvent>> JobFeed::next() {
  nlohmann::json page;
  try {
    persist([&] {
      page = client_.get("/v1/transitions", {{"owner", owner_}, {"after", cursor_}, {"timeout", "10"}});
    });
  } catch (const ApiError& refusal) {
    if (refusal.code != ErrorCode::noLongerKept) throw;
    return std::nullopt;
  }
  cursor_ = page.at("next").get<std::string>();
  std::vector<JobEvent> events;
  for (const nlohmann::json& one : page.at("transitions")) {
    JobEvent& event = events.emplace_back(JobEvent{
        .jobs = {ClusterId{one.at("cluster").get<std::uint32_t>()}, one.at("first"), one.at("count")},
        .kind = one.at("kind"),
        .status = statusNamed(one.at("to")),
        .reason = one.value("reason", "")});
    if (!one.at("ended").get<bool>()) continue;
    event.code = event.status == JobStatus::removed ? wasRemoved
                                                    : one.value("exit_code", -one.value("exit_signal", 1));
  }
  return events;
}

}  // namespace gangway::dag
