#include "launcher/dag/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <variant>

#include "core/os/files.hpp"
#include "core/process/environment.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/scope.hpp"

namespace gangway::dag {
namespace {

struct Knob {
  std::string_view name;
  std::variant<int Settings::*, bool Settings::*> member;
};

constexpr Knob knobs[] = {{"DAGMAN_MAX_JOBS_IDLE", &Settings::maxIdle},
                          {"DAGMAN_MAX_JOBS_SUBMITTED", &Settings::maxJobs},
                          {"DAGMAN_MAX_PRE_SCRIPTS", &Settings::maxPre},
                          {"DAGMAN_MAX_POST_SCRIPTS", &Settings::maxPost},
                          {"DAGMAN_MAX_HOLD_SCRIPTS", &Settings::maxHold},
                          {"DAGMAN_MAX_JOB_HOLDS", &Settings::maxJobHolds},
                          {"DAGMAN_MAX_RESCUE_NUM", &Settings::maxRescues},
                          {"DAGMAN_MAX_SUBMIT_ATTEMPTS", &Settings::submitAttempts},
                          {"DAGMAN_SUBMIT_DELAY", &Settings::submitDelay},
                          {"DAGMAN_DEFAULT_PRIORITY", &Settings::priority},
                          {"DAGMAN_NODE_JOB_FAILURE_TOLERANCE", &Settings::tolerance},
                          {"DAGMAN_ALWAYS_RUN_POST", &Settings::alwaysRunPost},
                          {"DAGMAN_AUTO_RESCUE", &Settings::autoRescue},
                          {"DAGMAN_DEFAULT_APPEND_VARS", &Settings::appendVars},
                          {"DAGMAN_SUBMIT_DEPTH_FIRST", &Settings::depthFirst},
                          {"DAGMAN_RETRY_NODE_FIRST", &Settings::retryFirst},
                          {"DAGMAN_REMOVE_JOB_LIST_ON_FAILURE", &Settings::failFast},
                          {"DAGMAN_RESET_RETRIES_UPON_RESCUE", &Settings::resetRetries},
                          {"DAGMAN_SUPPRESS_JOB_LOGS", &Settings::suppressJobLogs},
                          {"DAGMAN_SUPPRESS_NOTIFICATION", &Settings::suppressNotification},
                          {"DAGMAN_PROHIBIT_MULTI_JOBS", &Settings::prohibitMultiJobs}};

// False if there is no such setting. Throws Error.
bool setKnob(Settings& settings, std::string_view name, std::string_view value) {
  const auto* knob =
      std::ranges::find_if(knobs, [&](const Knob& one) { return equalIgnoringCase(one.name, name); });
  if (knob == std::end(knobs)) return false;
  if (const auto* count = std::get_if<int Settings::*>(&knob->member)) {
    const auto number = parseInteger(value);
    const std::int64_t least = *count == &Settings::priority ? -INT_MAX : 0;
    if (number < least || number > INT_MAX)
      throw Error(
          fmt::format("{} must be a whole number from {}, not {}", name, least, submit::shown(value)));
    settings.** count = static_cast<int>(*number);
    return true;
  }
  const std::vector<std::string> words{"true", "t", "yes", "1", "false", "f", "no", "0"};
  const auto word = std::ranges::find(words, lowerCase(value));
  if (word == words.end())
    throw Error(fmt::format("{} must be true or false, not {}", name, submit::shown(value)));
  settings.*std::get<bool Settings::*>(knob->member) = word < words.begin() + 4;
  return true;
}

void readConfiguration(const std::string& path, Workflow& workflow) {
  const std::string text = readFile(path, std::size_t{1} << 20);
  submit::Lines lines(path, text);
  std::vector<std::string> others;
  while (const auto line = lines.statement()) {
    const std::string_view whole =
        std::string_view(line->text).substr(0, submit::trailingComment(line->text));
    const std::size_t equals = whole.find('=');
    const std::string_view name = trim(whole.substr(0, equals));
    if (equals == std::string_view::npos || name.empty())
      throw submit::PlacedError(*line, "this is not NAME = VALUE; write one setting on each line");
    try {
      if (!setKnob(workflow.settings, name, trim(whole.substr(equals + 1)))) others.emplace_back(name);
    } catch (const Error& failure) {
      throw submit::PlacedError(*line, failure.what());
    }
  }
  if (others.empty()) return;
  workflow.dag.warnings.push_back(
      fmt::format("{}: these have no effect here: {:.1000}; docs/workflows.md lists the "
                  "settings that do",
                  path, join(others, ", ")));
}

}  // namespace

std::string Request::logPath() const {
  const std::string name = std::filesystem::path(files.front()).filename();
  return (logDirectory.empty() ? primary() : pathFrom(logDirectory, name)) + ".dagman.out";
}

std::vector<std::string> Request::words() const {
  std::vector<std::string> all;
  all.reserve(files.size());
  for (const std::string& file : files) all.push_back("file=" + file);
  if (useDagDirectory) all.emplace_back("use-dag-dir=");
  if (force) all.emplace_back("force=");
  if (!rescueFile.empty()) all.push_back("rescue=" + rescueFile);
  if (!configFile.empty()) all.push_back("config=" + configFile);
  if (!logDirectory.empty()) all.push_back("log-dir=" + logDirectory);
  if (depth > 0) all.push_back(fmt::format("depth={}", depth));
  for (const auto& [name, value] : settings) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

Request Request::of(const std::vector<std::string>& words, std::string directory) {
  Request request{.directory = std::move(directory)};
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(std::min(name.size() + 1, word.size()));
    if (name == "file") request.files.push_back(value);
    if (name == "use-dag-dir") request.useDagDirectory = true;
    if (name == "force") request.force = true;
    if (name == "rescue") request.rescueFile = value;
    if (name == "config") request.configFile = value;
    if (name == "log-dir") request.logDirectory = value;
    if (name == "depth") request.depth = static_cast<int>(parseInteger(value).value_or(0));
    if (name.starts_with("DAGMAN_")) request.settings[name] = value;
  }
  if (request.files.empty())
    throw Error("this program is started by the pool; run a DAG with \"gangway dag FILE\"");
  return request;
}

Workflow readWorkflow(const Request& request) {
  if (request.depth > maxNesting)
    throw Error(fmt::format("sub-DAGs go more than {} deep; check whether one names itself", maxNesting));
  Workflow workflow;
  Dag& dag = workflow.dag;
  Reading reading{dag};
  for (std::size_t index = 0; index < request.files.size(); ++index) {
    const std::filesystem::path path = pathFrom(request.directory, request.files[index]);
    Scope scope(reading, request.files.size() > 1 ? fmt::format("{}.", index) : "",
                request.useDagDirectory ? path.parent_path().string() : request.directory, false);
    scope.read(request.useDagDirectory ? path.filename().string() : request.files[index]);
  }
  checkAcyclic(dag);

  for (const Knob& knob : knobs) {
    const std::string value = ownVariable(fmt::format("_CONDOR_{}", knob.name).c_str());
    if (!value.empty()) setKnob(workflow.settings, knob.name, value);
  }
  if (!request.configFile.empty()) dag.configFile = pathFrom(request.directory, request.configFile);
  if (!dag.configFile.empty()) readConfiguration(dag.configFile, workflow);
  for (const auto& [name, value] : request.settings) setKnob(workflow.settings, name, value);
  return workflow;
}

void applyRescueFile(Dag& dag, const std::string& path) {
  Reading reading{dag};
  Scope(reading, "", "/", false).amend(path);
}

}  // namespace gangway::dag
