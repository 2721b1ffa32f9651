// `after` and its kin: the jobs that this submit waits for.
#include <fmt/core.h>

#include <string_view>
#include <utility>
#include <vector>

#include "core/attributes/job_dag.hpp"
#include "core/model/dependency.hpp"
#include "core/submit/job.hpp"

namespace gangway::submit {
namespace {

constexpr std::pair<std::string_view, Dependency::Kind> dependencyCommands[] = {
    {"after", Dependency::Kind::success},
    {"after_any", Dependency::Kind::any},
    {"after_failure", Dependency::Kind::failure},
    {"after_each", Dependency::Kind::each},
    {"after_start", Dependency::Kind::start}};

void dependencies(Job& job) {
  std::vector<Dependency> all = job.options().after;
  for (const auto& [command, kind] : dependencyCommands) {
    // Asking for the command counts as a use, so this is looked at first.
    const bool referredTo = job.row == 0 && job.macros.named(command).used;
    Macro* macro = job.macros.command(command);
    if (macro == nullptr) continue;
    if (referredTo) macro->isVariable = true;
    if (macro->isVariable) {
      job.warnings.add(
          macro->definition->place,
          fmt::format("the file uses $({0}), so {0} is taken for a macro of its own, and names no "
                      "job to wait for; give the macro another name",
                      macro->name));
      continue;
    }
    const auto setting = job.get(*macro);
    if (!setting) {
      throw PlacedError(macro->definition->place,
                        "this expands to nothing, so the jobs would not wait; define the macro, or remove "
                        "the line");
    }
    if (job.macros.varied) {
      setting->fail(
          "the jobs of one submit wait for the same jobs; for each to wait for its counterpart, write "
          "after_each = CLUSTER");
    }
    try {
      addDependencies(all, kind, setting->unquoted());
    } catch (const Error& error) {
      setting->fail(error.what());
    }
  }
  if (!all.empty()) job.setString(attr::dependencies, dependenciesText(all));
}

}  // namespace

void addDependencyRules(std::vector<Rule>& rules) {
  rules.emplace_back(dependencies);
}

}  // namespace gangway::submit
