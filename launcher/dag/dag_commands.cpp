// The commands that concern the DAG as a whole.
#include <fmt/core.h>

#include "core/classad/ad.hpp"
#include "core/text/strings.hpp"
#include "launcher/dag/scope.hpp"

namespace gangway::dag {

bool Scope::takesEffect(const Statement& line) {
  constexpr std::size_t mostWarnings = 20;
  if (isSplice_ && dag_.warnings.size() < mostWarnings) {
    dag_.warnings.push_back(fmt::format("{}:{}: this has no effect in a splice; move it to the outer DAG",
                                        line.place().file, line.place().line));
  }
  return !isSplice_;
}

void Scope::config(Statement& line) {
  const std::string file = pathFrom(directory_, line.path("the file"));
  line.finish();
  if (!takesEffect(line)) return;
  if (!dag_.configFile.empty() && dag_.configFile != file)
    line.fail(fmt::format("a DAG has one configuration, and that is {}; merge the two", dag_.configFile));
  dag_.configFile = file;
}

void Scope::env(Statement& line) {
  // The DAG has all of its submitter's environment.
  if (line.take("GET")) return static_cast<void>(line.rest("a variable's name"));
  if (!line.take("SET")) line.fail("GET or SET must follow; add one");
  const std::string text = line.rest("NAME=VALUE");
  if (!takesEffect(line)) return;
  // As in HTCondor, a list that begins with a sign is separated by that.
  const char separator = text.front() == '|' ? '|' : ';';
  for (const std::string& entry : split(text, {&separator, 1})) {
    const std::string_view one = trim(entry);
    if (one.empty()) continue;
    if (one.starts_with('=') || one.find('=') == std::string_view::npos)
      line.fail(submit::shown(one) + " is not NAME=VALUE; separate entries with ;");
    dag_.environment.emplace_back(one);
  }
}

void Scope::setJobAttr(Statement& line) {
  const std::string text = line.rest("NAME = VALUE");
  const std::size_t equals = text.find('=');
  const std::string name(trim(std::string_view(text).substr(0, equals)));
  if (equals == std::string::npos || !classad::isAttributeName(name))
    line.fail("this is not NAME = VALUE; name the attribute with letters, digits and underscores");
  std::string value(trim(std::string_view(text).substr(equals + 1)));
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\''))
    value = classad::Value(value.substr(1, value.size() - 2)).text();
  try {
    if (value.find("$(") == std::string::npos) classad::Expr::parse(value, classad::Syntax::old);
  } catch (const classad::SyntaxError& error) {
    line.fail(
        fmt::format("the value is not a valid expression: {}; put text in double quotes", error.what()));
  }
  if (takesEffect(line)) dag_.jobAttributes.push_back(fmt::format("{} = {}", name, value));
}

void Scope::reject(Statement& line) {
  line.fail(fmt::format("this {} is marked as one that must not run; remove the line if it is ready",
                        isSplice_ ? "splice" : "DAG"));
}

void Scope::dot(Statement& line) {
  DotFile file{.path = pathFrom(directory_, line.path("the file"))};
  for (bool more = true; more;) {
    if (const bool update = line.take("UPDATE"); update || line.take("DONT-UPDATE")) {
      file.update = update;
    } else if (const bool overwrite = line.take("OVERWRITE"); overwrite || line.take("DONT-OVERWRITE")) {
      file.overwrite = overwrite;
    } else if (line.take("INCLUDE")) {
      file.header = pathFrom(directory_, line.path("the file to include"));
    } else {
      more = false;
    }
  }
  line.finish({"UPDATE", "DONT-UPDATE", "OVERWRITE", "DONT-OVERWRITE", "INCLUDE"});
  if (takesEffect(line)) dag_.dot = file;
}

void Scope::nodeStatusFile(Statement& line) {
  StatusFile file{.path = pathFrom(directory_, line.path("the file"))};
  while (!line.done()) {
    if (line.take("ALWAYS-UPDATE")) {
      file.always = true;
    } else {
      file.seconds = line.integer("the seconds between updates", 0);
    }
  }
  if (takesEffect(line) && !dag_.statusFile) dag_.statusFile = file;
}

void Scope::jobStateLog(Statement& line) {
  const std::string file = pathFrom(directory_, line.path("the file"));
  line.finish();
  if (takesEffect(line) && dag_.jobStateLog.empty()) dag_.jobStateLog = file;
}

}  // namespace gangway::dag
