// gangway-store: does the work of `gangway admin backup` and `restore`.
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <exception>
#include <string>
#include <vector>

#include "negotiator/backup/backup.hpp"

namespace {

constexpr const char* usage = R"(usage: gangway-store backup|check|restore HOME FILE

Both paths are absolute. `gangway admin backup` and `gangway admin restore` run it for you.
)";

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "backup" && words[0] != "check" && words[0] != "restore") ||
      !words[1].starts_with('/') || !words[2].starts_with('/')) {
    fmt::print("{}", usage);
    return words == std::vector<std::string>{"--help"} ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  // Whatever it makes is given the mode that it needs.
  ::umask(022);
  try {
    const gangway::Home home{words[1]};
    if (words[0] == "backup") {
      fmt::print("{}\n", gangway::backUp(home, words[2]));
      return 0;
    }
    gangway::checkBackup(words[2]);
    if (words[0] == "restore") fmt::print("{}\n", gangway::restoreBackup(home, words[2]));
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway: {}\n", failure.what());
    return 1;
  }
}
