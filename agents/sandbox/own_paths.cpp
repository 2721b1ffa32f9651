#include "agents/sandbox/own_paths.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/model/ad_text.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

// Each costs a mount, or at least some system calls.
constexpr std::size_t mostKeptPaths = 1000;

bool isInTemporaryDirectory(const std::string& path) {
  return path.starts_with("/tmp/") || path.starts_with("/dev/shm/");
}

std::string poolHomeOf(const Site& site) {
  return std::filesystem::path(site.directory).parent_path().parent_path();
}

}  // namespace

std::vector<std::string> poolPathsOf(const Site& site, const Sandbox& sandbox) {
  std::vector<std::string> paths{sandbox.directory, poolHomeOf(site), site.programs, site.compat};
  if (sandbox.order->gang) paths.push_back(sessionDirectory(site, sandbox.order->attempt));
  return paths;
}

std::vector<std::string> inputsInPlace(const Sandbox& sandbox, const SlotSetup& setup) {
  std::string list = attr::transferInput.of(*setup.job);
  if (!sandbox.order->inPlace || list.empty()) return {};
  list = fillIn(list, *setup.job, adFromText(sandbox.order->machine), setup.slot.rank);
  std::vector<std::string> paths;
  for (const std::string& item : split(list, ",\n")) {
    std::string_view name = trim(item);
    if (name.starts_with("file://")) name.remove_prefix(name.find("//") + 2);
    if (!name.empty())
      paths.push_back((std::filesystem::path(setup.command.directory) / name).lexically_normal());
  }
  return paths;
}

PrivateTmp privateTmpOf(const Site& site, const Sandbox& sandbox, std::span<const ProcessPlan> processes) {
  using Kind = KeptPath::Kind;
  PrivateTmp plan{sandbox.privateDirectory()};
  std::set<std::pair<std::string, Kind>> seen;
  const auto keep = [&](const std::string& path, Kind kind) {
    if (path.starts_with('/') && path != "/dev/null" && seen.emplace(path, kind).second)
      plan.kept.push_back({path, kind});
  };
  // Such as --data=/tmp/set, KRB5CCNAME=FILE:/tmp/krb5cc_1000 or a folder on the PATH.
  const auto keepMentioned = [&](const std::string& text, Kind kind) {
    if (text.find("/tmp/") == std::string::npos && text.find("/dev/shm/") == std::string::npos) return;
    for (const std::string& word : split(text, "=:,")) {
      if (isInTemporaryDirectory(word) && seen.size() < mostKeptPaths) keep(word, kind);
    }
  };
  for (const std::string& path : poolPathsOf(site, sandbox)) keep(path, Kind::file);
  for (std::size_t at = 0; const SlotSetup& setup : sandbox.slots) {
    const ProcessPlan& process = processes[at++];
    keep(process.directory, Kind::directory);
    keep(process.executable, Kind::file);
    keep(process.input, Kind::file);
    keep(process.output, Kind::output);
    keep(process.error, Kind::output);
    if (process.container) {
      keep(process.container->apptainer, Kind::file);
      keep(process.container->image, Kind::file);
    }
    keep(setup.command.directory, Kind::directory);
    for (const std::string& path : inputsInPlace(sandbox, setup)) {
      if (seen.size() < mostKeptPaths) keep(path, Kind::file);
    }
    for (const std::string& entry : process.environment) {
      if (!entry.starts_with("OLDPWD=")) keepMentioned(entry, Kind::file);
    }
    for (const std::string& word : process.arguments) keepMentioned(word, Kind::mention);
  }
  return plan;
}

}  // namespace gangway::agent
