// The commands that say more of a node. The last to set a thing holds, be it for the node or for ALL_NODES.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/submit/macros.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/scope.hpp"

namespace gangway::dag {
namespace {

constexpr std::size_t maxVariables = 2000;

}  // namespace

std::vector<Node*> Scope::targets(Statement& line, bool allowsFinal) {
  std::vector<Node*> nodes;
  if (line.take("ALL_NODES")) {
    for (const NodeIndex index : nodes_) {
      Node& node = dag_.nodes[index];
      if (node.kind != Node::Kind::final && node.kind != Node::Kind::service) nodes.push_back(&node);
    }
    return nodes;
  }
  nodes.push_back(&dag_.nodes[nodeNamed(line, line.word("the node's name"))]);
  if (!allowsFinal && nodes.front()->kind == Node::Kind::final)
    line.fail("this command does not apply to the FINAL node; remove the line");
  return nodes;
}

std::uint32_t Scope::categoryNamed(const std::string& name) {
  const std::string whole = name.starts_with('+') ? name : prefix_ + name;
  const auto [found, isNew] = reading_.categories.try_emplace(whole, dag_.categories.size());
  if (isNew) dag_.categories.push_back({whole});
  return found->second;
}

void Scope::script(Statement& line) {
  auto made = std::make_shared<Script>();
  for (bool more = true; more;) {
    if (line.take("DEFER")) {
      made->deferStatus = line.integer("the status to defer on");
      made->deferSeconds = line.integer("the seconds to defer by", 0);
    } else if (line.take("DEBUG")) {
      made->debugFile = line.path("the file to write to");
      const bool all = line.take("ALL");
      made->debugsOutput = all || line.take("STDOUT");
      made->debugsError = all || (!made->debugsOutput && line.take("STDERR"));
      if (!made->debugsOutput && !made->debugsError) line.fail("STDOUT, STDERR or ALL must follow; add one");
    } else {
      more = false;
    }
  }
  const std::string word = line.word("PRE, POST or HOLD");
  constexpr std::array kinds{"PRE", "POST", "HOLD"};
  const auto kind = std::ranges::find_if(kinds, [&](const char* one) { return isKeyword(word, one); });
  if (kind == kinds.end()) line.fail(submit::shown(word) + " is no kind of script; write PRE, POST or HOLD");
  const std::vector<Node*> nodes = targets(line);
  made->words = split(line.rest("the script's program"), " \t");
  for (Node* node : nodes) node->scripts.at(static_cast<std::size_t>(kind - kinds.begin())) = made;
}

void Scope::vars(Statement& line) {
  const std::vector<Node*> nodes = targets(line);
  std::optional<bool> append;
  if (line.take("APPEND")) append = true;
  if (!append && line.take("PREPEND")) append = false;
  do {
    auto [name, value] = line.assignment();
    if (name.starts_with('+')) name = "MY." + name.substr(1);
    if (!submit::isMacroName(name) || name.ends_with('.'))
      line.fail(submit::shown(name) + " cannot name a variable; use letters, digits and underscores");
    if (lowerCase(name).starts_with("queue"))
      line.fail("a variable's name cannot begin with \"queue\"; choose another");
    const auto made = std::make_shared<const Variable>(Variable{name, std::move(value), append});
    for (Node* node : nodes) {
      std::erase_if(node->variables,
                    [&](const auto& one) { return equalIgnoringCase(one->name, made->name); });
      if (node->variables.size() == maxVariables)
        line.fail(fmt::format("a node has at most {} variables; set fewer", maxVariables));
      node->variables.push_back(made);
    }
  } while (!line.done());
}

void Scope::retry(Statement& line) {
  const std::vector<Node*> nodes = targets(line, false);
  const int count = line.integer("the number of retries", 0);
  const auto unless =
      line.take("UNLESS-EXIT") ? std::optional(line.integer("the exit status")) : std::nullopt;
  line.finish({"UNLESS-EXIT"});
  for (Node* node : nodes) {
    node->retries = count;
    if (unless || !isRescue_) node->unlessExit = unless;
  }
}

void Scope::abortDagOn(Statement& line) {
  const std::vector<Node*> nodes = targets(line, false);
  const int status = line.integer("the exit status");
  const auto own =
      line.take("RETURN") ? std::optional(line.integer("the DAG's status", 0, 255)) : std::nullopt;
  line.finish({"RETURN"});
  for (Node* node : nodes) {
    node->abortOn = status;
    node->abortReturn = own;
  }
}

void Scope::priority(Statement& line) {
  const std::vector<Node*> nodes = targets(line, false);
  const int value = line.integer("the priority");
  line.finish();
  for (Node* node : nodes) node->priority = value;
}

void Scope::preSkip(Statement& line) {
  const std::vector<Node*> nodes = targets(line);
  const int status = line.integer("the exit status", 1, 255);
  line.finish();
  for (Node* node : nodes) node->preSkip = status;
}

void Scope::tolerance(Statement& line) {
  const std::vector<Node*> nodes = targets(line);
  std::string amount = line.word("the number of failures");
  Tolerance made{.percent = amount.ends_with('%') || line.take("%")};
  if (amount.ends_with('%')) amount.pop_back();
  const auto failures = parseInteger(amount);
  if (failures < 0 || failures > (made.percent ? 100 : INT_MAX))
    line.fail("the tolerance must be a whole number from 0, or a percentage; correct it");
  made.failures = static_cast<int>(*failures);
  if (line.take("FAIL-FAST")) made.failFast = true;
  if (!made.failFast && line.take("WAIT")) made.failFast = false;
  line.finish({"FAIL-FAST", "WAIT"});
  for (Node* node : nodes) node->tolerance = made;
}

void Scope::done(Statement& line) {
  Node& node = dag_.nodes[nodeNamed(line, line.word("the node's name"))];
  line.finish();
  // The other kinds run whenever the DAG does.
  node.done = node.isOrdinary();
}

void Scope::category(Statement& line) {
  const std::vector<Node*> nodes = targets(line, false);
  const std::uint32_t index = categoryNamed(line.word("the category's name"));
  line.finish();
  for (Node* node : nodes) node->category = index;
}

void Scope::maxJobs(Statement& line) {
  // A splice is read before the lines of the file that names it, so the outer limit holds.
  const std::uint32_t index = categoryNamed(line.word("the category's name"));
  dag_.categories[index].maxJobs = line.integer("the number of jobs", 0);
  line.finish();
}

void Scope::savePointFile(Statement& line) {
  const std::string name = line.word("the node's name");
  const NodeIndex node = nodeNamed(line, name);
  const std::string own = std::filesystem::path(line.place().file).filename();
  const std::string file =
      line.done() ? fmt::format("{}{}-{}.save", prefix_, name, own) : line.path("the file");
  line.finish();
  dag_.savePoints[node] =
      pathFrom(directory_, file.find('/') == std::string::npos ? "save_files/" + file : file);
}

}  // namespace gangway::dag
