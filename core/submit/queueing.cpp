#include "core/submit/queueing.hpp"

#include <fmt/core.h>
#include "core/submit/container_rules.hpp"

#include <algorithm>
#include <utility>

#include "core/submit/cron_rules.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

// Gives the statement's variables, and $(ProcId) and its kin, their values for each job in turn.
class JobVariables {
 public:
  JobVariables(const QueueStatement& statement, Job& job) : statement_(statement), macros_(job.macros) {
    for (const std::string& name : statement.variables) {
      Macro& macro = macros_.named(name);
      hidden_.push_back(
          {&macro, std::exchange(macro.definition, std::nullopt), std::exchange(macro.pinned, false)});
      macros_.define(name, "", job.statement).definition->varies = true;
    }
    for (Macro& macro : macros_.all()) macro.missed = false;
  }
  JobVariables(const JobVariables&) = delete;
  JobVariables& operator=(const JobVariables&) = delete;

  ~JobVariables() {
    for (auto one = hidden_.rbegin(); one != hidden_.rend(); ++one) {
      one->macro->definition = std::move(one->definition);
      one->macro->pinned = one->pinned;
    }
  }

  void enterItem(const Item& item) {
    statement_.splitItem(item.text, values_);
    for (std::size_t i = 0; i < values_.size(); ++i) macros_.assign(*hidden_[i].macro, values_[i]);
    count(itemIndex_, item.index);
  }

  // Why the item at hand may not have been cut as its author meant; empty if nothing suggests that.
  std::string_view doubt(const Item& item) const {
    if (values_.size() < 2 || statement_.isTable) return {};
    const std::string& last = values_.back();
    if (last.empty())
      return "has fewer fields than there are names; commas and blanks separate fields, and nothing else "
             "does";
    const bool likeCsv = last.starts_with(',') || last.ends_with(',') ||
                         std::ranges::count(item.text, ',') + 1 == std::ssize(values_);
    if (item.text.starts_with('"') || (likeCsv && last.find(',') != std::string::npos)) {
      return "is cut at blanks as well as commas, whatever its quotes, and the last name takes the rest; to "
             "read CSV, write from TABLE";
    }
    return {};
  }

  // Where no job reads any column, the first line was not the header that the file expects.
  void checkHeadingsUsed() const {
    const auto isUsed = [](const Hidden& one) { return one.macro->used; };
    if (!statement_.hasHeader || std::ranges::any_of(hidden_, isUsed)) return;
    throw Error(
        fmt::format("the table's first line names the columns {}, and the jobs use none of them; check the "
                    "commands that should, and that no title stands above the header",
                    shown(join(statement_.variables, ", "))));
  }

  // Either alone is common, but an undefined macro beside a variable that nothing reads is a slip.
  void checkForSlip() const {
    const auto unused = std::ranges::find_if(hidden_, [](const Hidden& one) { return !one.macro->used; });
    const auto missed =
        std::ranges::find_if(macros_.all(), [](const Macro& one) { return one.missed && !one.definition; });
    if (unused == hidden_.end() || missed == macros_.all().end()) return;
    const bool unnamed = statement_.variables == std::vector<std::string>{"Item"};
    throw Error(
        fmt::format("$({0}) is not defined, and no job uses $({1}); {2}, or write $({0}:) if it may be empty",
                    missed->name, unused->macro->name,
                    unnamed ? "name the items, as in queue a, b from FILE, write from TABLE to read a header"
                            : "use one of the items' names, " + shown(join(statement_.variables, ", "))));
  }

  void enterJob(std::size_t step, std::uint32_t row) {
    count(step_, step);
    count(procId_, row);
  }

 private:
  struct Hidden {
    Macro* macro;
    std::optional<Definition> definition;
    bool pinned;
  };

  // The file may have taken the name for a macro of its own.
  static void count(Macro& macro, std::size_t value) {
    if (macro.definition->builtIn) macro.definition->text = std::to_string(value);
  }

  const QueueStatement& statement_;
  Macros& macros_;
  std::vector<Hidden> hidden_;
  std::vector<std::string> values_;
  Macro& procId_ = macros_.named("ProcId");
  Macro& step_ = macros_.named("Step");
  Macro& itemIndex_ = macros_.named("ItemIndex");
};

// Warns of the commands that are not honoured, and refuses those without which the job would be another.
void checkUnhonoured(Job& job) {
  std::vector<Macro*> found;
  for (Macro& macro : job.macros.all()) {
    if (macro.hasValue() && macro.term != nullptr && !macro.term->isHonoured()) found.push_back(&macro);
  }
  for (Macro* macro : found) {
    // A file may use such a name for a macro of its own.
    const bool isOwnMacro = macro->used && macro->term->handling == Handling::ignored;
    const auto setting = job.get(*macro);
    if (!setting || isOwnMacro) continue;
    const std::string value = lowerCase(setting->text);
    const bool off = value == "false" || value == "no" || value == "never";
    if ((off && equalIgnoringCase(macro->name, "want_job_networking")) ||
        (value == "none" && equalIgnoringCase(macro->name, "docker_network_type")))
      setting->fail("a job cannot be cut off from its node's network; remove the line if it may have that");
    if (off) continue;
    if (macro->term->handling == Handling::refused) {
      setting->fail(fmt::format("{} is not supported: {}", macro->name, macro->term->reason));
    }
    job.warnings.add(setting->place(),
                     fmt::format("{} is accepted but not honoured: {}", macro->name, macro->term->reason));
  }
}

// Runs every rule for the row at hand, repeats what is constant up to `end`, and returns the other rules.
std::vector<Rule> describeFirstJob(Job& job, std::uint32_t end) {
  std::vector<Rule> rules;
  addProgramRules(job, rules);
  rules.emplace_back(describeContainer);
  addResourceRules(job, rules);
  addPolicyRules(rules);
  addLongRunRules(rules);
  addFileRules(rules);
  addCronRules(rules);
  addDependencyRules(rules);
  std::vector<Rule> varying;
  std::vector<std::string> written;
  job.written = &written;
  for (Rule& rule : rules) {
    written.clear();
    job.macros.varied = false;
    rule(job);
    if (job.macros.varied) {
      varying.push_back(std::move(rule));
      continue;
    }
    for (const std::string& attribute : written) {
      if (attribute.empty()) {
        job.rows.repeatEnvironment(job.row, end);
      } else {
        job.rows.repeat(attribute, job.row, end);
      }
    }
  }
  job.written = nullptr;
  checkUnhonoured(job);
  return varying;
}

}  // namespace

void queueJobs(const QueueStatement& statement, Job& job) {
  const std::size_t count = statement.count * statement.items.size();
  if (count > maxClusterRows - job.row) {
    throw Error(fmt::format("this makes {} jobs, and one submit queues at most {}; split it into several",
                            count + job.row, maxClusterRows));
  }
  for (const std::string& warning : statement.warnings) job.warnings.add(job.statement, warning);
  if (count == 0) return;
  const std::uint32_t first = job.row;
  JobVariables variables(statement, job);
  std::vector<Rule> varying;
  bool doubted = false;
  for (const Item& item : statement.items) {
    variables.enterItem(item);
    if (const std::string_view doubt = doubted ? "" : variables.doubt(item); !doubt.empty()) {
      job.warnings.add(job.statement,
                       fmt::format("item {}, {}, {}", item.index + 1, shown(item.text), doubt));
      doubted = true;
    }
    for (std::size_t step = 0; step < statement.count; ++step, ++job.row) {
      variables.enterJob(step, job.row);
      if (job.row == first) {
        varying = describeFirstJob(job, first + static_cast<std::uint32_t>(count));
        variables.checkHeadingsUsed();
        variables.checkForSlip();
      } else {
        for (const Rule& rule : varying) rule(job);
      }
    }
  }
}

}  // namespace gangway::submit
