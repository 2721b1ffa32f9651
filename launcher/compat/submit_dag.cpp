// condor_submit_dag.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/dag/dag_job.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway::compat {
namespace {

struct DagWishes {
  dag::Request request{.directory = callerOptions().directory};
  // For the submit description of the DAG's own job.
  std::vector<std::string> lines;
  std::vector<std::string> environment;
  std::int64_t rescueNumber = 0;
  bool submits = true;
  bool overwrites = false;
};

struct DagFlag {
  std::string_view name;
  std::size_t shortest;
  const char* setting = nullptr;
  // Null if it is the next word.
  const char* value = nullptr;
};

constexpr DagFlag settingFlags[] = {
    {"maxidle", 4, "DAGMAN_MAX_JOBS_IDLE"},
    {"maxjobs", 4, "DAGMAN_MAX_JOBS_SUBMITTED"},
    {"maxpre", 5, "DAGMAN_MAX_PRE_SCRIPTS"},
    {"maxpost", 5, "DAGMAN_MAX_POST_SCRIPTS"},
    {"maxhold", 4, "DAGMAN_MAX_HOLD_SCRIPTS"},
    {"priority", 1, "DAGMAN_DEFAULT_PRIORITY"},
    {"autorescue", 2, "DAGMAN_AUTO_RESCUE"},
    {"alwaysrunpost", 3, "DAGMAN_ALWAYS_RUN_POST", "true"},
    {"dontalwaysrunpost", 5, "DAGMAN_ALWAYS_RUN_POST", "false"},
    {"suppress_notification", 3, "DAGMAN_SUPPRESS_NOTIFICATION", "true"},
    {"dont_suppress_notification", 6, "DAGMAN_SUPPRESS_NOTIFICATION", "false"}};
// What these ask for is always so, or concerns condor_dagman alone.
constexpr DagFlag needlessFlags[] = {{"verbose", 1},    {"import_env", 3}, {"dorecovery", 5},
                                     {"no_recurse", 4}, {"do_recurse", 4}, {"allowversionmismatch", 3}};
constexpr DagFlag needlessOptions[] = {
    {"debug", 2}, {"include_env", 3}, {"submitmethod", 3}, {"lockfile", 3}};

bool takeTabled(Flags& flags, dag::Request& request) {
  for (const DagFlag& flag : settingFlags) {
    if (!flags.flag(flag.name, flag.shortest)) continue;
    request.settings[flag.setting] = flag.value != nullptr ? flag.value : flags.value();
    return true;
  }
  for (const DagFlag& flag : needlessOptions) {
    if (!flags.flag(flag.name, flag.shortest)) continue;
    flags.value();
    return true;
  }
  return std::ranges::any_of(needlessFlags,
                             [&](const DagFlag& flag) { return flags.flag(flag.name, flag.shortest); });
}

DagWishes wishesOf(Flags& flags) {
  flags.ignoreCase();
  DagWishes wishes;
  dag::Request& request = wishes.request;
  while (!flags.done()) {
    if (!flags.atFlag()) {
      request.files.push_back(flags.value());
    } else if (flags.flag("force", 1)) {
      request.force = wishes.overwrites = true;
    } else if (flags.flag("update_submit", 2)) {
      wishes.overwrites = true;
    } else if (flags.flag("no_submit", 4)) {
      wishes.submits = false;
    } else if (flags.flag("usedagdir", 2)) {
      request.useDagDirectory = true;
    } else if (flags.flag("config", 1)) {
      request.configFile = flags.value();
    } else if (flags.flag("outfile_dir", 1)) {
      request.logDirectory = dag::pathFrom(request.directory, flags.value());
    } else if (flags.flag("dorescuefrom", 5)) {
      wishes.rescueNumber = flags.count();
    } else if (flags.flag("rescuefile", 3)) {
      request.rescueFile = flags.value();
    } else if (flags.flag("load_save", 3)) {
      const std::string file = flags.value();
      request.rescueFile = file.find('/') == std::string::npos ? "save_files/" + file : file;
    } else if (flags.flag("batch-name", 1) || flags.flag("batch_name", 6)) {
      wishes.lines.push_back("batch_name = " + dag::asSubmitValue(flags.value()));
    } else if (flags.flag("notification", 3)) {
      wishes.lines.push_back("notification = " + flags.value());
    } else if (flags.flag("append", 1)) {
      wishes.lines.push_back(flags.value());
    } else if (flags.flag("insert_sub_file", 8)) {
      wishes.lines.push_back("include : " +
                             dag::asSubmitValue(dag::pathFrom(request.directory, flags.value())));
    } else if (flags.flag("insert_env", 8)) {
      for (const std::string& entry : split(flags.value(), ";")) wishes.environment.emplace_back(trim(entry));
    } else if (!takeTabled(flags, request)) {
      flags.other();
    }
  }
  if (request.files.empty()) throw UsageError("no DAG file is named; give one");
  if (wishes.rescueNumber > 0)
    request.rescueFile = fmt::format("{}.rescue{:03}", request.rescueBase(), wishes.rescueNumber);
  return wishes;
}

}  // namespace

int submitDag(Flags& flags) {
  const DagWishes wishes = wishesOf(flags);
  const dag::Request& request = wishes.request;
  const std::string& file = request.files.front();
  std::string rescueFile;
  dag::Workflow workflow = checkWorkflow(request, rescueFile);
  for (const std::string& warning : workflow.dag.warnings) printWarning(warning);
  workflow.dag.environment.insert(workflow.dag.environment.end(), wishes.environment.begin(),
                                  wishes.environment.end());
  const Client client;
  const gangway::submit::Source source = dagJobSource(request, workflow.dag, client.home(), wishes.lines);
  if (!wishes.overwrites && rescueFile.empty() && dag::hasSucceeded(request)) {
    throw Error(fmt::format(
        "{} has run to its end before, and its outputs would be replaced; add -force to run it again", file));
  }
  replaceFile(request.primary() + ".condor.sub", source.text, 0666);

  if (!rescueFile.empty()) printLine(printable("Running rescue DAG " + rescueFile));
  const std::string rule(71, '-');
  printLine("\n" + rule);
  for (const auto& [what, suffix] : {std::pair{"File for submitting this DAG to HTCondor", "condor.sub"},
                                     {"Log of DAGMan debugging messages", "dagman.out"},
                                     {"Log of HTCondor library output", "lib.out"},
                                     {"Log of HTCondor library error messages", "lib.err"},
                                     {"Log of the life of condor_dagman itself", "dagman.log"}})
    printLine(printable(fmt::format("{:<50} : {}.{}", what, file, suffix)));
  printLine();
  if (wishes.submits) {
    const Submitted submitted = dag::submitDag(client, request, source, callerOptions());
    for (const std::string& warning : submitted.warnings) printWarning(warning);
    printLine(
        fmt::format("Submitting job(s).\n1 job(s) submitted to cluster {}.", number(submitted.cluster)));
  } else {
    printLine(
        printable(fmt::format("Nothing was queued. To queue it, run: condor_submit {}.condor.sub", file)));
  }
  printLine(rule);
  return 0;
}

}  // namespace gangway::compat
