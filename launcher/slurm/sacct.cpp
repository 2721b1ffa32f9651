// sacct: jobs in the queue and in the history.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_usage.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/jobs.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

constexpr Flag sacctFlags[] = {
    {"account", Takes::value, 'A'},
    {"accounts", Takes::value, 0, "account"},
    {"allclusters", Takes::nothing, 'L'},
    {"allocations", Takes::nothing, 'X'},
    {"allusers", Takes::nothing, 'a'},
    {"array", Takes::nothing},
    {"brief", Takes::nothing, 'b'},
    {"clusters", Takes::value, 'M'},
    {"delimiter"},
    {"duplicates", Takes::nothing, 'D'},
    {"endtime", Takes::value, 'E'},
    {"format", Takes::value, 'o'},
    {"fields", Takes::value, 0, "format"},
    {"help", Takes::nothing, 'h'},
    {"helpformat", Takes::nothing, 'e'},
    {"jobs", Takes::value, 'j'},
    {"local", Takes::nothing},
    {"name"},
    {"noconvert", Takes::nothing},
    {"nodelist", Takes::value, 'N'},
    {"noheader", Takes::nothing, 'n'},
    {"parsable", Takes::nothing, 'p'},
    {"parsable2", Takes::nothing, 'P'},
    {"partition", Takes::value, 'r'},
    {"starttime", Takes::value, 'S'},
    {"state", Takes::value, 's', "states"},
    {"user", Takes::value, 'u'},
    {"uid", Takes::value, 0, "user"},
    {"version", Takes::nothing, 'V'},
};

// A job's own line, or that of its script, which has what the whole job used.
struct Line {
  const Job& job;
  bool script = false;

  std::string suffix() const { return script ? ".batch" : ""; }
  std::string ofJob(const std::string& text) const { return script ? "" : text; }
};

struct SacctField {
  const char* name;
  // Less than 0 for one that is set to the left.
  int width;
  std::string (*text)(const Line&);
};

// "00:01.250", and from an hour on "01:00:01".
std::string cpuTimeText(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole >= 3600) return clockText(whole, true);
  return fmt::format("{:02}:{:06.3f}", whole / 60, std::fmod(seconds, 60));
}

std::string cpusOfLine(const Line& line) {
  return std::to_string(line.job.cpus());
}

std::string nodesOfLine(const Line& line) {
  return std::to_string(line.job.nodes());
}

constexpr SacctField sacctFields[] = {
    {"Account", 10, [](const Line& line) { return attr::acctGroup.of(line.job.ad); }},
    {"AllocCPUS", 10, cpusOfLine},
    {"AllocNodes", 10, nodesOfLine},
    {"AllocTRES", 10, [](const Line& line) { return line.job.started() ? line.job.resources() : ""; }},
    {"Cluster", 10, [](const Line&) { return std::string("gangway"); }},
    {"Comment", 14, [](const Line& line) { return line.ofJob(attr::jobDescription.of(line.job.ad)); }},
    {"CPUTime", 10, [](const Line& line) { return clockText(line.job.elapsed() * line.job.cpus(), true); }},
    {"CPUTimeRAW", 10, [](const Line& line) { return std::to_string(line.job.elapsed() * line.job.cpus()); }},
    {"DerivedExitCode", 15, [](const Line& line) { return line.ofJob(line.job.exitCode()); }},
    {"Elapsed", 10, [](const Line& line) { return clockText(line.job.elapsed(), true); }},
    {"ElapsedRaw", 10, [](const Line& line) { return std::to_string(line.job.elapsed()); }},
    {"End", 19,
     [](const Line& line) { return line.job.state.ended ? momentOr(line.job.ends(), "") : "Unknown"; }},
    {"ExitCode", 8, [](const Line& line) { return line.job.exitCode(); }},
    {"JobID", -12, [](const Line& line) { return line.job.id() + line.suffix(); }},
    {"JobIDRaw", -12, [](const Line& line) { return line.job.rawId() + line.suffix(); }},
    {"JobName", 10, [](const Line& line) { return line.script ? "batch" : line.job.name(); }},
    {"MaxRSS", 10,
     [](const Line& line) {
       return line.script ? fmt::format("{}K", attr::memoryUsage.of(line.job.ad) * 1024) : "";
     }},
    {"NCPUS", 10, cpusOfLine},
    {"NNodes", 8, nodesOfLine},
    {"NodeList", 15, [](const Line& line) { return orElse(line.job.nodeList(), "None assigned"); }},
    {"NTasks", 8, [](const Line& line) { return std::string(line.script ? "1" : ""); }},
    {"Partition", 10, [](const Line& line) { return line.ofJob(line.job.partition()); }},
    {"QOS", 10, [](const Line&) { return std::string(); }},
    {"Reason", 22, [](const Line& line) { return line.ofJob(line.job.reason()); }},
    {"ReqCPUS", 8, cpusOfLine},
    {"ReqMem", 10, [](const Line& line) { return line.ofJob(sizeText(line.job.memory())); }},
    {"ReqNodes", 8, nodesOfLine},
    {"ReqTRES", 10, [](const Line& line) { return line.ofJob(line.job.resources()); }},
    {"Start", 19,
     [](const Line& line) {
       return momentOr(line.job.started(), line.job.state.ended ? "None" : "Unknown");
     }},
    {"State", 10, [](const Line& line) { return std::string(line.job.state.name); }},
    {"Submit", 19, [](const Line& line) { return momentText(attr::qDate.of(line.job.ad)); }},
    {"SystemCPU", 10, [](const Line& line) { return cpuTimeText(attr::remoteSysCpu.of(line.job.ad)); }},
    {"Timelimit", 10,
     [](const Line& line) {
       return line.ofJob(line.job.limit() ? clockText(*line.job.limit(), true) : "UNLIMITED");
     }},
    {"TimelimitRaw", 10,
     [](const Line& line) {
       return line.ofJob(line.job.limit() ? std::to_string(*line.job.limit() / 60) : "UNLIMITED");
     }},
    {"TotalCPU", 10,
     [](const Line& line) {
       return cpuTimeText(attr::remoteUserCpu.of(line.job.ad) + attr::remoteSysCpu.of(line.job.ad));
     }},
    {"UID", 6, [](const Line& line) { return line.ofJob(uidOf(line.job.user())); }},
    {"User", 9, [](const Line& line) { return line.ofJob(line.job.user()); }},
    {"UserCPU", 10, [](const Line& line) { return cpuTimeText(attr::remoteUserCpu.of(line.job.ad)); }},
    {"WorkDir", 20, [](const Line& line) { return line.ofJob(attr::iwd.of(line.job.ad)); }},
};

std::vector<SacctField> sacctColumns(const Options& options) {
  std::vector<std::string> items = options.list("format");
  const char* own = std::getenv("SACCT_FORMAT");
  if (options.has("brief")) items = {"JobID", "State", "ExitCode"};
  if (items.empty())
    items = split(own != nullptr ? own : "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode", ",");
  std::vector<SacctField> columns;
  for (const std::string& item : items) {
    const std::size_t percent = item.find('%');
    const std::string name = lowerCase(trim(item.substr(0, percent)));
    // A name may be cut short, and the fields are in the order of the alphabet.
    const auto* field = std::ranges::find_if(
        sacctFields, [&](const SacctField& known) { return lowerCase(known.name).starts_with(name); });
    const auto width = percent == std::string::npos ? std::nullopt : parseInteger(item.substr(percent + 1));
    if (field == std::end(sacctFields))
      throw UsageError(fmt::format("Invalid field requested: \"{:.40}\"; --helpformat lists them", item));
    columns.push_back(*field);
    if (width && *width != 0)
      columns.back().width = static_cast<int>(std::clamp<std::int64_t>(*width, -10'000, 10'000));
  }
  return columns;
}

void printSacctLine(const std::vector<SacctField>& columns, const Options& options,
                    const std::function<std::string(const SacctField&)>& textOfField) {
  const Option* parsable = options.lastOf({"parsable", "parsable2"});
  const std::string delimiter = options.text("delimiter").value_or("|");
  std::vector<std::string> cells;
  for (const SacctField& column : columns) {
    std::string cell = printable(textOfField(column));
    const auto width = static_cast<std::size_t>(std::abs(column.width));
    if (parsable == nullptr && displayWidth(cell) > width) cell = fmt::format("{:.{}}+", cell, width - 1);
    if (parsable == nullptr)
      cell = column.width < 0 ? fmt::format("{:<{}}", cell, width) : fmt::format("{:>{}}", cell, width);
    cells.push_back(std::move(cell));
  }
  printLine(parsable == nullptr ? join(cells, " ") + " "
                                : join(cells, delimiter) + (parsable->name == "parsable" ? delimiter : ""));
}

}  // namespace

int sacct(const Words& words) {
  const Parsed parsed = parseCommand(words, sacctFlags, Order::any, "[OPTION]...");
  const Options& options = parsed.options;
  if (!parsed.arguments.empty())
    throw UsageError(fmt::format("unknown argument: {}; to name jobs, use -j", parsed.arguments.front()));
  if (options.has("helpformat")) {
    for (const SacctField& field : sacctFields) printLine(field.name);
    return 0;
  }
  const std::vector<SacctField> columns = sacctColumns(options);
  Filter filter = Filter::of(options);
  for (const Option& option : options.all()) {
    if (option.name == "jobs") std::ranges::move(parseIds({option.value}), std::back_inserter(filter.ids));
  }
  if (filter.users.empty() && filter.ids.empty() && !options.has("allusers") && ::getuid() != 0)
    filter.users = {userName(::getuid())};
  const auto moment = [now = currentTime()](const Option& option) {
    return unixSeconds(momentOf(option, now, Looking::back));
  };
  const Option* start = options.find("starttime");
  const Option* end = options.find("endtime");
  const std::int64_t since = start != nullptr     ? moment(*start)
                             : filter.ids.empty() ? moment({"starttime", "today"})
                                                  : 0;
  const std::int64_t until = end != nullptr ? moment(*end) : INT64_MAX;
  const std::vector<Job> jobs =
      listJobs(Client(), filter, {.endedSince = since, .fold = !options.has("array")});

  if (!options.has("noheader")) {
    printSacctLine(columns, options, [](const SacctField& field) { return field.name; });
    if (options.lastOf({"parsable", "parsable2"}) == nullptr) {
      printSacctLine(columns, options, [](const SacctField& field) {
        return std::string(static_cast<std::size_t>(std::abs(field.width)), '-');
      });
    }
  }
  for (const Job& job : jobs) {
    if (attr::qDate.of(job.ad) > until) continue;
    const bool hasScript = !options.has("allocations") && attr::batchJob.of(job.ad) && job.started();
    const auto isOfJob = [&](const Named& id) { return !id.step && id.covers(job.ad); };
    if (filter.ids.empty() || std::ranges::any_of(filter.ids, isOfJob))
      printSacctLine(columns, options, [&](const SacctField& field) { return field.text({job, false}); });
    if (hasScript)
      printSacctLine(columns, options, [&](const SacctField& field) { return field.text({job, true}); });
  }
  return 0;
}

}  // namespace gangway::slurm
