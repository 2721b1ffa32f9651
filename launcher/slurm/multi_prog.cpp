#include "launcher/slurm/multi_prog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/directives.hpp"

namespace gangway::slurm {
namespace {

constexpr std::size_t maxMultiProgBytes = 16 << 20;
using Commands = std::vector<std::vector<std::string>>;

// "0-3,7", or "*" for each that has no command yet.
std::vector<std::size_t> tasksNamed(const std::string& list, const Commands& commands,
                                    const std::string& place) {
  std::vector<std::size_t> tasks;
  for (std::size_t task = 0; list == "*" && task < commands.size(); ++task) {
    if (commands[task].empty()) tasks.push_back(task);
  }
  for (const std::string& range : split(list == "*" ? "" : list, ",")) {
    const std::size_t dash = range.find('-');
    const auto first = parseInteger(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parseInteger(range.substr(dash + 1));
    if (!first || !last || *last < *first || *last >= std::ssize(commands)) {
      throw Error(fmt::format("{}\"{:.40}\" is not among the tasks 0-{}; mend it, or change --ntasks", place,
                              range, commands.size() - 1));
    }
    for (auto task = *first; task <= *last; ++task) tasks.push_back(static_cast<std::size_t>(task));
  }
  return tasks;
}

}  // namespace

std::vector<steps::Program> readMultiProg(const std::string& path, std::int64_t tasks,
                                          const std::vector<std::string>& arguments) {
  const std::string saved = readFile(path, maxMultiProgBytes);
  std::string_view text = withoutByteOrderMark(saved);
  Commands commands(static_cast<std::size_t>(tasks));
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string place = fmt::format("{}:{}: ", path, number);
    const std::vector<std::string> words = wordsOfLine(trim(line), place);
    if (words.empty()) continue;
    if (words.size() == 1) throw Error(place + "the tasks have no program; write it like: 0-3 ./ocean");
    std::size_t offset = 0;
    for (const std::size_t task : tasksNamed(words.front(), commands, place)) {
      std::vector<std::string>& command = commands[task];
      if (!command.empty())
        throw Error(fmt::format("{}task {} has a program already; name it once", place, task));
      for (auto word = words.begin() + 1; word != words.end(); ++word)
        command.push_back(
            replaceAll(replaceAll(*word, "%t", std::to_string(task)), "%o", std::to_string(offset)));
      command.insert(command.end(), arguments.begin(), arguments.end());
      ++offset;
    }
  }

  std::vector<steps::Program> programs;
  for (std::size_t task = 0; task < commands.size(); ++task) {
    if (commands[task].empty())
      throw Error(fmt::format("{}: task {} has no program; add a line for it", path, task));
    if (programs.empty() || programs.back().command != commands[task])
      programs.push_back({commands[task], 0});
    ++programs.back().ranks;
  }
  return programs;
}

}  // namespace gangway::slurm
