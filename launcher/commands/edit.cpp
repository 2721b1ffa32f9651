// gangway edit: changes attributes of queued jobs.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/attributes/job.hpp"
#include "core/attributes/table.hpp"
#include "core/submit/sizes.hpp"
#include "core/submit/vocabulary.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

// The submit commands whose value is their attribute's.
constexpr Spelling editableCommands[] = {
    {"request_cpus", attr::requestCpus},
    {"request_memory", attr::requestMemory},
    {"request_disk", attr::requestDisk},
    {"request_gpus", attr::requestGpus},
    {"requirements", attr::requirements},
    {"rank", attr::rank},
    {"priority", attr::jobPrio},
    {"exclusive", attr::exclusive},
    {"batch_name", attr::jobBatchName},
    {"batch_queue", attr::batchQueue},
    {"max_retries", attr::jobMaxRetries},
    {"max_runtime", attr::maxRuntime},
    {"allowed_execute_duration", attr::allowedExecuteDuration},
    {"allowed_job_duration", attr::allowedJobDuration},
    {"deferral_time", attr::deferralTime},
    {"deferral_window", attr::deferralWindow},
    {"on_exit_hold", attr::onExitHold},
    {"on_exit_remove", attr::onExitRemove},
    {"periodic_hold", attr::periodicHold},
    {"periodic_release", attr::periodicRelease},
    {"periodic_remove", attr::periodicRemove},
};

// "; did you mean …?" if `name` is likely a typo of a command or of one of the attributes above, else empty.
std::string typoHint(const std::string& name) {
  if (name == lowerCase(name)) return submit::suggestion(name);
  std::vector<std::string> attributes;
  for (const auto& [command, attribute] : editableCommands) attributes.emplace_back(attribute);
  const auto likely = closestWord(name, attributes);
  return likely && !equalIgnoringCase(*likely, name) ? "; did you mean \"" + *likely + "\"?" : "";
}

// A job takes an attribute of any name, so a submit command's name or a typo would silently do nothing.
std::string attributeNamed(std::string_view word) {
  const bool literal = word.starts_with('+');
  std::string name(word.substr(literal ? 1 : 0));
  if (!classad::isAttributeName(name))
    throw UsageError(fmt::format("\"{}\" is neither a job id nor an attribute's name", word));
  if (literal) return name;
  if (const submit::Term* term = submit::findTerm(name)) {
    for (const auto& [command, attribute] : editableCommands) {
      if (command == term->name()) return std::string(attribute);
    }
    // Such as "Arguments", which is an attribute too.
    if (name != lowerCase(name) && name.find('_') == std::string::npos) return name;
    throw UsageError(
        fmt::format("{} is a submit command that edit does not take; remove the job and submit it again, or "
                    "name an attribute as \"gangway q --json\" shows it",
                    name));
  }
  if (const std::string hint = typoHint(name); !hint.empty())
    throw UsageError(
        fmt::format("unknown name \"{0}\"{1} For an attribute of your own, write +{0}", name, hint));
  return name;
}

std::optional<std::int64_t> amountOf(const std::string& attribute, const std::string& value) {
  if (equalIgnoringCase(attribute, attr::requestMemory))
    return submit::sizeIn(submit::SizeUnit::mebibytes, value);
  if (equalIgnoringCase(attribute, attr::requestDisk))
    return submit::sizeIn(submit::SizeUnit::kibibytes, value);
  const bool timeWithUnits = value.find_first_not_of("0123456789.:dhms") == std::string::npos &&
                             value.find_first_of(":dhms") != std::string::npos;
  if (!timeWithUnits || !attr::hasTrait(attribute, attr::Facts::seconds)) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(parseDuration(value)).count();
}

std::string expressionFor(const std::string& attribute, const std::string& value) {
  if (const auto amount = amountOf(attribute, value)) return std::to_string(*amount);
  if (attr::batchQueue.is(attribute) && !value.starts_with('"')) return classad::Value(value).text();
  checkExpression(attribute, value);
  // The shell has most likely eaten the quotes.
  if (classad::isAttributeName(value) && value == lowerCase(value))
    printWarning(fmt::format(R"({1} is taken for an attribute's name; for text, write {0}='"{1}"')",
                             attribute, value));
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
      "A value is a ClassAd expression, so a string needs quotes that reach past the shell. Memory, disk and "
      "time limits may have a unit. A running job keeps the slot that it has, and only an admin raises its "
      "time limit.");
  line.example("gangway edit 12 RequestMemory=4G JobPrio=10", "then \"gangway release 12\" if it was held");
  line.example("gangway edit --constraint 'JobStatus == 1' Project '\"climate\"'",
               "a name and a value may be two words");
  return runChange(line, change, "Edited", [&] { takeAssignments(change); });
}

}  // namespace gangway::verbs
