// An input is five files, separated by form feeds: run.dag, a file "part" for it to splice or include, a file
// "config", a rescue file and a journal.
#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "launcher/dag/journal.hpp"
#include "launcher/dag/request.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {
namespace {

void checkLinks(const dag::Dag& graph) {
  std::set<std::pair<dag::NodeIndex, dag::NodeIndex>> edges;
  for (const dag::Link& link : graph.links) {
    for (const auto* ends : {&link.parents, &link.children})
      require(std::ranges::adjacent_find(*ends, std::greater_equal()) == ends->end(), "a link's ends ascend");
    for (const dag::NodeIndex parent : link.parents) {
      for (const dag::NodeIndex child : link.children) {
        require(graph.nodes.at(parent).isOrdinary() && graph.nodes.at(child).isOrdinary(),
                "only ordinary nodes are linked");
        require(parent != child, "no node waits for itself");
        edges.emplace(parent, child);
      }
    }
  }
  require(dag::countEdges(graph) == edges.size(), "each edge is counted once");
}

}  // namespace

void dagFiles(const std::string& input) {
  // A DAG may name any file, and only those of the input are to be read.
  if (input.find('/') != std::string::npos || input.find("..") != std::string::npos) return;
  std::istringstream files(input);
  for (const char* name : {"run.dag", "part", "config", "rescue", "journal"}) {
    std::string text;
    std::getline(files, text, '\f');
    saved(name, text);
  }

  std::optional<dag::Workflow> workflow;
  if (!accepts([&] {
        workflow.emplace(dag::readWorkflow({.directory = scratchDirectory(), .files = {"run.dag"}}));
      }))
    return;
  dag::Dag& graph = workflow->dag;
  const std::size_t nodes = graph.nodes.size();
  require(graph.byName.size() == nodes, "each node has a name of its own");
  checkLinks(graph);

  if (!accepts([&] { dag::applyRescueFile(graph, scratchDirectory() + "/rescue"); })) return;
  require(graph.nodes.size() == nodes, "a rescue file adds no node");
  accepts([&] {
    dag::Journal(scratchDirectory() + "/journal").replay(graph, [&](const dag::Result& result) {
      require(result.step.node < nodes, "a result is of one of the DAG's nodes");
    });
  });
}

}  // namespace gangway::fuzz
