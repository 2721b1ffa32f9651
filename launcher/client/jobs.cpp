#include "launcher/client/jobs.hpp"

#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/json_output.hpp"

namespace gangway {
namespace {

using nlohmann::json;
using Query = std::map<std::string, std::string>;

constexpr std::int64_t pageJobs = 1000;
constexpr std::int64_t pageClusters = 2500;

Query queryOf(const Selection& selection) {
  Query query;
  if (!selection.ids.empty()) query["ids"] = join(selection.ids, ",");
  if (selection.owner) query["owner"] = *selection.owner;
  if (selection.constraint) query["constraint"] = *selection.constraint;
  if (selection.kept != Kept::no) query["kept"] = selection.kept == Kept::also ? "also" : "only";
  return query;
}

bool isJob(const json& ad, JobId id) {
  return ad.at(std::string(attr::clusterId)) == number(id.cluster) &&
         ad.at(std::string(attr::procId)) == id.proc;
}

void forEachJobAsJson(const Client& client, const JobQuery& wanted,
                      const std::function<void(const json&)>& visit) {
  Query query = queryOf(wanted.selection);
  if (!wanted.attributes.empty()) query["attributes"] = join(wanted.attributes, ",");
  for (std::int64_t left = wanted.limit.value_or(INT64_MAX); left > 0;) {
    query["limit"] = std::to_string(std::min(left, pageJobs));
    const json page = client.get(wanted.history ? "/v1/history" : "/v1/jobs", query);
    for (const json& job : page.at("jobs")) {
      if (wanted.until && isJob(job, *wanted.until)) return;
      visit(job);
    }
    left -= std::ssize(page.at("jobs"));
    if (page.at("next").is_null()) break;
    query["after"] = page.at("next").get<std::string>();
  }
}

std::vector<classad::Ad> adsOf(const json& list) {
  std::vector<classad::Ad> ads;
  for (const json& ad : list) ads.push_back(classad::adFromJson(ad));
  return ads;
}

JobCounts countsOf(const json& row) {
  return {row.at("idle"), row.at("running"), row.at("held"), row.at("removing")};
}

}  // namespace

void forEachJob(const Client& client, const JobQuery& query,
                const std::function<void(const classad::Ad&)>& visit) {
  forEachJobAsJson(client, query, [&](const json& job) { visit(classad::adFromJson(job)); });
}

void printJobsAsJson(const Client& client, const JobQuery& query) {
  JsonArrayPrinter printer;
  forEachJobAsJson(client, query, [&](const json& job) { printer.add(job); });
  printer.close();
}

void forEachSpan(const Client& client, const Selection& selection, const std::vector<std::string>& attributes,
                 const std::function<void(const classad::Ad& first, std::int64_t count)>& visit) {
  Query query = queryOf(selection);
  query["attributes"] = join(attributes, ",");
  query["fold"] = "true";
  while (true) {
    const json page = client.get("/v1/jobs", query);
    for (std::size_t i = 0; i < page.at("jobs").size(); ++i)
      visit(classad::adFromJson(page.at("jobs").at(i)), page.at("counts").at(i).get<std::int64_t>());
    if (page.at("next").is_null()) return;
    query["after"] = page.at("next").get<std::string>();
  }
}

std::vector<ClusterSummary> summarize(const Client& client, const Selection& selection,
                                      const std::vector<std::string>& attributes) {
  Query query = queryOf(selection);
  query["attributes"] = join(attributes, ",");
  query["limit"] = std::to_string(pageClusters);
  std::vector<ClusterSummary> clusters;
  while (true) {
    const json page = client.get("/v1/summary", query);
    for (const json& each : page.at("clusters")) {
      clusters.push_back({.cluster = ClusterId{each.at("cluster").get<std::uint32_t>()},
                          .jobs = each.at("jobs"),
                          .counts = countsOf(each),
                          .done = each.at("done"),
                          .ad = classad::adFromJson(each.at("ad"))});
    }
    if (page.at("next").is_null()) return clusters;
    query["after"] = page.at("next").get<std::string>();
  }
}

std::vector<OwnerSummary> summarizeOwners(const Client& client) {
  const json answer = client.get("/v1/owners");
  std::vector<OwnerSummary> owners;
  for (const json& each : answer.at("owners"))
    owners.push_back({each.at("owner"), each.at("clusters"), countsOf(each)});
  return owners;
}

JobDetail describeJob(const Client& client, JobId job, Retries retries) {
  const json answer = client.get("/v1/jobs/" + job.text(), {}, retries);
  JobDetail detail{classad::adFromJson(answer.at("job")), adsOf(answer.at("parts"))};
  for (const json& slot : answer.at("slots")) detail.nodes.push_back(slot.at("node"));
  return detail;
}

Changed changeJobs(const Client& client, const Change& change) {
  json body = json::object();
  if (!change.selection.ids.empty()) body["ids"] = change.selection.ids;
  if (change.selection.owner) body["owner"] = *change.selection.owner;
  if (change.selection.constraint) body["constraint"] = *change.selection.constraint;
  if (change.selection.all) body["all"] = true;
  if (change.reason) body["reason"] = *change.reason;
  if (!change.set.empty()) body["set"] = change.set;
  const json answer = client.post("/v1/jobs/" + change.action, body);
  return {answer.at("changed"), answer.at("problems")};
}

std::int64_t dismissKeptJobs(const Client& client, Selection selection) {
  selection.kept = Kept::only;
  std::vector<std::string> ids;
  forEachSpan(client, selection, {attr::clusterId, attr::procId},
              [&](const classad::Ad& first, std::int64_t count) {
                for (std::int64_t next = 0; next < count; ++next)
                  ids.push_back(std::to_string(attr::clusterId.of(first)) + "." +
                                std::to_string(attr::procId.of(first) + next));
              });
  if (ids.empty()) return 0;
  return client.post("/v1/jobs/dismiss", {{"ids", ids}}).at("changed").get<std::int64_t>();
}

Outcome awaitJobs(const Client& client, const std::vector<std::string>& ids, bool attend) {
  const json answer = client.post("/v1/jobs/wait", {{"ids", ids}, {"attend", attend}}, Retries::endless);
  Outcome outcome{answer.at("succeeded"), answer.at("failed"), answer.at("removed"), answer.at("held"),
                  adsOf(answer.at("jobs"))};
  for (const json& note : answer.value("notes", json::array()))
    outcome.notes.push_back("job " + note.at("job").get<std::string>() + ": " +
                            note.at("text").get<std::string>());
  return outcome;
}

std::vector<Transfer> listTransfers(const Client& client) {
  const json answer = client.get("/v1/transfers");
  std::vector<Transfer> transfers;
  for (const json& each : answer.at("transfers")) {
    const JobName job = JobName::parse(each.at("job").get<std::string>());
    transfers.push_back(
        {{job.cluster, job.proc.value_or(0)}, each.at("direction") == "input", each.at("bytes")});
  }
  return transfers;
}

std::vector<classad::Ad> listNodes(const Client& client, const std::optional<std::string>& constraint) {
  return adsOf(client.get("/v1/nodes", queryOf({.constraint = constraint})).at("nodes"));
}

void printAdsAsJson(const std::vector<classad::Ad>& ads) {
  JsonArrayPrinter printer;
  for (const classad::Ad& ad : ads) printer.add(classad::toJson(ad));
  printer.close();
}

}  // namespace gangway
