// gangway-compat, which the condor_* commands are links to.
#include <fmt/core.h>

#include <algorithm>

#include "launcher/compat/tools.hpp"
#include "launcher/frame/program.hpp"

namespace gangway::compat {
namespace {

struct Tool {
  std::string_view name;
  int (*run)(Flags&);
  std::string_view usage;
};

constexpr std::string_view changeUsage =
    "[CLUSTER | CLUSTER.PROC | USER]... [-constraint EXPR]... [-all] [-held] [-reason TEXT]";

// FORMAT in a usage stands for this.
constexpr std::string_view formats =
    "\n  FORMAT is -af[:jlhVrnt,g] EXPR... | {-format FMT EXPR}... | {-long | -json | -jsonl} [-attributes "
    "A,B]";

constexpr Tool tools[] = {
    {"condor_submit", submit,
     "[FILE | -] [NAME=VALUE]... [-append LINE]... [-batch-name NAME] [-terse] [-verbose]\n"
     "  [-dry-run FILE] [-disable] [-maxjobs N] [-interactive] [-queue ARGUMENTS...]"},
    {"condor_submit_dag", submitDag,
     "FILE... [-force] [-no_submit] [-maxjobs N] [-maxidle N] [-maxpre N] [-maxpost N]\n"
     "  [-usedagdir] [-config FILE] [-batch-name NAME] [-append LINE]... [-priority N] [-AlwaysRunPost]\n"
     "  [-AutoRescue 0|1 | -DoRescueFrom N | -load_save FILE] [-insert_env NAME=VALUE;...]"},
    {"condor_q", q,
     "[CLUSTER | CLUSTER.PROC | USER]... [-constraint EXPR] [-allusers] [-limit N]\n"
     "  [-jobads FILE | -userlog LOG] [-batch | -nobatch [-cputime] | -hold | -run | -idle | -totals | "
     "-better-analyze | FORMAT]"},
    {"condor_history", history,
     "[CLUSTER | CLUSTER.PROC | USER]... [-constraint EXPR] [-limit N] [-forwards]\n"
     "  [-since JOB | -since EXPR] [-completedsince TIME] [-file FILE | -userlog LOG] [FORMAT]"},
    {"condor_status", status,
     "[NODE]... [-constraint EXPR] [-avail | -run] [-limit N] [-ads FILE] [-total | -compact | FORMAT]"},
    {"condor_userprio", userprio, "[FORMAT] | -setfactor USER FACTOR | -resetusage USER"},
    {"condor_rm", rm, changeUsage},
    {"condor_hold", hold, changeUsage},
    {"condor_release", release, changeUsage},
    {"condor_qedit", qedit,
     "[CLUSTER | CLUSTER.PROC]... [-jobids LIST] [[-owner] USER] [-constraint EXPR]...\n"
     "  {NAME VALUE | NAME=VALUE | -edits FILE}..."},
    {"condor_wait", wait,
     "[-wait SECONDS] [-num N] [-status] [-echo] [-allevents] LOG [CLUSTER | CLUSTER.PROC]"},
    {"condor_ssh_to_job", sshToJob,
     "[-auto-retry] [-remove-on-interrupt] {CLUSTER | CLUSTER.PROC | CLUSTER.PROC.NODE} [COMMAND]"},
    {"condor_version", version, "[-arch] [-opsys]"},
};

int run(std::string_view path, std::vector<std::string> words) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto* tool = std::ranges::find(tools, name, &Tool::name);
  if (tool == std::end(tools))
    throw UsageError("run this through one of the condor_* links in the compat folder");
  const bool hasFormats = tool->usage.find("FORMAT") != std::string_view::npos;
  Flags flags(fmt::format("{} {}{}", name, tool->usage, hasFormats ? formats : ""), std::move(words));
  return tool->run(flags);
}

}  // namespace
}  // namespace gangway::compat

int main(int argc, char** argv) {
  if (argc < 1) return 1;
  const int status =
      gangway::runProgram([&] { return gangway::compat::run(argv[0], {argv + 1, argv + argc}); });
  // HTCondor's tools have one status for every failure, but for the one that passes on a command's.
  return std::string_view(argv[0]).ends_with("condor_ssh_to_job") ? status : std::min(status, 1);
}
