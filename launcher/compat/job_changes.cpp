// condor_rm, condor_hold, condor_release and condor_qedit.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/slot_names.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::compat {
namespace {

std::string hasStatus(JobStatus status) {
  return fmt::format("JobStatus == {}", static_cast<int>(status));
}

struct Target {
  Selection selection;
  // "in cluster 12"; for one job, nothing.
  std::optional<std::string> description;
};

// Each id and owner is acted on by itself, and the constraints narrow every one of them.
std::vector<Target> targetsOf(const JobFilter& filter, bool all, bool onlyHeld) {
  if (all && (filter.namesJobs() || !filter.constraints.empty()))
    throw UsageError("-all cannot go with ids, users or a constraint; give one of them");
  if (!all && !onlyHeld && !filter.namesJobs() && filter.constraints.empty())
    throw UsageError("no jobs are named; give ids such as 12 or 12.3, a user, -constraint or -all");
  std::vector<Target> targets;
  for (const std::string& id : filter.ids) {
    targets.push_back({{.ids = {id}}});
    if (id.find('.') == std::string::npos) targets.back().description = " in cluster " + id;
  }
  for (const std::string& owner : filter.owners)
    targets.push_back({{.owner = owner}, " of user \"" + owner + "\""});
  // Every job that the caller may change, which for an admin is every job.
  if (targets.empty()) targets.push_back({{.constraint = "true"}, ""});

  std::vector<std::string> constraints = filter.constraints;
  if (onlyHeld) constraints.push_back(hasStatus(JobStatus::held));
  if (constraints.empty()) return targets;
  for (auto& [selection, description] : targets) {
    selection.constraint = overSlotNames(combined(constraints, "&&"));
    if (description) *description += " matching constraint " + combined(constraints, "&&");
  }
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

// That the dismissed jobs are not in the queue is no problem.
Changed withDismissed(Changed changed, std::int64_t dismissed) {
  if (changed.count == 0 && dismissed > 0) changed.problems.clear();
  changed.count += dismissed;
  return changed;
}

// A job that leave_in_queue keeps has ended already, so removing it only takes it off the listings.
Changed removeJobs(const Client& client, const Change& removal) {
  const std::int64_t dismissed = dismissKeptJobs(client, removal.selection);
  return withDismissed(attempt(client, removal), dismissed);
}

// -forcex overrides the leave_in_queue of removed jobs. Those that are still being stopped leave the queue
// only once it is sure that they no longer run.
Changed forceOut(const Client& client, Selection selection) {
  const std::string asked = selection.constraint.value_or("true");
  selection.constraint = combined({asked, hasStatus(JobStatus::removed)}, "&&");
  const std::int64_t stopping =
      attempt(client, {.action = "edit", .selection = selection, .set = {{attr::leaveJobInQueue, "false"}}})
          .count;
  if (stopping > 0) {
    dismissKeptJobs(client, selection);
    return {stopping, {"removed jobs leave the queue once their nodes have stopped them"}};
  }
  std::int64_t gone = dismissKeptJobs(client, selection);
  // In HTCondor, a kept job is still there for -forcex after a plain condor_rm, and Parsl runs both.
  if (gone == 0 && !selection.ids.empty()) {
    selection.constraint = combined({asked, attr::leaveJobInQueue}, "&&");
    forEachJob(client, {selection, true, {attr::procId}, 1}, [&](const classad::Ad&) { ++gone; });
    selection.kept = Kept::only;
    forEachJob(client, {selection, false, {attr::procId}, 1}, [&](const classad::Ad&) { gone = 0; });
  }
  if (gone > 0) return {gone, {}};
  return {0, {"-forcex affects only jobs that are being removed already"}};
}

int change(Flags& flags, const std::string& action, std::string_view done) {
  JobFilter filter;
  std::optional<std::string> reason;
  bool all = false;
  bool onlyHeld = false;
  bool force = false;
  while (!flags.done()) {
    if (flags.flag("all", 1)) {
      all = true;
    } else if (flags.flag("reason", 1)) {
      reason = flags.value();
    } else if (flags.flag("held", 3) || flags.flag("hold", 3)) {
      onlyHeld = true;
    } else if (flags.flag("forcex", 1)) {
      if (action != "remove") throw UsageError("-forcex is only valid with condor_rm");
      force = true;
    } else if (!flags.flag("long", 1) && !filter.take(flags)) {
      flags.other();
    }
  }
  const Client client;
  int status = 0;
  for (const auto& [selection, description] : targetsOf(filter, all, onlyHeld)) {
    const Changed changed =
        force ? forceOut(client, selection)
              : (action == "remove" ? removeJobs : attempt)(client, {action, selection, reason});
    if (force) {
      if (changed.count == 0) status = 1;
    } else if (changed.count > 0 || (all && changed.problems.empty())) {
      printLine(printable(description ? fmt::format("All jobs{} have been {}", *description, done)
                                      : fmt::format("Job {} {}", selection.ids[0], done)));
    } else {
      status = 1;
      const std::string which = description ? "all jobs" + *description : "job " + selection.ids[0];
      if (description || changed.problems.empty())
        fmt::print(stderr, "{}\n", printable(fmt::format("Couldn't find/{} {}", action, which)));
    }
    for (const std::string& problem : changed.problems) printNote(problem);
  }
  return status;
}

void takeEditsFile(const std::string& path, Change& edit) {
  const auto ads = adsInFile(path);
  if (ads.empty()) throw Error(path + " holds no edit; write lines such as RequestMemory = 4096");
  for (const auto& [name, expr] : ads.front().attributes()) edit.set[name] = expr.text();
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
    } else if (flags.flag("jobids", 1)) {
      const auto ids = split(flags.value(), ", \t\n");
      if (ids.empty()) throw UsageError("-jobids is empty; give ids such as 12,13.1");
      filter.ids.insert(filter.ids.end(), ids.begin(), ids.end());
    } else if (flags.flag("edits", 2)) {
      takeEditsFile(flags.value(), edit);
    } else if (flags.atFlag() || (!filter.namesJobs() && filter.constraints.empty())) {
      if (!filter.take(flags)) flags.other();
    } else if (const std::string word = flags.value(); !word.empty() && classad::isDigit(word.front())) {
      if (!edit.set.empty())
        throw UsageError(word +
                         " is not an attribute's name; give the ids first, and quote a value with blanks");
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
  if (filter.owners.size() > 1) throw UsageError("more than one owner is named; give one");
  // Unlike in condor_rm, a job must be among the ids, and be the owner's, and meet the constraints.
  edit.selection.ids = filter.ids;
  if (!filter.owners.empty()) edit.selection.owner = filter.owners.front();
  if (!filter.constraints.empty())
    edit.selection.constraint = overSlotNames(combined(filter.constraints, "&&"));
  checkSelection(edit.selection);
  const Client client;
  const auto letsGo = [](const auto& entry) {
    return attr::leaveJobInQueue.is(entry.first) && entry.second == "false";
  };
  const std::int64_t dismissed =
      std::ranges::any_of(edit.set, letsGo) ? dismissKeptJobs(client, edit.selection) : 0;
  const Changed changed = withDismissed(changeJobs(client, edit), dismissed);
  for (const std::string& problem : changed.problems) printNote(problem);
  if (changed.count == 0) throw Error("no job was changed; condor_q lists those in the queue");
  for (const auto& [name, value] : edit.set)
    printLine(printable(fmt::format("Set attribute \"{}\" for {} matching jobs.", name, changed.count)));
  return changed.problems.empty() ? 0 : 1;
}

}  // namespace gangway::compat
