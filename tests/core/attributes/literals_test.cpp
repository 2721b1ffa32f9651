// The product's code names an attribute by its constant, and never by a string.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/attributes/table.hpp"
#include "core/classad/ad.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::attr {
namespace {

// Where such a string is something else: a heading, a macro, a key of another format. Each entry is the
// start of a path, and the words.
constexpr std::pair<std::string_view, std::string_view> otherMeanings[] = {
    {"agents/isolation/stopped_trees.cpp", "State"},
    {"core/submit/macros.cpp", "ClusterId ProcId"},
    {"core/submit/queueing.cpp", "ProcId"},
    {"core/survey/findings.cpp", "Reserved"},
    {"core/survey/hardware.cpp", "GPUs"},
    {"core/topology/gpus.cpp", "Name"},
    {"launcher/commands/userprio.cpp", "Name AccountingGroup"},
    // Headings, and what only the ads that HTCondor has written to a file have.
    {"launcher/compat/event_log.cpp", "LastJobStatus"},
    {"launcher/compat/job_tables.cpp", "Args ServerTime TotalSubmitProcs"},
    {"launcher/compat/status.cpp",
     "Name OpSys Arch State Activity Machine Cpus TotalSlotCpus EnteredCurrentActivity MyCurrentTime"},
    {"launcher/compat/userprio.cpp", "Name"},
    {"launcher/jobs/swf_export.cpp", "User"},
    {"launcher/topology/outline.cpp", "Memory Reserved State Switch"},
    {"negotiator/queue/lost_hardware.cpp", "GPUs"},
    // A value of a node's Status.
    {"launcher/commands/status.cpp", "Draining"},
    {"negotiator/queue/node_status.cpp", "Draining"},
    // The fields of Slurm's formats, and the start of a named resource's request.
    {"launcher/sbatch/resources.cpp", "Request"},
    {"launcher/slurm/sacct.cpp", "ExitCode Start State User"},
    {"launcher/slurm/sinfo.cpp", "Disk Draining Memory"},
    {"launcher/slurm/squeue.cpp", "Name State"},
    // The ad of a GPU, and the totals of named resources.
    {"negotiator/policy/node_ad.cpp", "Id Vendor DeviceName GlobalMemoryMb Capability Total Machine"},
    {"negotiator/server/metrics_route.cpp", "Total"},
    {"negotiator/server/scheduling_routes.cpp", "Name AccountingGroup"},
};

bool hasOtherMeaning(const std::string& path, const std::string& word) {
  return std::ranges::any_of(otherMeanings, [&](const auto& entry) {
    return path.starts_with(entry.first) && std::ranges::count(split(entry.second, " "), word) > 0;
  });
}

std::set<std::string> builtInNames() {
  std::set<std::string> names;
  for (const auto table : {jobTable(), nodeTable()}) {
    for (const Facts& facts : table) names.emplace(facts.name);
  }
  return names;
}

// Variables of the environment, which are set in the same way, are in capitals or have an underscore.
bool isCapitalized(const std::string& word) {
  return word[0] != lowerCase(word)[0] && word != upperCase(word) && word.find('_') == std::string::npos;
}

// A built-in name in quotes; or any capitalized word that is looked up or set, which may be a typo of one.
std::vector<std::string> spelledNamesIn(std::string_view line) {
  static const std::set<std::string> names = builtInNames();
  std::vector<std::string> found;
  if (trim(line).starts_with("//")) return found;
  for (std::size_t at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 1)) {
    const std::size_t end = line.find('"', at + 1);
    if (end == std::string_view::npos) break;
    const std::string word(line.substr(at + 1, end - at - 1));
    if (!classad::isAttributeName(word) || !isCapitalized(word)) continue;
    const std::string_view before = line.substr(0, at);
    const bool asKey = before.ends_with("get(") || before.ends_with("set(") || before.ends_with("find(") ||
                       before.ends_with("Of(job, ") || before.ends_with("Of(node, ");
    if (asKey || names.contains(word)) found.push_back(word);
  }
  return found;
}

TEST(AttributeLiterals, AreRecognized) {
  EXPECT_THAT(spelledNamesIn(R"(f(ad.get("Onwer"), "JobPrio", "Total", set("PATH")))"),
              testing::ElementsAre("Onwer", "JobPrio"));
}

TEST(AttributeLiterals, StandOnlyBesideTheTable) {
  std::size_t files = 0;
  for (const char* folder : {"agents", "core", "launcher", "mpi", "negotiator"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      const std::string path = entry.path();
      if ((!path.ends_with(".cpp") && !path.ends_with(".hpp")) || path.starts_with("core/attributes/"))
        continue;
      ++files;
      for (const std::string& line : split(readFile(path), "\n")) {
        for (const std::string& word : spelledNamesIn(line)) {
          EXPECT_TRUE(hasOtherMeaning(path, word))
              << path << " spells out " << word << "; use its constant from core/attributes";
        }
      }
    }
  }
  EXPECT_GT(files, 100U);
}

void expectConstantsIn(const std::string& header) {
  std::span<const Facts> table = jobTable();
  for (const std::string& line : split(readFile(header), "\n")) {
    if (line.starts_with("namespace"))
      table = line.find("node_attr") != std::string::npos ? nodeTable() : jobTable();
    const std::vector<std::string> pieces = split(line, "\"");
    if (!line.starts_with("inline constexpr") || pieces.size() != 3) continue;
    EXPECT_TRUE(std::ranges::any_of(table, [&](const Facts& facts) { return facts.name.is(pieces[1]); }))
        << pieces[1] << " needs a row in the table";
  }
}

TEST(AttributeLiterals, EachConstantHasARow) {
  for (const auto& entry : std::filesystem::directory_iterator("core/attributes"))
    expectConstantsIn(entry.path());
}

}  // namespace
}  // namespace gangway::attr
