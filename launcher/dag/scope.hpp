// One DAG file with what it includes, while it is read: the outermost, or a splice. It is read twice, first
// for its nodes and splices and then for all else, so a line may name a node that is defined further down.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "launcher/dag/dag.hpp"
#include "launcher/dag/statement.hpp"

namespace gangway::dag {

// What all scopes of one DAG share.
struct Reading {
  Dag& dag;
  // Each file is read from the disk once, by its absolute path.
  std::map<std::string, std::string> texts;
  // The files that are being read, the outermost first.
  std::vector<std::string> open;
  // Over all of them, however often each is named.
  std::size_t bytes = 0;
  std::map<std::string, const std::string*> paths;
  std::map<std::string, const Description*> files;
  std::map<std::string, std::uint32_t> categories;
  // In all links together.
  std::size_t linkEnds = 0;

  const std::string* keep(const std::string& path);
};

class Scope {
 public:
  // `prefix` goes before the names of its nodes and categories. Relative paths start from `directory`.
  Scope(Reading& reading, std::string prefix, std::string directory, bool isSplice);

  // `from` is the line that names the file, if one does. Throws Error.
  void read(const std::string& file, const Statement* from = nullptr);
  // For a rescue file, which only says more of the nodes that there are.
  void amend(const std::string& file);

 private:
  enum class Pass : std::uint8_t { define, describe };
  using Pins = std::map<int, std::vector<NodeIndex>>;
  struct Splice {
    std::vector<NodeIndex> initial;
    std::vector<NodeIndex> terminal;
    Pins pinsIn;
    Pins pinsOut;
  };
  struct Command;
  static const std::vector<Command>& commands();

  // In scope.cpp: files, nodes and links.
  void scan(const std::string& file, const Statement* from);
  void perform(Statement& line);
  std::optional<std::string> inlineText(Statement& line, const std::string& opening);
  void defineNode(Statement& line, Node::Kind kind);
  void job(Statement& line) { defineNode(line, Node::Kind::job); }
  void final(Statement& line) { defineNode(line, Node::Kind::final); }
  void service(Statement& line) { defineNode(line, Node::Kind::service); }
  void provisioner(Statement& line) { defineNode(line, Node::Kind::provisioner); }
  void subdag(Statement& line);
  void submitDescription(Statement& line);
  void include(Statement& line);
  void checkNewName(const Statement& line, const std::string& name) const;

  // In link_commands.cpp.
  void splice(Statement& line);
  void parent(Statement& line) { linkLine(line, false); }
  void weak(Statement& line);
  void linkLine(Statement& line, bool isWeak);
  void addLink(const Statement& line, std::vector<NodeIndex> parents, std::vector<NodeIndex> children,
               bool isWeak);
  void pinIn(Statement& line) { pin(line, pinsIn_); }
  void pinOut(Statement& line) { pin(line, pinsOut_); }
  void pin(Statement& line, Pins& pins);
  void connect(Statement& line);
  NodeIndex nodeNamed(const Statement& line, const std::string& name) const;

  // In node_commands.cpp. targets() reads a node's name, or ALL_NODES.
  std::vector<Node*> targets(Statement& line, bool allowsFinal = true);
  std::uint32_t categoryNamed(const std::string& name);
  void script(Statement& line);
  void vars(Statement& line);
  void retry(Statement& line);
  void abortDagOn(Statement& line);
  void priority(Statement& line);
  void preSkip(Statement& line);
  void tolerance(Statement& line);
  void done(Statement& line);
  void category(Statement& line);
  void maxJobs(Statement& line);
  void savePointFile(Statement& line);

  // In dag_commands.cpp.
  bool takesEffect(const Statement& line);
  void config(Statement& line);
  void env(Statement& line);
  void setJobAttr(Statement& line);
  void reject(Statement& line);
  void dot(Statement& line);
  void nodeStatusFile(Statement& line);
  void jobStateLog(Statement& line);

  Reading& reading_;
  Dag& dag_;
  std::string prefix_;
  std::string directory_;
  bool isSplice_;
  bool isRescue_ = false;
  Pass pass_ = Pass::define;
  // Of the file that is being read.
  submit::Lines* lines_ = nullptr;
  // Without those of its splices.
  std::vector<NodeIndex> nodes_;
  std::map<std::string, Splice> splices_;
  std::map<std::string, const Description*> descriptions_;
  Pins pinsIn_;
  Pins pinsOut_;
};

}  // namespace gangway::dag
