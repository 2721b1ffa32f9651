// Any submit file is refused with an Error that names it, or gives a cluster whose rows are all valid.
#include <algorithm>

#include "core/classad/characters.hpp"
#include "core/model/command.hpp"
#include "core/submit/expand.hpp"
#include "core/text/strings.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace gangway;

// A million jobs are valid, and would take all of the fuzzer's time.
bool queuesMany(const std::string& text) {
  return std::ranges::any_of(split(lowerCase(text), "\r\n"), [](const std::string& line) {
    return line.find("queue") != std::string::npos && std::ranges::count_if(line, classad::isDigit) > 3;
  });
}

void checkMessage(const std::string& message) {
  require(classad::isUtf8(message) && message.find('\x1B') == std::string::npos,
          "a message is safe to print");
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (queuesMany(text)) return -1;
  submit::Expansion expansion;
  try {
    expansion =
        submit::expand({"job.sub", text}, {.directory = "/jobs", .environment = {"A=1"}, .sealed = true});
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("job.sub"), "an error names the file");
    checkMessage(error.what());
    return 0;
  }
  for (const std::string& warning : expansion.warnings) checkMessage(warning);
  const Cluster& cluster = expansion.cluster;
  for (const Column& column : cluster.columns) {
    require(column.values.size() == cluster.rows, "a column has a value for each row");
    if (!column.values.back().empty()) classad::Expr::parse(column.values.back());
  }
  try {
    commandOf(cluster.ad(cluster.rows - 1), cluster.environment(cluster.rows - 1), {}, 0);
  } catch (const Error&) {
    // Ignored: $$() may name what the node lacks.
  }
  return 0;
}
