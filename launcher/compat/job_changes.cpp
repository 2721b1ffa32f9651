// condor_rm, condor_hold, condor_release and condor_qedit.
#include <fmt/core.h>

#include <cstdio>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway::compat {
namespace {

struct Target {
  Selection selection;
  // "in cluster 12"; for one job, nothing.
  std::optional<std::string> description;
};

// Unlike a listing, a change acts on each id, owner and constraint by itself.
std::vector<Target> targetsOf(const JobFilter& filter, bool all) {
  std::vector<Target> targets;
  for (const std::string& id : filter.ids) {
    targets.push_back({{.ids = {id}}});
    if (id.find('.') == std::string::npos) targets.back().description = " in cluster " + id;
  }
  for (const std::string& owner : filter.owners)
    targets.push_back({{.owner = owner}, " of user \"" + owner + "\""});
  if (!filter.constraints.empty()) {
    const std::string constraint = combined(filter.constraints, "&&");
    targets.push_back({{.constraint = constraint}, " matching constraint " + constraint});
  }
  if (all && !targets.empty())
    throw UsageError("-all cannot go with ids, users or a constraint; give one of them");
  if (all) targets.push_back({{.all = true}, ""});
  if (targets.empty())
    throw UsageError("no jobs are named; give ids such as 12 or 12.3, a user, -constraint or -all");
  return targets;
}

// A refusal is one more problem, so that the other targets still get their turn.
Changed attempt(const Client& client, const Change& change) {
  try {
    return changeJobs(client, change);
  } catch (const ApiError& error) {
    return {0, {error.what()}};
  }
}

int change(Flags& flags, const std::string& action, std::string_view done) {
  JobFilter filter;
  std::optional<std::string> reason;
  bool all = false;
  while (!flags.done()) {
    if (flags.flag("all", 1)) {
      all = true;
    } else if (flags.flag("reason", 1)) {
      reason = flags.value();
    } else if (!flags.flag("forcex", 1) && !flags.flag("long", 1) && !filter.take(flags)) {
      flags.other();
    }
  }
  const Client client;
  int status = 0;
  for (const auto& [selection, description] : targetsOf(filter, all)) {
    const Changed changed = attempt(client, {action, selection, reason});
    if (changed.count > 0 || (all && changed.problems.empty())) {
      printLine(printable(description ? fmt::format("All jobs{} have been {}", *description, done)
                                      : fmt::format("Job {} {}", selection.ids[0], done)));
    } else {
      status = 1;
      if (description)
        fmt::print(stderr, "{}\n",
                   printable(fmt::format("Couldn't find/{} all jobs{}", action, *description)));
    }
    for (const std::string& problem : changed.problems) printNote(problem);
  }
  return status;
}

}  // namespace

int rm(Flags& flags) {
  return change(flags, "remove", "marked for removal");
}

int hold(Flags& flags) {
  return change(flags, "hold", "held");
}

int release(Flags& flags) {
  return change(flags, "release", "released");
}

int qedit(Flags& flags) {
  JobFilter filter;
  Change edit{.action = "edit"};
  while (!flags.done()) {
    if (flags.flag("owner", 1)) {
      filter.owners.push_back(flags.value());
    } else if (flags.atFlag() || (!filter.namesJobs() && filter.constraints.empty())) {
      if (!flags.flag("jobids", 1) && !flags.flag("edits", 1) && !filter.take(flags)) flags.other();
    } else if (const std::string word = flags.value(); !word.empty() && classad::isDigit(word.front())) {
      filter.ids.push_back(word);
    } else {
      const std::size_t equals = word.find('=');
      const std::string name(trim(std::string_view(word).substr(0, equals)));
      edit.set[name] =
          equals == std::string::npos ? flags.expression() : translated(name, word.substr(equals + 1));
    }
  }
  if (edit.set.empty())
    throw UsageError("nothing to set; write, for example, condor_qedit 12.3 RequestMemory 4096");
  edit.selection = filter.selection();
  const Changed changed = changeJobs(Client(), edit);
  for (const std::string& problem : changed.problems) printNote(problem);
  if (changed.count == 0) throw Error("no job was changed; condor_q lists those in the queue");
  for (const auto& [name, value] : edit.set)
    printLine(printable(fmt::format("Set attribute \"{}\" for {} matching jobs.", name, changed.count)));
  return changed.problems.empty() ? 0 : 1;
}

}  // namespace gangway::compat
