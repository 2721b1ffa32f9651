// gangway admin: looking after a pool. Each verb is in the file admin_VERB.cpp.
#include <vector>

#include "launcher/commands/verbs.hpp"
#include "launcher/frame/program.hpp"

namespace gangway::verbs {

int admin(CommandLine& line) {
  const std::vector<Verb> adminVerbs{};
  return dispatch(line.name(), "Looking after a pool. These are for its admin.", adminVerbs, line.words());
}

}  // namespace gangway::verbs
