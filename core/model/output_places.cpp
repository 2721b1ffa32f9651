#include "core/model/output_places.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/model/command.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using Path = std::filesystem::path;

// Without "." and repeated or trailing slashes.
std::string remapKey(std::string_view name) {
  std::vector<std::string> parts = split(name, "/");
  std::erase(parts, ".");
  return join(parts, "/");
}

std::string remapTarget(std::string_view target) {
  constexpr std::string_view local = "file://";
  if (target.starts_with(local)) return std::string(target.substr(local.size()));
  if (target.find("://") == std::string_view::npos) return std::string(target);
  throw Error(
      fmt::format("{} is a URL, and outputs go only to the submit host; let the job copy it itself", target));
}

}  // namespace

std::map<std::string, std::string> parseRemaps(std::string_view text) {
  std::map<std::string, std::string> remaps;
  std::array<std::string, 2> sides;
  std::size_t side = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] != ';') {
      const bool escape = text[at] == '\\' && at + 1 < text.size();
      if (text[at] == '=' && side == 0) {
        side = 1;
      } else {
        sides.at(side) += text[escape ? ++at : at];
      }
      continue;
    }
    const std::string_view name = trim(sides[0]);
    const std::string_view target = trim(sides[1]);
    if (!name.empty() && !target.empty()) {
      remaps[remapKey(name)] = remapTarget(target);
    } else if (side == 1 || !name.empty()) {
      throw Error(fmt::format(
          "transfer_output_remaps has \"{}\"; write each as \"name = new name\", with \";\" between", name));
    }
    sides = {};
    side = 0;
  }
  return remaps;
}

std::string OutputPlaces::of(const std::string& name) const {
  // The longest leading part that is remapped decides, so a directory takes its contents along.
  for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('/', end - 1)) {
    const auto remap = remaps.find(name.substr(0, end));
    if (remap == remaps.end()) continue;
    if (remap->second == "/dev/null") return remap->second;
    Path target = Path(directory) / remap->second;
    if (!target.has_filename()) target /= Path(remap->first).filename();
    return target.string() + name.substr(end);
  }
  return Path(directory) / name;
}

std::string OutputPlaces::ofStream(const std::string& written, const std::string& path) const {
  if (path == "/dev/null") return path;
  for (const std::string& name : {remapKey(written), Path(written).filename().string()}) {
    if (remaps.contains(name)) return of(name);
  }
  // A name with a directory says itself where it belongs.
  return written.find('/') == std::string::npos ? of(written) : path;
}

OutputPlaces outputPlacesOf(const classad::Ad& job, const classad::Ad& machine, std::uint32_t rank) {
  const auto text = [&](std::string_view attribute) {
    return fillIn(job.get(attribute).string().value_or(""), job, machine, rank);
  };
  Path directory = Path("/") / text(attr::iwd);
  if (const std::string other = text(attr::outputDirectory); !other.empty()) directory /= other;
  return {directory, parseRemaps(text(attr::transferOutputRemaps))};
}

std::string streamFile(const classad::Ad& job, std::string_view attribute, std::uint32_t rank) {
  std::string path = jobFile(job, attribute, rank);
  classad::Ad machine;
  if (path.find("$$(") != std::string::npos) {
    const std::vector<std::string> nodes = split(attr::allRemoteHosts.of(job), ",");
    if (rank >= nodes.size()) return path;
    machine.set(node_attr::machine, nodes[rank]);
  }
  try {
    path = fillIn(path, job, machine, rank);
    if (!equalIgnoringCase(attr::shouldTransferFiles.of(job), "YES")) return path;
    return outputPlacesOf(job, machine, rank)
        .ofStream(fillIn(job.get(attribute).string().value_or(""), job, machine, rank), path);
  } catch (const Error&) {
    // Only its node can fill in more of a machine than its name.
    return path;
  }
}

}  // namespace gangway
