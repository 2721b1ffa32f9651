// gangway simulate: replays a workload trace through the scheduling policy. The work is gangway-simulate's.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/os/files.hpp"
#include "core/process/starter.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

constexpr std::size_t usersShown = 10;

json runSimulator(const json& request) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
  const Descriptor reader(ends[0]);
  Starter starter;
  const pid_t child = starter.start(
      {.executable = siblingProgram("gangway-simulate"), .arguments = {jsonText(request)}, .directory = "."},
      {.input = STDIN_FILENO, .output = Descriptor(ends[1]).get(), .error = STDERR_FILENO});
  std::string output;
  std::array<char, 65536> buffer{};
  for (ssize_t size = 0; (size = read(reader.get(), buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), static_cast<std::size_t>(size));
  }
  waitpid(child, nullptr, 0);
  if (const auto fault = starter.faultOf(child)) throw Error(fault->reason);
  json answer = json::parse(output, nullptr, false);
  if (!answer.is_object())
    throw Error("the simulator ended without a result; did the machine run out of memory?");
  if (answer.contains("error")) throw Error(answer["error"].get<std::string>());
  return answer;
}

Table figuresTable(const char* heading) {
  return Table({heading,
                {"JOBS", Align::right},
                {"MEAN WAIT", Align::right},
                {"MAX WAIT", Align::right},
                {"BOUNDED SLOWDOWN", Align::right},
                {"UTILIZATION", Align::right}});
}

void addFigures(Table& table, const std::string& name, const json& figures) {
  const auto wait = [&figures](const char* field) {
    return formatDuration(std::chrono::seconds(std::llround(figures.at(field).get<double>())));
  };
  table.add({name, figures.at("jobs").dump(), wait("mean_wait"), wait("max_wait"),
             fmt::format("{:.1f}", figures.at("mean_bounded_slowdown").get<double>()),
             fmt::format("{:.1f}%", 100 * figures.at("utilization").get<double>())});
}

Table predictionsTable(const json& rows) {
  Table table({"PREDICTED RANGE",
               {"JOBS", Align::right},
               {"MEDIAN ERROR", Align::right},
               {"WITHIN 2X", Align::right},
               {"BELOW RANGE", Align::right},
               {"ABOVE RANGE", Align::right}});
  for (const json& row : rows) {
    const auto percent = [&row](const char* field) {
      return fmt::format("{:.0f}%", 100 * row.at(field).get<double>());
    };
    table.add({row.at("range").get<std::string>(), row.at("jobs").dump(),
               fmt::format("{:.2f}x", row.at("median_error_factor").get<double>()),
               percent("within_factor_2"), percent("below_range"), percent("above_range")});
  }
  return table;
}

void printReplay(const json& summary) {
  printLine(fmt::format("Replayed {} on {} of {}.", counted(summary.at("jobs"), "job"),
                        counted(summary.at("nodes"), "node"), counted(summary.at("cpus"), "CPU")));
  for (const auto& [reason, count] : summary.at("dropped_by_reason").items()) {
    printLine(fmt::format("Dropped {}: {}.", counted(count, "job"), reason));
  }
  if (summary.at("evictions") > 0) printLine(counted(summary.at("evictions"), "eviction") + ".");

  Table widths = figuresTable("WIDTH");
  addFigures(widths, "all", summary);
  for (const json& row : summary.at("by_width")) addFigures(widths, row.at("width"), row);
  Table users = figuresTable("USER");
  const json& byUser = summary.at("by_user");
  for (std::size_t at = 0; at < std::min(byUser.size(), usersShown); ++at)
    addFigures(users, byUser[at].at("user"), byUser[at]);
  print("\n" + widths.text());
  if (const json& rows = summary.at("predictions"); !rows.empty())
    print("\n" + predictionsTable(rows).text());
  print("\n" + users.text());
  if (byUser.size() > usersShown) {
    printLine(
        fmt::format("\nThese are the {} heaviest of {} users; --json has all.", usersShown, byUser.size()));
  }
}

}  // namespace

int simulate(CommandLine& line) {
  std::string trace;
  std::optional<std::string> policy;
  std::optional<std::string> config;
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;
  std::optional<std::int64_t> limits;
  bool hideLimits = false;
  bool keepUnlimited = false;
  bool schedule = false;
  bool asJson = false;
  line.argument("TRACE", trace,
                "a file in the Standard Workload Format, plain or gzipped; - for standard input");
  line.option("--nodes", "COUNT", nodes, "simulate this many nodes (default: as the trace's header says)");
  line.option("--cpus", "COUNT", cpus, "with this many CPUs each (default: 1, or as the header says)");
  line.option("--memory", memory, "and this much memory each (default: unlimited)");
  line.option("--policy", "NAME", policy,
              "default, easy (EASY backfilling) or fcfs (first come, first served)");
  line.option("--config", "FILE", config, "a pool configuration to try");
  line.flag("--hide-limits", hideLimits, "do not tell the policy the jobs' requested times");
  line.option("--limits", "PERCENT", limits, "tell it those of only this part of the jobs (default: 100)");
  line.flag("--keep-unlimited", keepUnlimited, "also replay jobs that have no requested time");
  line.json(asJson);
  line.flag("--schedule", schedule, "with --json: also each job's wait");
  line.note(
      "A job of P processors is P slots of one CPU. It runs for its recorded time, cut to its requested "
      "time. Jobs that are too wide, or have no run time, are dropped and counted. No pool is needed.");
  line.example("gangway simulate trace.swf.gz --policy easy", "the textbook policy, to compare with");
  line.example("gangway history --swf | gangway simulate - --config new.toml",
               "try settings on this pool's own past");
  line.parse();
  if (schedule && !asJson) throw UsageError("--schedule goes with --json");
  if (limits && hideLimits) throw UsageError("give either --hide-limits or --limits");
  if (limits > 100) throw UsageError("--limits is a percentage, from 1 to 100");

  json request{{"trace", trace},
               {"limits", limits.value_or(hideLimits ? 0 : 100)},
               {"keep_unlimited", keepUnlimited},
               {"schedule", schedule}};
  if (policy) request["policy"] = *policy;
  if (config) request["config"] = *config;
  if (nodes) request["nodes"] = *nodes;
  if (cpus) request["cpus"] = *cpus;
  if (memory) request["memory"] = memory->count;
  const json summary = runSimulator(request);
  if (asJson) {
    printJson(summary);
  } else {
    printReplay(summary);
  }
  return 0;
}

}  // namespace gangway::verbs
