#include "launcher/dag/node_submit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/model/cluster_json.hpp"
#include "core/submit/lines.hpp"
#include "core/text/json_text.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"
#include "core/transport/http.hpp"
#include "launcher/dag/dag_job.hpp"
#include "launcher/dag/pool_calls.hpp"

namespace gangway::dag {
namespace {

int effectivePriority(const RunFacts& run, const Node& node) {
  return static_cast<int>(std::clamp<std::int64_t>(
      std::int64_t{node.priority} + run.workflow.settings.priority, -INT_MAX, INT_MAX));
}

bool hasQueueStatement(const std::string& text) {
  submit::Lines lines("", text);
  while (const auto line = lines.statement()) {
    if (equalIgnoringCase(line->text.substr(0, line->text.find_first_of(" \t")), "queue")) return true;
  }
  return false;
}

submit::Source subdagSource(const RunFacts& run, const Node& node, int retry) {
  Request inner{.directory = *node.directory,
                .files = {node.description->name},
                .useDagDirectory = run.request.useDagDirectory,
                // A later try goes on from what the one before has done.
                .force = run.request.force && retry == 0 && run.id.run == 0,
                .logDirectory = run.request.logDirectory,
                .depth = run.request.depth + 1};
  for (const char* name : {"DAGMAN_AUTO_RESCUE", "DAGMAN_SUPPRESS_NOTIFICATION"}) {
    if (const auto given = run.request.settings.find(name); given != run.request.settings.end())
      inner.settings.insert(*given);
  }
  if (const int priority = effectivePriority(run, node); priority != 0)
    inner.settings["DAGMAN_DEFAULT_PRIORITY"] = std::to_string(priority);
  return dagJobSource(inner, readWorkflow(inner).dag, run.client.home(),
                      {"batch_name = " + asSubmitValue(attr::jobBatchName.of(run.job))});
}

submit::Source sourceOf(const RunFacts& run, const Node& node, int retry) {
  const Description& description = *node.description;
  if (node.kind == Node::Kind::subdag) return subdagSource(run, node, retry);
  if (!description.text)
    return {description.name, readSubmitFile(pathFrom(*node.directory, description.name)).text};
  return {description.name, *description.text + (hasQueueStatement(*description.text) ? "" : "queue\n")};
}

submit::Options optionsOf(const RunFacts& run, Step step, Circumstances now, const std::string& parents) {
  const Node& node = run.workflow.dag.nodes[step.node];
  const Settings& settings = run.workflow.settings;
  submit::Options options{.directory = *node.directory, .environment = run.environment};
  const auto define = [&](const std::string& name, const std::string& value, bool append = false) {
    // A last backslash would join the next line.
    (append ? options.appended : options.prelude)
        .push_back(
            fmt::format("{} = {}{}", name, value, trim(value).ends_with('\\') ? "$(DAG_NOTHING)" : ""));
    options.offered.push_back(name);
  };
  define("JOB", asSubmitValue(node.name));
  define("NODE_NAME", "$(JOB)");
  define("RETRY", std::to_string(step.retry));
  define("DAG_STATUS", std::to_string(static_cast<int>(now.status)));
  define("FAILED_COUNT", std::to_string(now.failed));
  define(attr::dagManJobId, std::to_string(run.id.cluster));
  if (!parents.empty()) define("DAG_PARENT_NAMES", asSubmitValue(parents));
  define("dag_node_name", "$(JOB)");
  if (const int priority = effectivePriority(run, node); priority != 0)
    define("priority", std::to_string(priority));
  for (const auto& [command, attribute] : {std::pair{"batch_name", attr::jobBatchName},
                                           {"accounting_group", attr::acctGroup},
                                           {"accounting_group_user", attr::acctGroupUser}}) {
    if (const std::string value = attribute.of(run.job); !value.empty())
      define(command, asSubmitValue(value));
  }
  for (const auto& variable : node.variables)
    define(variable->name, variable->value, variable->append.value_or(settings.appendVars));
  if (settings.suppressJobLogs && node.kind != Node::Kind::subdag) define("log", "", true);
  if (settings.suppressNotification) define("notification", "never", true);
  return options;
}

// The pool and a later process know the node by these, so no file may set them.
void stampNode(Cluster& cluster, const RunFacts& run, Step step, const std::string& parents) {
  const Node& node = run.workflow.dag.nodes[step.node];
  const std::int64_t root = run.job.get(attr::dagRootJobId).integer().value_or(run.id.cluster);
  classad::Ad own;
  own.set(attr::dagManJobId, run.id.cluster);
  own.set(attr::dagRootJobId, root);
  own.set(attr::dagManRun, run.id.run);
  own.set(attr::dagManNodeRetry, step.retry);
  own.set(attr::dagNodeName, node.name);
  own.set(attr::dagParentNodeNames, parents);
  own.set(attr::submitEventNotes, "DAG Node: " + node.name);
  if (node.kind == Node::Kind::service) own.set(attr::dagLifetimeJob, true);
  const auto lacks = [&](attr::Name name) {
    return cluster.common->find(name) == nullptr && !cluster.varies(name);
  };
  if (lacks(attr::jobBatchId)) own.set(attr::jobBatchId, fmt::format("{}.0", root));
  if (lacks(attr::jobUmask)) own.set(attr::jobUmask, attr::jobUmask.of(run.job));
  std::erase_if(cluster.columns, [&](const Column& column) { return own.find(column.name) != nullptr; });
  auto common = std::make_shared<classad::Ad>(*cluster.common);
  common->merge(own);
  cluster.common = std::move(common);
}

}  // namespace

Submitted submitNode(const RunFacts& run, Step step, Circumstances now) {
  const Node& node = run.workflow.dag.nodes[step.node];
  const std::string parents = parentNames(run.workflow.dag, node);
  const submit::Source source = sourceOf(run, node, step.retry);
  submit::Options options = optionsOf(run, step, now, parents);
  submit::Expansion expansion = submit::expand(source, options);
  if (expansion.cluster.jobs() > 1 &&
      (run.workflow.settings.prohibitMultiJobs || node.kind == Node::Kind::provisioner))
    throw Error(
        fmt::format("{} queues {} jobs, and this node may have one", source.name, expansion.cluster.jobs()));
  const std::string token = fmt::format("dag {} {} {} {} {:x} {:.100}", run.id.cluster, run.id.queued,
                                        run.id.run, step.retry, stableHash(node.name), node.name);
  for (const bool needsId = expansion.usesClusterId;;) {
    if (needsId) {
      persist([&] {
        options.clusterId = ClusterId{
            run.client.post("/v1/cluster-ids", nlohmann::json::object()).at("cluster").get<std::uint32_t>()};
      });
      expansion = submit::expand(source, options);
    }
    expansion.cluster.id = needsId ? options.clusterId : ClusterId{};
    stampNode(expansion.cluster, run, step, parents);
    const nlohmann::json body{{"token", token}, {"cluster", toJson(expansion.cluster)}};
    if (expansion.cluster.rows > 1 && jsonText(body).size() > maxRequestBodyBytes)
      throw Error(source.name + " makes too large a request; spread its jobs over several nodes");
    try {
      nlohmann::json answer;
      persist([&] { answer = run.client.post("/v1/clusters", body); });
      for (const nlohmann::json& warning : answer.at("warnings"))
        expansion.warnings.push_back(warning.get<std::string>());
      return {ClusterId{answer.at("cluster").get<std::uint32_t>()}, answer.at("jobs"),
              std::move(expansion.warnings)};
    } catch (const ApiError& refusal) {
      if (refusal.code != ErrorCode::reservationLost || !needsId) throw;
    }
  }
}

}  // namespace gangway::dag
