// gangway topology: the pool's switches and hardware, one node's cores, or where a job's ranks lie.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/job_record.hpp"
#include "core/model/ids.hpp"
#include "core/survey/hardware.hpp"
#include "core/survey/survey_json.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/page/page.hpp"
#include "launcher/probe/probe_report.hpp"
#include "launcher/topology/html_report.hpp"
#include "launcher/topology/text_report.hpp"

namespace gangway::verbs {
namespace {

struct Form {
  bool json = false;
  std::optional<std::string> html;

  bool text() const { return !json && !html; }
};

const SurveyedNode& nodeNamed(const Survey& survey, const std::string& name) {
  if (const SurveyedNode* node = survey.find(name)) return *node;
  if (looksLikeJobId(name))
    throw Error(fmt::format("the pool has no node \"{0}\"; for a job, write --job {0}", name));
  std::vector<std::string> names;
  names.reserve(survey.nodes.size());
  for (const auto& node : survey.nodes) names.push_back(node.name);
  throw Error(fmt::format("the pool has no node \"{}\"; it has {}", name,
                          names.empty() ? "none" : shortened(foldNodeList(names), 200)));
}

nlohmann::json withProbe(nlohmann::json facts, const probe::KeptResults& probed) {
  if (!probed.empty()) facts["probe"] = probe::keptJson(probed);
  return facts;
}

void showPool(const Survey& survey, const probe::KeptResults& probed, const Form& form) {
  if (form.html) saveReport(*form.html, poolPage(survey, probe::keptHtml(probed)));
  if (form.json) printJson(withProbe(poolFacts(survey), probed));
  if (form.text()) print(poolText(survey) + probe::keptText(probed));
}

void showNode(const Survey& survey, const SurveyedNode& node, probe::KeptResults probed, const Form& form) {
  std::erase_if(probed, [&](const auto& entry) { return entry.first != node.name; });
  if (form.html) saveReport(*form.html, nodePage(survey, node, probe::keptHtml(probed)));
  if (form.json) printJson(withProbe({{"nodes", nlohmann::json::array({nodeFacts(node)})}}, probed));
  if (form.text())
    print(nodeText(survey, node, isTerminal() ? terminalSize().columns : 100) + probe::keptText(probed));
}

// Without a node's name, the XML that all nodes share.
void showXml(const nlohmann::json& answer, const Survey& survey, const std::optional<std::string>& name) {
  if (!name && sortIntoKinds(survey).size() != 1) {
    throw UsageError("--xml describes one machine, and this pool has no single kind of node; name a node");
  }
  const auto& node = name ? nodeNamed(survey, *name) : survey.nodes.front();
  for (const auto& entry : answer.at("nodes")) {
    if (entry.at("name") != node.name) continue;
    print(answer.at("topologies").at(entry.at("topology").get<std::size_t>()).get<std::string>());
  }
}

void showJob(const Client& client, const Survey& survey, JobId id, const std::optional<std::string>& only,
             const Form& form) {
  const auto job = client.get("/v1/jobs/" + id.text());
  auto places = mapRanks(job, survey);
  if (places.empty()) {
    throw Error(fmt::format("job {0} has not started, so it has no ranks to show; see \"gangway why {0}\"",
                            id.text()));
  }
  std::set<std::string> names;
  for (const auto& place : places) names.insert(place.node);
  const bool running = job.at("job").at(std::string(attr::jobStatus)) == static_cast<int>(JobStatus::running);
  const auto summary =
      fmt::format("Job {} {} in {} on {}", id.text(), running ? "runs" : "ran",
                  counted(std::ssize(places), "slot"), foldNodeList({names.begin(), names.end()}));
  if (only) {
    names = {nodeNamed(survey, *only).name};
    std::erase_if(places, [&](const RankPlace& place) { return place.node != *only; });
  }
  if (form.html) saveReport(*form.html, rankPage(id.text(), summary, places));
  if (form.json) {
    auto nodes = poolFacts(survey).at("nodes").get<std::vector<nlohmann::json>>();
    std::erase_if(nodes, [&](const nlohmann::json& node) { return !names.contains(node.at("name")); });
    printJson({{"job", id.text()}, {"running", running}, {"ranks", toJson(places)}, {"nodes", nodes}});
  }
  if (form.text()) print(paint(Colour::bold, summary) + "\n\n" + rankText(places));
}

}  // namespace

int topology(CommandLine& line) {
  std::optional<std::string> node;
  std::optional<std::string> job;
  bool xml = false;
  Form form;
  line.argument("NODE", node, "draw this node, with the job on each core");
  line.option("--job", "ID", job,
              "map each rank of a job, running or ended, to its node, NUMA node, cores and GPUs");
  line.flag("--xml", xml, "print the node's hwloc XML, which lstopo reads");
  line.option("--html", "FILE", form.html, "write the report as one self-contained page");
  line.json(form.json);
  line.example("gangway topology", "the switch tree, odd nodes, and what could start now");
  line.example("gangway topology node01 --xml | lstopo -i - --if xml", "hwloc's own picture of a node");
  line.parse();
  if (xml && (job || !form.text())) throw UsageError("--xml goes with neither --job, --json nor --html");
  const auto jobName = job ? std::optional(JobName::parse(*job)) : std::nullopt;

  const Client client;
  const auto answer = client.get("/v1/topology");
  const auto survey = SurveyReader().read(answer);
  if (xml) {
    showXml(answer, survey, node);
  } else if (jobName) {
    showJob(client, survey, {jobName->cluster, jobName->proc.value_or(0)}, node, form);
  } else if (node) {
    showNode(survey, nodeNamed(survey, *node), probe::keptResults(client), form);
  } else {
    showPool(survey, probe::keptResults(client), form);
  }
  return 0;
}

}  // namespace gangway::verbs
