// gangway exec: a command inside a running job.
#include <unistd.h>

#include "core/model/cluster.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/entering.hpp"

namespace gangway::verbs {

int exec(CommandLine& line) {
  std::string id;
  Entry entry;
  std::optional<std::int64_t> rank;
  bool all = false;
  line.argument("JOB", id, "a running job such as 12.3, or its cluster if no other job of that runs");
  line.command(entry.command, "the program and its arguments (default: your shell)");
  line.option("--rank", "RANK", rank, "run it beside this rank (default 0)", 0, maxGangSlots);
  line.flag("--all", all, "run it once beside each rank, without input");
  line.flag("--pty", entry.terminal, "give it a terminal");
  line.flag("-l,--label", entry.label, "start each line of output with its rank");
  line.note(
      "The command runs as the job's owner, with the rank's cores, memory limit, directory and environment. "
      "Its exit status is returned, and is no part of the job's. It ends when the job does. Only the job's "
      "owner and admins may do this.");
  line.example("gangway exec 12 -- ls -l", "look into the job's directory");
  line.example("gangway exec 12 --rank 5 --pty -- top", "watch the node of rank 5");
  line.example("gangway exec 12 --all -l -- hostname", "see where each rank runs");
  line.parse();
  if (all && rank) throw UsageError("--all means every rank, and --rank one; give one of them");
  if (all && entry.terminal)
    throw UsageError("there is one terminal; give --pty with --rank, not with --all");
  if (all && entry.command.empty()) throw UsageError("--all needs a command; give one after \"--\"");
  if (entry.label && entry.terminal)
    throw UsageError("a terminal's output is not labelled; leave out --label");
  if (entry.command.empty() && !entry.label && ::isatty(STDIN_FILENO) == 1) entry.terminal = true;
  entry.rank = all ? std::nullopt : std::optional(static_cast<std::uint32_t>(rank.value_or(0)));

  const Client client;
  entry.job = soleJob(client, id);
  return enterJob(client, entry);
}

}  // namespace gangway::verbs
