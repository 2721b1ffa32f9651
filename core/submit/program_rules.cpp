// What runs, and in whose name: the universe, arguments, environment, accounting and +Attributes.
#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/attributes/job.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/characters.hpp"
#include "core/model/command.hpp"
#include "core/os/system.hpp"
#include "core/process/provided_variables.hpp"
#include "core/submit/job.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using Words = std::vector<std::string>;

Universe universeNamed(const Setting& setting) {
  const std::string name = lowerCase(setting.unquoted());
  if (name == "vanilla" || name == "5" || name == "container" || name == "docker") return Universe::vanilla;
  if (name == "parallel" || name == "mpi" || name == "11") return Universe::parallel;
  if (name == "local" || name == "12") return Universe::local;
  if (name == "scheduler" || name == "7") return Universe::scheduler;
  const std::map<std::string, std::string_view> remedies{
      {"java", "use vanilla with executable = /usr/bin/java, and give the class path and class in arguments"},
      {"grid", "submit to the other system with its own commands"},
      {"globus", "submit to the other system with its own commands"},
      {"vm", "use vanilla, and make the executable a script that starts the virtual machine"},
      {"standard", "use vanilla"}};
  if (const auto found = remedies.find(name); found != remedies.end()) {
    setting.fail(fmt::format("Gangway does not support the {} universe; {}", name, found->second));
  }
  const auto closest = closestWord(name.substr(0, 100), {"vanilla", "parallel"});
  setting.fail("unknown universe " + shown(setting.text) +
               (closest ? "; did you mean \"" + *closest + "\"?" : "; use vanilla or parallel"));
}

void universe(Job& job) {
  const auto setting = job.get("universe");
  Universe chosen = setting ? universeNamed(*setting) : Universe::vanilla;
  if (job.flag("MY.WantParallelScheduling", false)) chosen = Universe::parallel;
  if (job.universe.value_or(chosen) != chosen) {
    throw PlacedError(setting ? setting->place() : job.statement,
                      "the jobs of one submit share one universe; split the file in two");
  }
  job.universe = chosen;
  job.force(attr::jobUniverse, std::to_string(static_cast<int>(chosen)));
  if (Macro& node = job.macros.named("Node"); job.isGang() && node.definition->builtIn)
    job.macros.assign(node, nodePlaceholder);
}

// The newer syntax of `arguments` and `environment`: all in double quotes, where "" is the character itself.
Words quotedWords(const Setting& setting) {
  const std::string_view text = setting.text;
  std::string inner;
  std::size_t at = 1;
  for (; at < text.size() && (text[at] != '"' || text.substr(at).starts_with("\"\"")); ++at) {
    inner += text[at];
    if (text[at] == '"') ++at;
  }
  if (at == text.size())
    setting.fail(
        fmt::format("the double quote that opens {} is not closed; add one at the end", setting.name()));
  if (at + 1 < text.size()) {
    setting.fail(
        fmt::format("{} goes on after its closing double quote; put the whole value in one pair, group words "
                    "with single quotes, and write \"\" for the character itself",
                    setting.name()));
  }
  try {
    return splitWords(inner);
  } catch (const Error& error) {
    setting.fail(error.what());
  }
}

// The older syntax of `arguments`: blanks always separate, and \" is a double quote.
Words bareWords(const Setting& setting) {
  const std::string& text = setting.text;
  for (std::size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 1)) {
    if (text[at - 1] != '\\') {
      setting.fail(
          "double quotes do not group words here; write arguments = \"one 'two words'\", or \\\" for the "
          "character itself");
    }
  }
  return split(replaceAll(text, "\\\"", "\""), " \t\r\n");
}

// Whether both syntaxes and the attribute all spell it the same.
bool isPlain(std::string_view text) {
  char previous = 0;
  for (const char c : text) {
    if (c == '"' || c == '\'' || (classad::isSpace(c) && (c != ' ' || previous == ' '))) return false;
    previous = c;
  }
  return true;
}

void arguments(Job& job) {
  const auto setting = job.get("arguments");
  if (!setting || isPlain(setting->text))
    return job.setString(attr::arguments, setting ? std::string_view(setting->text) : "");
  job.setString(attr::arguments,
                joinWords(setting->text.starts_with('"') ? quotedWords(*setting) : bareWords(*setting)));
}

void environment(Job& job) {
  const auto setting = job.get("environment");
  if (!setting) return job.setEnvironment("");
  const bool quoted = setting->text.starts_with('"');
  Words entries;
  for (std::string& entry : quoted ? quotedWords(*setting) : split(setting->text, ";\n")) {
    if (!quoted) entry.erase(0, entry.find_first_not_of(" \t"));
    if (entry.empty()) continue;
    const std::size_t equals = entry.find('=');
    if (equals == 0 || (equals == std::string::npos && entry.find("$$(") == std::string::npos)) {
      setting->fail(shown(entry) + " is not NAME=value; write environment = \"A=1 B='two words'\"");
    }
    entries.push_back(std::move(entry));
  }
  job.setEnvironment(joinWords(entries));
}

// `patterns` are names with wildcards; one that starts with ! excludes.
bool selects(const Words& patterns, const std::string& name) {
  bool included = std::all_of(patterns.begin(), patterns.end(),
                              [](const std::string& one) { return one.starts_with('!'); });
  for (const std::string& pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    if (fnmatch(pattern.c_str() + (excludes ? 1 : 0), name.c_str(), FNM_CASEFOLD) != 0) continue;
    if (excludes) return false;
    included = true;
  }
  return included;
}

void getenv(Job& job) {
  const auto setting = job.get("getenv");
  const std::string text = setting ? lowerCase(setting->unquoted()) : "false";
  Words entries;
  if (text != "false" && text != "no" && text != "0") {
    const Words patterns = text == "true" || text == "yes" || text == "1" ? Words() : split(text, " \t,;");
    for (const std::string& entry : inheritable(job.options().environment)) {
      if (selects(patterns, entry.substr(0, entry.find('=')))) entries.push_back(entry);
    }
    if (entries.empty() && patterns.size() == 1 && closestWord(text.substr(0, 100), {"true", "false"})) {
      setting->failExpecting("true, false or names of variables");
    }
  }
  if (job.inherited && *job.inherited != entries) {
    throw PlacedError(setting ? setting->place() : job.statement,
                      "the jobs of one submit share one getenv; set it before the first queue statement");
  }
  job.inherited = std::move(entries);
}

std::string accountName(const Setting& setting) {
  const std::string_view name = setting.unquoted();
  if (std::any_of(name.begin(), name.end(), classad::isSpace)) setting.failExpecting("one word");
  return std::string(name);
}

void accounting(Job& job) {
  if (job.flag("nice_user", false)) job.set(attr::niceUser, true);
  std::string group;
  std::string user;
  // The older way to say both.
  if (const auto both = job.get("MY.AccountingGroup")) {
    const std::string name = classad::Ad().evaluate(both->expression()).string().value_or("");
    const std::size_t dot = name.rfind('.');
    group = name.substr(0, dot);
    if (dot != std::string::npos) user = name.substr(dot + 1);
  }
  if (const auto setting = job.get("accounting_group")) group = accountName(*setting);
  if (const auto setting = job.get("accounting_group_user")) user = accountName(*setting);
  if (group.empty() && user.empty()) return;
  static const std::string submitter = userName(getuid());
  if (user.empty()) user = submitter;
  if (!group.empty()) job.setString(attr::acctGroup, group);
  job.setString(attr::acctGroupUser, user);
  job.setString(attr::accountingGroup, group.empty() ? user : group + "." + user);
}

void customAttribute(Job& job, Macro& macro) {
  const std::string_view name = std::string_view(macro.name).substr(3);
  const auto setting = job.get(macro);
  job.force(name, setting ? setting->expression().text() : "undefined");
}

void checkCustomAttribute(Job& job, const Macro& macro) {
  const std::string name = lowerCase(macro.name.substr(3));
  const Place& place = macro.definition->place;
  if (!classad::isAttributeName(name)) {
    throw PlacedError(place, shown(macro.name.substr(3)) +
                                 " cannot be an attribute's name; use letters, digits and underscores");
  }
  if (attr::hasTrait(name, attr::Facts::reserved))
    throw PlacedError(place, fmt::format("Gangway sets {} itself; remove this line", macro.name.substr(3)));
  if (!attr::mayWrite(attr::Writer::submit, name)) {
    job.warnings.add(place,
                     fmt::format("Gangway sets {} itself, so this line has no effect", macro.name.substr(3)));
  }
}

}  // namespace

void addProgramRules(Job& job, std::vector<Rule>& rules) {
  // The universe comes first: it decides what $(Node) is.
  rules.insert(rules.end(), {universe, arguments, environment, getenv, accounting});
  const std::pair<std::string_view, std::string_view> labels[] = {
      {"batch_name", attr::jobBatchName},
      {"batch_id", attr::jobBatchId},
      {"batch_queue", attr::batchQueue},
      {"description", attr::jobDescription},
      {"submit_event_notes", attr::submitEventNotes},
      {"dag_node_name", attr::dagNodeName}};
  for (const auto& label : labels) {
    rules.emplace_back([label](Job& each) {
      if (const auto setting = each.get(label.first)) each.setString(label.second, setting->unquoted());
    });
  }
  job.customNames.clear();
  for (Macro& macro : job.macros.all()) {
    if (!macro.definition || !equalIgnoringCase(std::string_view(macro.name).substr(0, 3), "MY.")) continue;
    checkCustomAttribute(job, macro);
    job.customNames.insert(std::string_view(macro.name).substr(3));
    rules.emplace_back([&macro](Job& each) { customAttribute(each, macro); });
  }
}

}  // namespace gangway::submit
