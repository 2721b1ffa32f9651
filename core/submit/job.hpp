// The job that is being described: where the rules read commands and write attributes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/submit/macros.hpp"
#include "core/submit/rows.hpp"

namespace gangway::submit {

// A command with its macros expanded; never empty. What reads it as a type throws PlacedError if it is not
// one.
class Setting {
 public:
  Setting(const Macro& macro, std::string expanded, Warnings* warnings)
      : text(std::move(expanded)), macro_(&macro), warnings_(warnings) {}

  bool boolean() const;
  // May be arithmetic.
  std::int64_t integer(std::int64_t lowest, std::int64_t highest) const;
  classad::Expr expression() const;
  // Without enclosing double quotes.
  std::string_view unquoted() const;

  // As the file spells it.
  const std::string& name() const { return macro_->name; }
  const Place& place() const { return macro_->definition->place; }
  [[noreturn]] void fail(std::string_view cause) const;
  // "`name` must be `what`, not "`text`"".
  [[noreturn]] void failExpecting(std::string_view what) const;

  std::string text;

 private:
  const Macro* macro_;
  // Null where the same would only be said again.
  Warnings* warnings_;
};

// These read a setting as a type too. The first two give an expression's text: for seconds, from a number, an
// expression, "2h30m" or "02:30:00"; and for a signal's name.
std::string secondsText(const Setting& setting);
std::string signalName(const Setting& setting);
std::vector<std::string> fileList(const Setting& setting);

class Job {
 public:
  Job(Macros& allMacros, Warnings& allWarnings) : macros(allMacros), warnings(allWarnings) {}

  std::optional<Setting> get(std::string_view command);
  std::optional<Setting> get(Macro& macro);
  // Throws PlacedError, at a likely typo of the command if there is one.
  Setting require(std::string_view command, std::string_view remedy);
  bool flag(std::string_view command, bool otherwise);
  // The macro of `+attribute`, if the file has one.
  Macro* custom(std::string_view attribute);

  // These leave alone what the file sets with +Attribute.
  void set(std::string_view attribute, const classad::Value& value) { setText(attribute, value.text()); }
  void setString(std::string_view attribute, std::string_view text);
  void setText(std::string_view attribute, std::string expression);
  // For +Attribute itself.
  void force(std::string_view attribute, std::string expression);
  void setEnvironment(std::string words);

  const Options& options() const { return macros.options(); }
  bool isGang() const { return universe == Universe::parallel; }

  Macros& macros;
  Warnings& warnings;
  Rows rows;
  // The queue statement and the row at hand.
  Place statement;
  std::uint32_t row = 0;
  // If set, it gathers the attributes that are written; "" stands for the environment.
  std::vector<std::string>* written = nullptr;
  // The names of the statement's +Attributes.
  std::unordered_set<std::string_view, IgnoringCase, IgnoringCase> customNames;

  // What a JobSpec has in place of the `requirements` command.
  std::optional<classad::Expr> constraint;
  bool sameArchitecture = true;
  // Whether each row is a gang of its own, and not a part of one.
  bool batch = false;

  // What must be the same for all rows.
  std::optional<Universe> universe;
  std::optional<std::vector<std::string>> inherited;
  // A gang's, so far.
  std::int64_t slots = 0;
  // Paths that need no second look.
  std::unordered_set<std::string> checked;
};

// Turns some commands into attributes. It may depend on nothing but macros, and writes each attribute once,
// so a rule that read nothing which differs from job to job need not run again.
using Rule = std::function<void(Job&)>;

// Each adds the rules for the macros that are defined now.
void addProgramRules(Job& job, std::vector<Rule>& rules);
void addResourceRules(Job& job, std::vector<Rule>& rules);
void addPolicyRules(std::vector<Rule>& rules);
void addLongRunRules(std::vector<Rule>& rules);
void addFileRules(std::vector<Rule>& rules);
// These come last, since they look at which macros the others have used.
void addDependencyRules(std::vector<Rule>& rules);

}  // namespace gangway::submit
