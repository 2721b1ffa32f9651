#include "negotiator/sharing/job_paths.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/model/command.hpp"
#include "core/text/strings.hpp"

namespace gangway::sharing {
namespace {

using Use = JobPath::Use;

constexpr std::size_t maxPathsOfOneUse = 100;

std::string parentOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string::npos ? "/" : path.substr(0, slash);
}

// The leading part that is the same for every rank and node.
std::string fixedPartOf(const std::string& path) {
  const std::size_t end = std::min({path.find("$$("), path.find(nodePlaceholder), std::size_t{PATH_MAX}});
  return end < path.size() ? parentOf(path.substr(0, end)) : path;
}

void gather(const classad::Ad& job, std::map<Use, std::set<std::string>>& paths) {
  const auto text = [&](std::string_view name) { return job.get(name).string().value_or(""); };
  const auto isOn = [&](std::string_view name) {
    return job.get(name).isUndefined() || job.get(name).isTrue();
  };
  const std::string directory = text(attr::iwd).starts_with('/') ? text(attr::iwd) : "/";
  const auto add = [&](Use use, std::string_view name) {
    if (name.starts_with("file://")) name.remove_prefix(std::string_view("file://").size());
    if (name.empty() || name.find("://") != std::string_view::npos) return;
    const std::string path = (name.starts_with('/') ? "" : directory + "/") + std::string(name);
    if (parentOf(path) == "/dev" && use != Use::directory) return;
    paths[use].insert(fixedPartOf(use == Use::output || use == Use::error ? parentOf(path) : path));
  };
  add(Use::directory, directory);
  for (const std::string& item : split(text(attr::transferInput), ",\n")) add(Use::listedInput, trim(item));
  // What is never transferred is meant to be the node's own.
  if (isOn(attr::transferExecutable)) add(Use::executable, text(attr::cmd));
  if (attr::relayStreams.of(job)) return;
  if (isOn(attr::transferIn)) add(Use::input, text(attr::in));
  if (isOn(attr::transferOut)) add(Use::output, text(attr::out));
  if (isOn(attr::transferErr)) add(Use::error, text(attr::err));
}

}  // namespace

std::vector<JobPath> pathsOf(const std::vector<classad::Ad>& rows) {
  std::map<Use, std::set<std::string>> byUse;
  for (const classad::Ad& row : rows) gather(row, byUse);
  std::vector<JobPath> all;
  for (auto& [use, paths] : byUse) {
    while (paths.size() > maxPathsOfOneUse) {
      for (const std::string& path : std::exchange(paths, {})) paths.insert(parentOf(path));
    }
    for (const std::string& path : paths) all.push_back({use, path});
  }
  return all;
}

}  // namespace gangway::sharing
