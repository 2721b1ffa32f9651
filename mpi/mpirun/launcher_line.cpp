#include "mpi/mpirun/launcher_line.hpp"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

bool isAmong(std::string_view option, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, option) > 0;
}

// Options are Open MPI's and Hydra's, without their dashes.
bool countsRanks(std::string_view option) {
  return isAmong(option, {"n", "np", "c"});
}

bool namesPlaces(std::string_view option) {
  return isAmong(option,
                 {"H",        "host",          "hosts",        "hostfile", "machinefile", "default-hostfile",
                  "f",        "rankfile",      "rf",           "N",        "npernode",    "npersocket",
                  "ppn",      "perhost",       "ppr",          "app",      "configfile",  "cpu-set",
                  "cpu-list", "cpus-per-proc", "cpus-per-rank"});
}

std::size_t valuesOf(std::string_view option) {
  if (isAmong(option, {"mca", "gmca", "omca", "pmixmca", "prtemca", "env", "genv"})) return 2;
  return countsRanks(option) || namesPlaces(option) ||
                 isAmong(option, {"x",
                                  "wd",
                                  "wdir",
                                  "path",
                                  "prefix",
                                  "map-by",
                                  "rank-by",
                                  "bind-to",
                                  "membind",
                                  "envlist",
                                  "genvlist",
                                  "iface",
                                  "launcher",
                                  "bootstrap",
                                  "stdin",
                                  "timeout",
                                  "output",
                                  "output-filename",
                                  "outfile-pattern",
                                  "errfile-pattern",
                                  "display",
                                  "prepend-pattern",
                                  "tune",
                                  "am",
                                  "tmpdir",
                                  "usize",
                                  "report-uri",
                                  "report-pid",
                                  "ompi-server",
                                  "preload-files",
                                  "runtime-options",
                                  "rmk",
                                  "gtool"})
             ? 1
             : 0;
}

bool mapsByNode(const std::string& policy) {
  const std::string words = lowerCase(policy);
  return words.starts_with("ppr") || words.starts_with("node") || words.starts_with("seq") ||
         words.starts_with("rankfile") || words.find("pe=") != std::string::npos;
}

// The words of one program, which end before the next ":". Returns its count of ranks.
std::optional<std::int64_t> readProgram(std::span<const std::string> words, LauncherLine& line) {
  std::optional<std::int64_t> ranks;
  std::size_t at = 0;
  for (; at < words.size() && words[at].starts_with('-'); ++at) {
    const std::string word = words[at].substr(std::min(words[at].find_first_not_of('-'), words[at].size()));
    const std::size_t equals = word.find('=');
    const std::string option = word.substr(0, equals);
    const std::string next = at + 1 < words.size() ? words[at + 1] : "";
    const std::string value = equals == std::string::npos ? next : word.substr(equals + 1);
    if (countsRanks(option)) ranks = parseInteger(value);
    line.placesItself = line.placesItself || namesPlaces(option) ||
                        isAmong(option, {"pernode", "bynode", "nolocal", "rr"}) ||
                        (option == "map-by" && mapsByNode(value));
    // Hydra also takes -genv NAME=VALUE.
    const bool joined = option.ends_with("env") && next.find('=') != std::string::npos;
    if (equals == std::string::npos)
      at += joined ? std::min<std::size_t>(valuesOf(option), 1) : valuesOf(option);
  }
  if (at < words.size() && line.program.empty()) line.program = words[at];
  return ranks;
}

}  // namespace

LauncherLine LauncherLine::parse(const std::vector<std::string>& words) {
  constexpr std::int64_t mostRanks = 65'536;
  LauncherLine line{.ranks = 0};
  for (auto first = words.begin();;) {
    const auto end = std::find(first, words.end(), ":");
    const std::int64_t ranks = std::min(readProgram({first, end}, line).value_or(0), mostRanks);
    line.ranks =
        line.ranks && ranks > 0 ? std::optional(std::min(*line.ranks + ranks, mostRanks)) : std::nullopt;
    if (end == words.end()) return line;
    first = end + 1;
  }
}

}  // namespace gangway::mpi
