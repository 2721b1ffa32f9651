#include "launcher/dag/rescue.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway::dag {
namespace {

constexpr int highestRescueNumber = 999;

std::string rescuePath(const Request& request, int number) {
  return fmt::format("{}.rescue{:03}", request.rescueBase(), number);
}

bool isThere(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

// In order.
std::vector<int> rescueNumbers(const Request& request) {
  const std::filesystem::path base = request.rescueBase();
  const std::string stem = base.filename().string() + ".rescue";
  std::vector<int> numbers;
  for (const std::string& name : namesIn(base.parent_path())) {
    const int number = rescueNumberOf(name);
    if (number > 0 && name.size() == stem.size() + 3 && name.starts_with(stem)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void setAside(const std::string& path) {
  if (std::rename(path.c_str(), (path + ".old").c_str()) != 0) throw systemError("cannot rename " + path);
}

std::string doneLines(const Workflow& workflow, const Flow& flow, bool withRetries) {
  const Dag& dag = workflow.dag;
  const auto isWeak = [&](LinkIndex link) { return dag.links[link].weak; };
  std::string text;
  for (NodeIndex index = 0; index < dag.nodes.size(); ++index) {
    const Node& node = dag.nodes[index];
    const Flow::State& state = flow.state(index);
    if (!node.isOrdinary()) continue;
    // One whose children asked only that it run has done that, unless it was cut short.
    const bool hasServed = state.stage == Flow::Stage::failed && !flow.isStopped() && !node.out.empty() &&
                           std::ranges::all_of(node.out, isWeak);
    if (state.stage == Flow::Stage::done || hasServed) {
      text += fmt::format("DONE {}\n", node.name);
    } else if (withRetries && state.retry > 0) {
      text += fmt::format("RETRY {} {}\n", node.name, std::max(node.retries - state.retry, 0));
    }
  }
  return text;
}

// The journal is emptied once this has taken its place, so it must be on the disk.
void saveDurably(const std::string& path, const std::string& text) {
  const std::string draft = path + ".draft";
  const Descriptor file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!writeAll(file.get(), text) || ::fsync(file.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0)
    throw systemError("cannot write " + path);
}

}  // namespace

int rescueNumberOf(const std::string& path) {
  constexpr std::size_t digits = 3;
  if (path.size() < digits || !std::string_view(path).substr(0, path.size() - digits).ends_with(".rescue"))
    return 0;
  return static_cast<int>(
      std::max<std::int64_t>(parseInteger(path.substr(path.size() - digits)).value_or(0), 0));
}

std::string rescueFileToUse(const Request& request, const Settings& settings) {
  if (!request.rescueFile.empty()) return pathFrom(request.directory, request.rescueFile);
  if (request.force || !settings.autoRescue) return {};
  const std::vector<int> numbers = rescueNumbers(request);
  return numbers.empty() ? "" : rescuePath(request, numbers.back());
}

void setRescueFilesAside(const Request& request, int after) {
  for (const int number : rescueNumbers(request)) {
    if (number > after) setAside(rescuePath(request, number));
  }
}

std::string writeRescueFile(const Request& request, const Workflow& workflow, const Flow& flow) {
  constexpr std::size_t mostNamed = 1000;
  const std::vector<int> numbers = rescueNumbers(request);
  const int last = numbers.empty() ? 0 : numbers.back();
  const int most = std::clamp(workflow.settings.maxRescues, 1, highestRescueNumber);
  std::string path = rescuePath(request, last < most ? last + 1 : last);
  std::string failed;
  for (std::size_t at = 0; at < std::min(flow.failures().size(), mostNamed); ++at)
    failed += workflow.dag.nodes[flow.failures()[at]].name + ",";
  saveDurably(path, fmt::format("# What {} had done at {}. It goes on from here when it is run again.\n#\n"
                                "# Total number of Nodes: {}\n# Nodes premarked DONE: {}\n"
                                "# Nodes that failed: {}\n#   {}<ENDLIST>\n\n{}",
                                request.files.front(), formatTime(currentTime()), flow.total(),
                                flow.count(Flow::Stage::done), flow.count(Flow::Stage::failed), failed,
                                doneLines(workflow, flow, !workflow.settings.resetRetries)));
  return path;
}

void writeSavePoint(const std::string& path, const Workflow& workflow, const Flow& flow) {
  makeDirectories(std::filesystem::path(path).parent_path(), 0777);
  if (isThere(path)) setAside(path);
  saveDurably(path, fmt::format("# What the DAG had done at {}.\n\n{}", formatTime(currentTime()),
                                doneLines(workflow, flow, false)));
}

}  // namespace gangway::dag
