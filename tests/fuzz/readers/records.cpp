// An input is read as each file that other programs write: a trace, a CSV table, an event log, a file of ads,
// and the output of a probe or of a scaling study's run.
#include <algorithm>
#include <cmath>

#include "core/classad/ad_file.hpp"
#include "core/submit/table.hpp"
#include "launcher/compat/event_log.hpp"
#include "launcher/probe/measurements.hpp"
#include "launcher/scale/metric.hpp"
#include "negotiator/sim/swf.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {
namespace {

void readAsTable(const std::string& input, const std::vector<std::string>& stated) {
  const submit::Table table = submit::readTable("runs.csv", input, stated, {});
  for (const std::string& row : table.rows)
    require(std::ranges::count(row, submit::unitSeparator) + 1 == std::ssize(table.names),
            "no column shifts");
}

}  // namespace

void records(const std::string& input) {
  const std::string path = saved("records", input);
  try {
    sim::readTrace(path);
  } catch (const Error& refusal) {
    require(std::string_view(refusal.what()).starts_with(path + ":"), "an error names the trace's line");
  }
  accepts([&] { readAsTable(input, {}); });
  accepts([&] { readAsTable(input, {"mesh", "size"}); });
  accepts([&] { compat::jobsInLog(path); });
  accepts([&] { classad::readAds("ads", input); });
  accepts([&] {
    std::vector<probe::ProbedNode> nodes(2);
    probe::readOutput(input, nodes);
  });
  static const scale::Metric metric("solved in (\\S+)");
  accepts([&] { require(std::isfinite(metric.lastIn(input).value_or(0)), "a figure is finite"); });
}

}  // namespace gangway::fuzz
