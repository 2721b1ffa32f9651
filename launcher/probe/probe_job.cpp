#include "launcher/probe/probe_job.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/node.hpp"
#include "core/config/host_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/survey/hardware.hpp"
#include "core/survey/survey_json.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/display/status_line.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/waiting.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/probe/rounds.hpp"

namespace gangway::probe {
namespace {

// For the plan and the output. The caller's own directory may not be writable.
struct WorkDirectory {
  WorkDirectory() : path(std::filesystem::temp_directory_path() / "gangway-probe-XXXXXX") {
    if (::mkdtemp(path.data()) == nullptr) throw systemError("cannot make " + path);
  }
  WorkDirectory(const WorkDirectory&) = delete;
  ~WorkDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path;
};

std::set<std::string> chooseNodes(const Survey& survey, const std::vector<std::string>& lists) {
  std::set<std::string> chosen;
  for (const std::string& name : expandNodeList(join(lists, ","))) {
    const SurveyedNode* node = survey.find(name);
    if (node == nullptr)
      throw Error(fmt::format(R"(the pool has no node "{}"; "gangway status" lists them)", name));
    if (!node->open) {
      throw Error(fmt::format("{} takes no jobs now, as it is {}; leave it out, or have it resumed", name,
                              lowerCase(node->state)));
    }
    chosen.insert(name);
  }
  std::vector<std::string> closed;
  for (const SurveyedNode& node : survey.nodes) {
    if (lists.empty() && node.open) chosen.insert(node.name);
    if (lists.empty() && !node.open) closed.push_back(node.name);
  }
  if (chosen.empty()) throw Error("no node takes jobs now; \"gangway status\" says why");
  if (!closed.empty()) printNote("leaving out what takes no jobs now: " + foldNodeList(closed));
  return chosen;
}

Cluster clusterOfProbe(const Client& client, const Probe& probe, const std::string& directory,
                       submit::JobSpec job) {
  std::vector<std::string> quoted;
  quoted.reserve(probe.nodes.size());
  for (const ProbedNode& node : probe.nodes) quoted.push_back(classad::Value(node.name).text());
  job.command = {siblingProgram("gangway-probe")};
  job.directory = directory;
  // It has the site's and the user's settings for MPI, as their jobs would.
  job.environment = callerOptions().environment;
  job.nodes = std::ssize(probe.nodes);
  job.exclusive = true;
  job.name = "gangway probe";
  // Five passes, of at most a second for each round, with room for nodes that take turns on one machine.
  job.timeLimit =
      std::chrono::minutes(5) + std::chrono::seconds(10) * static_cast<std::int64_t>(probe.rounds);
  job.constraint = fmt::format("member({}, {{{}}})", std::string_view(node_attr::machine), join(quoted, ","));
  job.input = "plan";
  job.output = "output";
  job.error = "errors";
  job.mayTravel = loadHostConfig(client.home()).joined();
  job.attributes.set(attr::wholeNodes, true);
  job.attributes.set(attr::inputToRankZero, true);
  return submit::buildCluster(job);
}

Outcome awaitProbe(const Client& client, const std::string& job, const sigset_t& signals) {
  PendingOutcome pending(client, {job});
  StatusLine status;
  status.show("probing as job " + job);
  const Duration noteAt = timeSinceBoot() + quietWait;
  for (bool noted = false; !pending.readyWithin(Duration(100));) {
    constexpr timespec atOnce{};
    if (::sigtimedwait(&signals, nullptr, &atOnce) > 0) {
      changeJobs(client,
                 {.action = "remove", .selection = {{job}}, .reason = "its gangway probe was interrupted"});
      throw Error("interrupted; job " + job + " is removed");
    }
    if (timeSinceBoot() < noteAt || std::exchange(noted, true)) continue;
    if (statusOf(describeJob(client, {JobName::parse(job).cluster, 0}, Retries::brief).ad) != JobStatus::idle)
      continue;
    status.clear();
    printNote(fmt::format(
        "job {0} waits until all its nodes are idle; \"gangway why {0}\" says more, and Ctrl-C removes it",
        job));
  }
  return pending.take();
}

void measure(const Client& client, Probe& probe, bool allPairs, const submit::JobSpec& job) {
  const std::vector<Round> rounds = planRounds(probe.nodes.size(), allPairs);
  probe.rounds = rounds.size();
  const WorkDirectory directory;
  replaceFile(directory.path + "/plan", planText(probe.nodes, rounds, probe.kept));
  const sigset_t signals = endingSignals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const Submitted submitted = submitCluster(client, clusterOfProbe(client, probe, directory.path, job));
  probe.job = JobId{submitted.cluster, 0}.text();
  const auto remove = [&](const char* reason) {
    changeJobs(client, {.action = "remove", .selection = {{probe.job}}, .reason = reason});
  };
  if (!submitted.warnings.empty() &&
      client.get("/v1/jobs/" + probe.job + "/why").at("cause") == "impossible") {
    remove("no node could ever run it");
    throw Error(join(submitted.warnings, "\n") + "; name the nodes that your jobs may use");
  }
  const Outcome outcome = awaitProbe(client, probe.job, signals);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  if (outcome.allSucceeded()) return readOutput(readFile(directory.path + "/output"), probe.nodes);
  if (outcome.held > 0) remove("it was held, and its gangway probe ended");
  const std::string errors = directory.path + "/errors";
  if (std::filesystem::exists(errors)) printNote(trim(readFile(errors).substr(0, 2000)));
  throw Error(troubleOf(outcome.unsuccessful.at(0)));
}

}  // namespace

KeptResults keptResults(const Client& client) {
  return keptFromJson(client.get("/v1/probes"));
}

Probe runProbe(const Client& client, const std::vector<std::string>& names, bool allPairs,
               const submit::JobSpec& job) {
  const Survey survey = SurveyReader().read(client.get("/v1/topology"));
  const std::set<std::string> chosen = chooseNodes(survey, names);
  Probe probe{.kept = keptResults(client)};
  std::vector<ProbedNode> others;
  for (std::size_t kind = 0; const NodeKind& like : sortIntoKinds(survey)) {
    for (const SurveyedNode* node : like.nodes) {
      const auto earlier = probe.kept.find(node->name);
      if (chosen.contains(node->name)) {
        probe.nodes.push_back({node->name, kind, node->switchName, node->hardware.memory});
        probe.pretend = probe.pretend || node->pretend;
      } else if (earlier != probe.kept.end()) {
        others.push_back(earlier->second);
        others.back().kind = kind;
      }
    }
    ++kind;
  }
  std::ranges::sort(probe.nodes, [](const ProbedNode& a, const ProbedNode& b) {
    return a.switchName != b.switchName ? a.switchName < b.switchName : nodeNameLess(a.name, b.name);
  });
  measure(client, probe, allPairs, job);
  probe.diagnosis = diagnose(probe.nodes, others, probe.kept);
  return probe;
}

void keep(const Client& client, const Probe& probe) {
  constexpr std::size_t mostLinks = 32;
  std::map<std::string, nlohmann::json> findings;
  for (const ProbeFinding& finding : probe.diagnosis.findings) {
    for (const std::string& name : finding.nodes)
      findings[name].push_back({{"kind", finding.kind}, {"text", finding.text}});
  }
  nlohmann::json nodes = nlohmann::json::array();
  for (ProbedNode node : probe.nodes) {
    // A probe of one node says nothing of its links, so what was known of them stays.
    if (const auto earlier = probe.kept.find(node.name); node.links.empty() && earlier != probe.kept.end()) {
      node.links = earlier->second.links;
      for (const ProbeFinding& finding : earlier->second.findings) {
        if (finding.kind != "slow_node" && finding.kind != "drift")
          findings[node.name].push_back({{"kind", finding.kind}, {"text", finding.text}});
      }
    }
    // The best link is the node's own figure, and a heat map must show the worst. So those between go.
    std::vector<std::pair<double, std::string>> bySpeed;
    bySpeed.reserve(node.links.size());
    for (const auto& [peer, link] : node.links) bySpeed.emplace_back(link.bandwidth, peer);
    std::ranges::sort(bySpeed);
    for (std::size_t at = mostLinks / 2; at + mostLinks / 2 < bySpeed.size(); ++at)
      node.links.erase(bySpeed[at].second);
    nlohmann::json& entry = nodes.emplace_back(toJson(node));
    entry["findings"] = findings.contains(node.name) ? findings[node.name] : nlohmann::json::array();
  }
  client.post("/v1/probes", {{"job", probe.job}, {"nodes", std::move(nodes)}}, Retries::brief);
}

}  // namespace gangway::probe
