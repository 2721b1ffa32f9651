// gangway admin check: compares the queue with what every node really runs. It changes nothing.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::verbs {
namespace {

std::string differenceLine(const nlohmann::json& difference) {
  const std::string attempt = fmt::format("attempt {} of job {}", difference.at("attempt").get<int>(),
                                          difference.at("job").get<std::string>());
  return fmt::format("{}: {}", difference.at("node").get<std::string>(),
                     difference.at("kind") == "missing"
                         ? "the queue has " + attempt + " here, but it does not run"
                         : attempt + " runs here, but the queue does not have it here");
}

std::string unansweredLine(const nlohmann::json& node) {
  constexpr std::size_t jobsNamed = 10;
  const nlohmann::json& jobs = node.at("jobs");
  std::string line = fmt::format("{}: {}; the queue has {} there", node.at("node").get<std::string>(),
                                 node.at("connected") == true ? "did not answer" : "is not connected",
                                 counted(static_cast<std::int64_t>(jobs.size()), "job"));
  for (std::size_t i = 0; i < std::min(jobs.size(), jobsNamed); ++i)
    line += (i == 0 ? ": " : " ") + jobs[i].get<std::string>();
  return jobs.size() > jobsNamed ? line + " and more" : line;
}

void printCheck(const nlohmann::json& findings) {
  const nlohmann::json& differences = findings.at("differences");
  const nlohmann::json& unanswered = findings.at("unanswered");
  for (const nlohmann::json& difference : differences) printLine(printable(differenceLine(difference)));
  for (const nlohmann::json& node : unanswered) printLine(printable(unansweredLine(node)));
  printLine(fmt::format(
      "Checked {} running on {}: {}{}.", counted(findings.at("running"), "attempt"),
      counted(findings.at("nodes"), "node"),
      differences.empty() ? "no difference"
                          : counted(static_cast<std::int64_t>(differences.size()), "difference"),
      unanswered.empty() ? ""
                         : fmt::format("; {} could not be checked",
                                       counted(static_cast<std::int64_t>(unanswered.size()), "node"))));
}

}  // namespace

int adminCheck(CommandLine& line) {
  std::optional<Duration> timeout;
  bool asJson = false;
  line.option("--timeout", timeout, "how long to wait for the nodes' answers (default: 10s; at most 10m)");
  line.json(asJson);
  line.note(
      "Each node's keeper says of which jobs it has processes. The pool may be busy meanwhile. The status is "
      "0 only if every node answered and nothing differs.");
  line.example("gangway admin check --json", "for a monitoring system");
  line.parse();

  nlohmann::json request = nlohmann::json::object();
  if (timeout) request["timeout"] = inSeconds(*timeout);
  const nlohmann::json findings = Client().post("/v1/check", request, Retries::brief);
  asJson ? printJson(findings) : printCheck(findings);
  return findings.at("differences").empty() && findings.at("unanswered").empty() ? 0 : 1;
}

}  // namespace gangway::verbs
