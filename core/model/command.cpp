#include "core/model/command.hpp"

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/unparse.hpp"
#include "core/model/container_image.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using classad::Ad;
using classad::Value;

// What $$() may make of one string: a bound on the memory that a job's ad can claim on its node.
constexpr std::size_t maxFilledBytes = std::size_t{8} << 20;
// Each is an evaluation of its own, so these two bound the time.
constexpr std::size_t maxFillIns = 1000;
constexpr std::size_t maxFillInSteps = 1'000'000;

std::string withRank(std::string text, std::uint32_t rank) {
  if (text.find(nodePlaceholder) == std::string::npos) return text;
  return replaceAll(std::move(text), nodePlaceholder, std::to_string(rank));
}

std::string absolute(const std::string& directory, const std::string& path) {
  if (path.empty()) return "/dev/null";
  if (path.starts_with('/')) return path;
  return directory + (directory.ends_with('/') ? "" : "/") + path;
}

// `body` is "Name", "Name:default" or "[expression]".
std::string machineValue(std::string_view body, const Ad& job, const Ad& machine) {
  if (equalIgnoringCase(body, "DOLLARDOLLAR")) return "$$";
  Value value;
  if (body.starts_with('[')) {
    try {
      value = job.evaluate(classad::Expr::parse(body.substr(1, body.size() - 2), classad::Syntax::old),
                           {.target = &machine});
    } catch (const classad::SyntaxError& error) {
      throw Error("$$(" + std::string(body) + "): " + error.what());
    }
  } else {
    const std::size_t colon = body.find(':');
    const std::string_view name = trim(body.substr(0, colon));
    value = machine.get(name, {.target = &job});
    if (value.isUndefined() && colon != std::string_view::npos) return std::string(body.substr(colon + 1));
    if (value.isUndefined()) value = job.get(name, {.target = &machine});
  }
  if (classad::Budget::isExceeded())
    throw Error("$$(" + std::string(body.substr(0, 200)) + ") is too costly to evaluate; simplify it");
  if (value.isUndefined() || value.isError()) {
    throw Error("$$(" + std::string(body) + ") is " + value.text() +
                " on this node; give it a default, as in $$(Name:default), or require the attribute");
  }
  const auto* text = value.as<std::string>();
  return text != nullptr ? *text : classad::unparse(value, classad::Style::old);
}

}  // namespace

std::string fillIn(std::string_view text, const Ad& job, const Ad& machine, std::uint32_t rank) {
  std::string result;
  std::size_t count = 0;
  const classad::Budget budget(maxFillInSteps);
  for (std::size_t start = text.find("$$("); start != std::string_view::npos; start = text.find("$$(")) {
    const bool expression = text.substr(start + 3).starts_with('[');
    std::size_t end = text.find(expression ? "])" : ")", start);
    if (end == std::string_view::npos) break;
    if (expression) ++end;
    if (++count > maxFillIns)
      throw Error("a value has more than 1000 $$(); read $_CONDOR_MACHINE_AD instead");
    result += text.substr(0, start);
    result +=
        machineValue(withRank(std::string(text.substr(start + 3, end - start - 3)), rank), job, machine);
    if (result.size() > maxFilledBytes)
      throw Error("$$() makes a value longer than 8 MiB; use shorter attributes");
    text.remove_prefix(end + 1);
  }
  return withRank(std::move(result += text), rank);
}

std::string jobFile(const Ad& job, std::string_view attribute, std::uint32_t rank) {
  return withRank(
      absolute(job.get(attr::iwd).string().value_or("/"), job.get(attribute).string().value_or("")), rank);
}

Command commandOf(const Ad& job, std::string_view environment, const Ad& machine, std::uint32_t rank) {
  const auto filled = [&](std::string_view attribute) {
    return fillIn(job.get(attribute, {.target = &machine}).string().value_or(""), job, machine, rank);
  };
  const std::string executable = filled(attr::cmd);
  if (executable.empty() && imageOf(job).empty()) throw Error("the job has no Cmd; name an executable");
  const std::string iwd = filled(attr::iwd);
  Command command{.directory = iwd.empty() ? "/" : iwd};
  command.executable = absolute(command.directory, executable);
  command.arguments = splitWords(filled(attr::arguments));
  command.environment = splitWords(fillIn(environment, job, machine, rank));
  command.input = absolute(command.directory, filled(attr::in));
  command.output = absolute(command.directory, filled(attr::out));
  command.error = absolute(command.directory, filled(attr::err));
  return command;
}

}  // namespace gangway
