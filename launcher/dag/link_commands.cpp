// The commands that order nodes: PARENT, SPLICE, and the pins that connect splices.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text/strings.hpp"
#include "launcher/dag/scope.hpp"

namespace gangway::dag {
namespace {

constexpr std::size_t maxLinkEnds = 100'000'000;

void sortWithoutTwins(std::vector<NodeIndex>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  nodes.shrink_to_fit();
}

}  // namespace

NodeIndex Scope::nodeNamed(const Statement& line, const std::string& name) const {
  constexpr std::size_t mostCompared = 20'000;
  if (const auto found = dag_.byName.find(prefix_ + name); found != dag_.byName.end()) return found->second;
  if (splices_.contains(name)) {
    line.fail(submit::shown(name) +
              " is a splice, and this command takes a node; put it in the splice's file, or use a sub-DAG");
  }
  if (name.starts_with('#')) line.fail("a comment must have a line of its own; move it");
  std::vector<std::string> names;
  for (const NodeIndex node : nodes_) {
    if (names.size() < mostCompared) names.push_back(dag_.nodes[node].name.substr(prefix_.size(), 100));
  }
  const auto same =
      std::ranges::find_if(names, [&](const auto& one) { return equalIgnoringCase(one, name); });
  const auto meant = same != names.end() ? std::optional(*same) : closestWord(name.substr(0, 100), names);
  line.fail(fmt::format("unknown node {}; {}", submit::shown(name),
                        isRescue_
                            ? "the DAG has changed since this was written, so remove the line, or begin "
                              "anew with --force"
                        : meant ? "did you mean \"" + *meant + "\"?"
                                : "define it with JOB, or correct the name"));
}

void Scope::splice(Statement& line) {
  const std::string name = line.word("the splice's name");
  checkNewName(line, name);
  const std::string file = line.path("the splice's file");
  const std::string directory =
      line.take("DIR") ? pathFrom(directory_, line.path("the directory")) : directory_;
  line.finish({"DIR"});
  const auto first = static_cast<NodeIndex>(dag_.nodes.size());
  Scope inner(reading_, prefix_ + name + "+", directory, true);
  inner.read(file, &line);
  Splice& made = splices_[name] = {.pinsIn = std::move(inner.pinsIn_), .pinsOut = std::move(inner.pinsOut_)};
  for (NodeIndex index = first; index < dag_.nodes.size(); ++index) {
    const Node& node = dag_.nodes[index];
    if (node.isOrdinary() && node.in.empty()) made.initial.push_back(index);
    if (node.isOrdinary() && node.out.empty()) made.terminal.push_back(index);
  }
}

void Scope::weak(Statement& line) {
  if (!line.take("PARENT")) line.fail("PARENT is missing; write WEAK PARENT NODE... CHILD NODE...");
  linkLine(line, true);
}

void Scope::linkLine(Statement& line, bool isWeak) {
  const auto add = [&](std::vector<NodeIndex>& nodes, const std::string& name, bool asParent) {
    if (const auto inner = splices_.find(name); inner != splices_.end()) {
      const std::vector<NodeIndex>& ends = asParent ? inner->second.terminal : inner->second.initial;
      if (ends.empty()) line.fail("this splice has no node to order others by; give it one, if only a NOOP");
      if (nodes.size() + ends.size() > maxNodes) sortWithoutTwins(nodes);
      nodes.insert(nodes.end(), ends.begin(), ends.end());
      return;
    }
    if (asParent && !dag_.byName.contains(prefix_ + name) &&
        closestWord(upperCase(name.substr(0, 100)), {"CHILD"}))
      line.fail(fmt::format("unknown node {}; did you mean \"CHILD\"?", submit::shown(name)));
    nodes.push_back(nodeNamed(line, name));
    if (!dag_.nodes[nodes.back()].isOrdinary())
      line.fail(
          "a FINAL, SERVICE or PROVISIONER node has no parents and no children; remove it from the line");
  };
  std::vector<NodeIndex> parents;
  std::vector<NodeIndex> children;
  while (!line.take("CHILD")) add(parents, line.word("CHILD"), true);
  if (parents.empty()) line.fail("no parent is named; write PARENT NODE... CHILD NODE...");
  do add(children, line.word("a child"), false);
  while (!line.done());
  addLink(line, std::move(parents), std::move(children), isWeak);
}

void Scope::addLink(const Statement& line, std::vector<NodeIndex> parents, std::vector<NodeIndex> children,
                    bool isWeak) {
  sortWithoutTwins(parents);
  sortWithoutTwins(children);
  reading_.linkEnds += parents.size() + children.size();
  if (reading_.linkEnds > maxLinkEnds) {
    line.fail(fmt::format("the PARENT lines name over {} nodes in all; put a whole layer on one line",
                          maxLinkEnds));
  }
  const auto index = static_cast<LinkIndex>(dag_.links.size());
  for (const NodeIndex node : parents) dag_.nodes[node].out.push_back(index);
  for (const NodeIndex node : children) dag_.nodes[node].in.push_back(index);
  dag_.links.push_back(
      {std::move(parents), std::move(children), isWeak, reading_.keep(line.place().file), line.place().line});
}

void Scope::pin(Statement& line, Pins& pins) {
  const NodeIndex node = nodeNamed(line, line.word("the node's name"));
  if (!dag_.nodes[node].isOrdinary())
    line.fail("a SERVICE node has no parents and no children; remove the line");
  pins[line.integer("the pin's number", 1)].push_back(node);
  line.finish();
}

void Scope::connect(Statement& line) {
  const auto next = [&]() -> const Splice& {
    const std::string name = line.word("a splice's name");
    const auto found = splices_.find(name);
    if (found == splices_.end())
      line.fail("unknown splice " + submit::shown(name) + "; define it with SPLICE");
    return found->second;
  };
  const Splice& from = next();
  const Splice& to = next();
  line.finish();
  const auto isGapless = [](const Pins& pins) {
    return !pins.empty() && pins.rbegin()->first == std::ssize(pins);
  };
  if (!isGapless(from.pinsOut) || !isGapless(to.pinsIn) || from.pinsOut.size() != to.pinsIn.size()) {
    line.fail(
        "the first splice's PIN_OUT numbers and the second's PIN_IN numbers must be the same, from 1 and "
        "without a gap; correct them");
  }
  std::vector<NodeIndex> pinned;
  for (const auto& [number, nodes] : to.pinsIn) {
    pinned.insert(pinned.end(), nodes.begin(), nodes.end());
    addLink(line, from.pinsOut.at(number), nodes, false);
  }
  sortWithoutTwins(pinned);
  for (const NodeIndex node : to.initial) {
    if (!std::ranges::binary_search(pinned, node))
      line.fail(fmt::format("the node {} has no parent and no PIN_IN; give it one", dag_.nodes[node].name));
  }
}

}  // namespace gangway::dag
