// gangway edit: changes attributes of queued jobs.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {
namespace {

// Setting an attribute of a submit command's name would silently do nothing.
std::string attributeNamed(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> commands{
      {{"request_cpus", "RequestCpus"},
       {"request_memory", "RequestMemory"},
       {"request_disk", "RequestDisk"},
       {"request_gpus", "RequestGPUs"},
       {"priority", "JobPrio"},
       {"batch_name", "JobBatchName"},
       {"max_retries", "JobMaxRetries"},
       {"allowed_execute_duration", "AllowedExecuteDuration"}}};
  if (name.starts_with('+')) name.remove_prefix(1);
  for (const auto& [command, attribute] : commands) {
    if (equalIgnoringCase(name, command)) return attribute;
  }
  if (!classad::isAttributeName(name)) {
    throw UsageError(fmt::format("\"{}\" is neither a job id nor an attribute's name", name));
  }
  return std::string(name);
}

std::string expressionFor(const std::string& attribute, const std::string& value) {
  const bool memory = equalIgnoringCase(attribute, "RequestMemory");
  const bool hasUnit = !value.empty() && std::isdigit(static_cast<unsigned char>(value.front())) != 0 &&
                       value.find_first_not_of("0123456789. KMGTBkmgtbi") == std::string::npos &&
                       std::isalpha(static_cast<unsigned char>(value.back())) != 0;
  if (hasUnit && (memory || equalIgnoringCase(attribute, "RequestDisk"))) {
    return std::to_string(parseSize(value).count * (memory ? 1 : 1024));
  }
  checkExpression(attribute, value);
  return value;
}

// The words after the ids are NAME=EXPR, or NAME EXPR as for condor_qedit.
void takeAssignments(Change& change) {
  std::vector<std::string>& words = change.selection.ids;
  const auto first = std::ranges::find_if(words, [](const std::string& word) {
    return word.empty() || std::isdigit(static_cast<unsigned char>(word.front())) == 0;
  });
  if (first == words.end()) throw UsageError("nothing to change; give NAME=EXPR, such as RequestMemory=4096");
  for (auto word = first; word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const std::string attribute = attributeNamed(trim(std::string_view(*word).substr(0, equals)));
    if (equals == std::string::npos && word + 1 == words.end()) {
      throw UsageError(fmt::format("{0} has no value; write {0}=EXPR", *word));
    }
    const std::string value = equals == std::string::npos ? *++word : word->substr(equals + 1);
    change.set[attribute] = expressionFor(attribute, std::string(trim(value)));
  }
  words.erase(first, words.end());
}

}  // namespace

int edit(CommandLine& line) {
  Change change{.action = "edit"};
  line.argument("JOB... NAME=EXPR", change.selection.ids,
                "the jobs, and then each attribute with its new expression");
  declareFilters(line, change.selection);
  line.note(
      "A value is a ClassAd expression, so a string needs quotes that reach past the shell. Memory and disk\n"
      "may have a unit. A running job keeps the slot that it has.");
  line.example("gangway edit 12 RequestMemory=4G JobPrio=10", "then \"gangway release 12\" if it was held");
  line.example("gangway edit --constraint 'JobStatus == 1' Project '\"climate\"'",
               "a name and a value may be two words");
  return runChange(line, change, "Edited", [&] { takeAssignments(change); });
}

}  // namespace gangway::verbs
