// gangway why: what keeps a job from running, in plain words.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/attributes/job_watch.hpp"
#include "core/text/quantities.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/jobs/gang_findings.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

// The latest few of the named jobs that did not succeed.
std::vector<std::string> troublesOf(const Client& client, const std::string& id) {
  constexpr std::size_t mostNamed = 5;
  std::vector<std::string> notes;
  forEachJob(client,
             {.selection = {.ids = {id}, .constraint = unsuccessfulConstraint},
              .history = true,
              .limit = mostNamed + 1},
             [&](const classad::Ad& job) { notes.push_back(troubleOf(job)); });
  if (notes.size() > mostNamed) notes.back() = fmt::format("\"gangway history {} --failed\" lists more.", id);
  return notes;
}

json askWhy(const Client& client, const std::string& id) {
  try {
    return client.get("/v1/jobs/" + id + "/why");
  } catch (const ApiError& error) {
    if (error.code != ErrorCode::notFound) throw;
  }
  const JobName name = JobName::parse(id);
  const classad::Ad ended = describeJob(client, {name.cluster, name.proc.value_or(0)}).ad;
  std::vector<std::string> notes = troublesOf(client, id);
  if (notes.empty()) notes.emplace_back("It succeeded.");
  const json none = json::array();
  return {{"job", idOf(ended).text()},
          {"cause", "ended"},
          {"summary", (name.proc ? "Job " : "Cluster ") + name.text() + " has ended"},
          {"obstacles", none},
          {"ahead", none},
          {"notes", notes},
          {"reservation", nullptr}};
}

// Adds what the job shells have seen of a gang that runs, or has run.
json withGangRecord(const Client& client, json why) {
  const std::string cause = why.at("cause");
  if (cause != "running" && cause != "held" && cause != "ended") return why;
  const JobName name = JobName::parse(why.at("job").get<std::string>());
  const classad::Ad job = describeJob(client, {name.cluster, name.proc.value_or(0)}).ad;
  const std::vector<std::string> kinds = textsOf(job, attr::findingKinds);
  for (std::size_t at = 0; const std::string& text : textsOf(job, attr::findings)) {
    why["findings"].push_back({{"kind", at < kinds.size() ? kinds[at] : ""}, {"text", text}});
    ++at;
    why["notes"].push_back("Gangway noticed: " + text + ".");
  }
  if (cause == "running" && why.contains("findings"))
    why["notes"].push_back(fmt::format("\"gangway inspect {} --stacks\" shows each rank.", name.text()));
  if (const std::string stacks = lastStacksOf(job); !stacks.empty()) why["notes"].push_back(stacks);
  return why;
}

void printWhy(const json& why) {
  printLine(paint(Colour::bold, why.at("summary").get<std::string>() + "."));
  if (why.contains("waiting_since")) {
    const Time since(std::chrono::seconds(why.at("waiting_since").get<std::int64_t>()));
    printLine(fmt::format("It has waited since {}.", formatTime(since)));
  }
  if (!why.at("obstacles").empty()) {
    printLine(fmt::format("\n{} of {} could hold it when idle:", why.at("suitable_nodes").dump(),
                          counted(why.at("nodes"), "node")));
    for (const json& obstacle : why.at("obstacles")) {
      printLine(printable(fmt::format("  {} rules out {}", obstacle.at("what").get<std::string>(),
                                      counted(obstacle.at("nodes"), "node"))));
    }
  }
  if (!why.at("ahead").empty()) printLine("\nAhead of it:");
  for (const json& ahead : why.at("ahead")) {
    printLine(printable(fmt::format("  {}, with {}: {}", ahead.at("user").get<std::string>(),
                                    counted(ahead.at("jobs"), "waiting job"),
                                    ahead.at("reason").get<std::string>())));
  }
  if (!why.at("notes").empty()) printLine();
  for (const json& note : why.at("notes")) printLine(printableLines(note.get<std::string>()));
}

}  // namespace

int why(CommandLine& line) {
  std::vector<std::string> ids;
  bool asJson = false;
  line.argument("JOB", ids, "jobs such as 12.3; a cluster such as 12 means its first job that waits");
  line.json(asJson);
  line.example("gangway why 12", "which demands rule out which nodes, who is ahead, and when it may start");
  line.parse();
  if (ids.empty()) throw UsageError("name a job, such as 12 or 12.3; \"gangway q\" lists them");
  checkIds(ids);

  const Client client;
  json answers = json::array();
  for (const auto& id : ids) answers.push_back(withGangRecord(client, askWhy(client, id)));
  if (asJson) {
    printJson(ids.size() == 1 ? answers.front() : answers);
    return 0;
  }
  for (const json& answer : answers) {
    if (&answer != &answers.front()) printLine();
    printWhy(answer);
  }
  return 0;
}

}  // namespace gangway::verbs
