#include "launcher/dag/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::dag {
namespace {

// Over both passes.
constexpr std::size_t maxBytesRead = std::size_t{2} << 30;
// What opening a file counts for, so that small files that include each other end soon too.
constexpr std::size_t bytesOfOpening = 4096;
constexpr std::size_t maxDagFileBytes = std::size_t{1} << 30;
constexpr std::size_t maxNameBytes = 1000;
constexpr std::size_t maxDagLineBytes = std::size_t{64} << 20;

}  // namespace

struct Scope::Command {
  const char* keyword;
  void (Scope::*read)(Statement&);
  // Absent for both.
  std::optional<Pass> pass;
  const char* usage;
};

const std::vector<Scope::Command>& Scope::commands() {
  using enum Pass;
  static const std::vector<Command> all{
      {"JOB", &Scope::job, {}, "JOB NAME FILE [DIR DIRECTORY] [NOOP] [DONE]"},
      {"PARENT", &Scope::parent, describe, "PARENT NODE... CHILD NODE..."},
      {"VARS", &Scope::vars, describe, R"(VARS NODE [PREPEND | APPEND] NAME="VALUE"...)"},
      {"SCRIPT", &Scope::script, describe,
       "SCRIPT [DEFER STATUS SECONDS] [DEBUG FILE STDOUT|STDERR|ALL] PRE|POST|HOLD NODE PROGRAM "
       "[ARGUMENT...]"},
      {"RETRY", &Scope::retry, describe, "RETRY NODE COUNT [UNLESS-EXIT STATUS]"},
      {"NODE", &Scope::job, {}, "NODE NAME FILE [DIR DIRECTORY] [NOOP] [DONE]"},
      {"SUBDAG", &Scope::subdag, define, "SUBDAG EXTERNAL NAME FILE [DIR DIRECTORY] [NOOP] [DONE]"},
      {"FINAL", &Scope::final, {}, "FINAL NAME FILE [DIR DIRECTORY] [NOOP]"},
      {"SERVICE", &Scope::service, {}, "SERVICE NAME FILE [DIR DIRECTORY]"},
      {"PROVISIONER", &Scope::provisioner, {}, "PROVISIONER NAME FILE [DIR DIRECTORY]"},
      {"SUBMIT-DESCRIPTION", &Scope::submitDescription, {}, "SUBMIT-DESCRIPTION NAME {"},
      {"SPLICE", &Scope::splice, define, "SPLICE NAME FILE [DIR DIRECTORY]"},
      {"INCLUDE", &Scope::include, {}, "INCLUDE FILE"},
      {"WEAK", &Scope::weak, describe, "WEAK PARENT NODE... CHILD NODE..."},
      {"CONNECT", &Scope::connect, describe, "CONNECT SPLICE SPLICE"},
      {"PIN_IN", &Scope::pinIn, describe, "PIN_IN NODE NUMBER"},
      {"PIN_OUT", &Scope::pinOut, describe, "PIN_OUT NODE NUMBER"},
      {"ABORT-DAG-ON", &Scope::abortDagOn, describe, "ABORT-DAG-ON NODE STATUS [RETURN STATUS]"},
      {"PRIORITY", &Scope::priority, describe, "PRIORITY NODE NUMBER"},
      {"PRE_SKIP", &Scope::preSkip, describe, "PRE_SKIP NODE STATUS"},
      {"TOLERANCE", &Scope::tolerance, describe, "TOLERANCE NODE COUNT[%] [FAIL-FAST | WAIT]"},
      {"DONE", &Scope::done, describe, "DONE NODE"},
      {"CATEGORY", &Scope::category, describe, "CATEGORY NODE NAME"},
      {"MAXJOBS", &Scope::maxJobs, describe, "MAXJOBS CATEGORY COUNT"},
      {"SAVE_POINT_FILE", &Scope::savePointFile, describe, "SAVE_POINT_FILE NODE [FILE]"},
      {"CONFIG", &Scope::config, describe, "CONFIG FILE"},
      {"ENV", &Scope::env, describe, "ENV GET NAME..., or ENV SET NAME=VALUE;..."},
      {"SET_JOB_ATTR", &Scope::setJobAttr, describe, "SET_JOB_ATTR NAME = VALUE"},
      {"REJECT", &Scope::reject, define, "REJECT"},
      {"DOT", &Scope::dot, describe, "DOT FILE [UPDATE] [DONT-OVERWRITE] [INCLUDE FILE]"},
      {"NODE_STATUS_FILE", &Scope::nodeStatusFile, describe,
       "NODE_STATUS_FILE FILE [SECONDS] [ALWAYS-UPDATE]"},
      {"JOBSTATE_LOG", &Scope::jobStateLog, describe, "JOBSTATE_LOG FILE"}};
  return all;
}

const std::string* Reading::keep(const std::string& path) {
  const std::string*& kept = paths[path];
  if (kept == nullptr) kept = &dag.paths.emplace_back(path);
  return kept;
}

Scope::Scope(Reading& reading, std::string prefix, std::string directory, bool isSplice)
    : reading_(reading),
      dag_(reading.dag),
      prefix_(std::move(prefix)),
      directory_(std::move(directory)),
      isSplice_(isSplice) {}

void Scope::read(const std::string& file, const Statement* from) {
  scan(file, from);
  pass_ = Pass::describe;
  for (const NodeIndex index : nodes_) {
    Node& node = dag_.nodes[index];
    const auto named = descriptions_.find(node.description->name);
    if (named != descriptions_.end() && node.kind != Node::Kind::subdag) node.description = named->second;
  }
  scan(file, from);
}

void Scope::amend(const std::string& file) {
  pass_ = Pass::describe;
  isRescue_ = true;
  scan(file, nullptr);
}

void Scope::scan(const std::string& file, const Statement* from) {
  const auto refuse = [from](const std::string& cause) {
    if (from != nullptr) from->fail(cause);
    throw Error(cause);
  };
  const std::string path = std::filesystem::path(pathFrom(directory_, file)).lexically_normal();
  if (std::ranges::count(reading_.open, path) > 0)
    refuse(submit::shown(file) + " is being read already, and cannot hold itself; remove this line");
  if (reading_.open.size() > maxNesting)
    refuse(fmt::format("files are included or spliced more than {} deep; use fewer levels", maxNesting));
  auto text = reading_.texts.find(path);
  try {
    if (text == reading_.texts.end())
      text = reading_.texts.emplace(path, readFile(pathFrom(directory_, file), maxDagFileBytes)).first;
  } catch (const Error& failure) {
    refuse(failure.what());
  }
  reading_.bytes += text->second.size() + bytesOfOpening;
  if (reading_.bytes > maxBytesRead)
    refuse("with all that it includes and splices, the DAG is over 1 GiB; make parts of it sub-DAGs");

  submit::Lines lines(file, text->second, true, maxDagLineBytes);
  submit::Lines* outer = std::exchange(lines_, &lines);
  reading_.open.push_back(path);
  while (auto line = Statement::next(lines)) perform(*line);
  reading_.open.pop_back();
  lines_ = outer;
}

void Scope::perform(Statement& line) {
  for (const Command& command : commands()) {
    if (!line.take(command.keyword)) continue;
    line.expect(command.usage);
    if (command.pass.value_or(pass_) == pass_) (this->*command.read)(line);
    return;
  }
  const std::string word = line.word("a command");
  std::vector<std::string> keywords;
  for (const Command& command : commands()) keywords.emplace_back(command.keyword);
  std::string remedy = "docs/workflows.md lists the commands";
  if (isKeyword(word, "DATA")) {
    remedy = "HTCondor has dropped it too; move the data in a JOB";
  } else if (const auto meant = closestWord(upperCase(word.substr(0, 100)), keywords)) {
    remedy = "did you mean \"" + *meant + "\"?";
  } else if (line.place().text.find('=') != std::string::npos || isKeyword(word, "queue")) {
    remedy = "this looks like a submit file, so name it in a JOB line, or queue it with \"gangway submit\"";
  }
  line.fail(fmt::format("unknown command {}; {}", submit::shown(word), remedy));
}

std::optional<std::string> Scope::inlineText(Statement& line, const std::string& opening) {
  if (!opening.starts_with('{') && !opening.starts_with("@=")) return std::nullopt;
  const std::string end = opening.starts_with('{') ? "}" : "@" + opening.substr(2);
  if (end == "@") line.fail("the description needs a tag to end with; write @=TAG");
  if (opening.starts_with('{') && (opening.size() > 1 || !line.done()))
    line.fail("a description begins on the line after its {, and DIR goes after its }; move this");
  std::string text;
  while (const auto raw = lines_->raw()) {
    const std::string_view next = trim(*raw);
    if (next == end || next.starts_with(end + " ") || next.starts_with(end + "\t")) {
      line.continueWith(lines_->place(next));
      line.take(end);
      return text;
    }
    text.append(next.starts_with("//") ? "" : next).append("\n");
  }
  line.fail("this description is not closed; end it with a line that holds " + submit::shown(end));
}

void Scope::checkNewName(const Statement& line, const std::string& name) const {
  if (isKeyword(name, "PARENT") || isKeyword(name, "CHILD") || isKeyword(name, "ALL_NODES"))
    line.fail(submit::shown(name) + " is a keyword, and cannot be a name; choose another");
  if (name.find('+') != std::string::npos)
    line.fail("a name cannot hold a +, which joins a splice's name to its nodes'; choose another");
  if (name.find_first_of(" \t") != std::string::npos || name.size() > maxNameBytes)
    line.fail(fmt::format("a name is one word of at most {} bytes; choose another", maxNameBytes));
  if (dag_.byName.contains(prefix_ + name) || splices_.contains(name))
    line.fail(submit::shown(name) + " is defined already; give each node and splice a name of its own");
}

void Scope::defineNode(Statement& line, Node::Kind kind) {
  const bool defines = pass_ == Pass::define;
  const std::string name = line.word("the node's name");
  if (defines) checkNewName(line, name);
  const std::string where = fmt::format("{}:{}, node {}", line.place().file, line.place().line, name);
  const std::string file = line.path("the node's file");
  auto text = kind == Node::Kind::subdag ? std::nullopt : inlineText(line, file);
  if (!defines) return;
  if (dag_.nodes.size() == maxNodes)
    line.fail(fmt::format("a DAG has at most {} nodes; make parts of it sub-DAGs", maxNodes));

  Node node{.name = prefix_ + name, .kind = kind};
  std::string directory = directory_;
  for (bool more = true; more;) {
    if (line.take("DIR")) {
      directory = pathFrom(directory_, line.path("the directory"));
    } else if (line.take("NOOP")) {
      node.noop = true;
    } else {
      more = node.isOrdinary() && line.take("DONE");
      node.done = node.done || more;
    }
  }
  line.finish({"DIR", "NOOP", "DONE"});
  node.directory = reading_.keep(directory);
  if (text) {
    node.description = &dag_.descriptions.emplace_back(Description{where, std::move(text)});
  } else {
    const Description*& known = reading_.files[file];
    if (known == nullptr) known = &dag_.descriptions.emplace_back(Description{file});
    node.description = known;
  }

  const auto index = static_cast<NodeIndex>(dag_.nodes.size());
  if (kind == Node::Kind::final || kind == Node::Kind::provisioner) {
    std::optional<NodeIndex>& only = kind == Node::Kind::final ? dag_.final : dag_.provisioner;
    if (isSplice_) line.fail("a splice cannot have such a node; move it to the outer DAG, or use a sub-DAG");
    if (only)
      line.fail(fmt::format("a DAG has one such node, and that is {}; remove one", dag_.nodes[*only].name));
    only = index;
  }
  dag_.byName.emplace(dag_.nodes.emplace_back(std::move(node)).name, index);
  nodes_.push_back(index);
}

void Scope::subdag(Statement& line) {
  if (!line.take("EXTERNAL")) line.fail("EXTERNAL is missing; write SUBDAG EXTERNAL NAME FILE");
  defineNode(line, Node::Kind::subdag);
}

void Scope::submitDescription(Statement& line) {
  const std::string name = line.word("the description's name");
  if (pass_ == Pass::define && descriptions_.contains(name))
    line.fail(submit::shown(name) + " is defined already; give each description a name of its own");
  const std::string where = fmt::format("{}:{}, description {}", line.place().file, line.place().line, name);
  auto text = inlineText(line, line.word("the {"));
  if (!text) line.fail("the description itself follows its name; write SUBMIT-DESCRIPTION NAME {");
  line.finish();
  if (pass_ == Pass::define)
    descriptions_[name] = &dag_.descriptions.emplace_back(Description{where, std::move(text)});
}

void Scope::include(Statement& line) {
  const std::string file = line.path("the file");
  line.finish();
  scan(file, &line);
}

}  // namespace gangway::dag
