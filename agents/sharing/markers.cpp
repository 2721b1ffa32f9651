#include "agents/sharing/markers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::sharing {
namespace {

constexpr std::string_view markerPrefix = ".gangway-marker-";

}  // namespace

bool isMarkerName(const std::string& name) {
  return name.starts_with(markerPrefix) &&
         name.find_first_not_of("0123456789abcdef", markerPrefix.size()) == std::string::npos;
}

std::string Markers::put(const std::string& owner, const std::string& directory) const {
  std::string name = fmt::format("{}{:016x}{:016x}", markerPrefix, randomNumber(), randomNumber());
  const Rights rights = owners_.rightsOf(owner);
  const std::string note = notes_ + "/" + name;
  makeDirectories(notes_);
  saveSecret(note, owner + "\n" + directory);
  {
    const ActingAs acting(rights);
    if (openUsersFile(directory + "/" + name, O_WRONLY | O_CREAT | O_EXCL, 0600)) return name;
  }
  ::unlink(note.c_str());
  return "";
}

bool Markers::remove(const std::string& name) const {
  const std::string note = notes_ + "/" + name;
  if (!isMarkerName(name) || ::access(note.c_str(), F_OK) != 0) return false;
  const std::string text = readFile(note);
  const std::size_t lineEnd = text.find('\n');
  const std::string marker = text.substr(lineEnd + 1) + "/" + name;
  bool there = false;
  {
    const ActingAs acting(owners_.rightsOf(text.substr(0, lineEnd)));
    there = ::unlink(marker.c_str()) == 0;
    if (!there && errno != ENOENT && errno != ENOTDIR) throw systemError("cannot remove " + marker);
  }
  ::unlink(note.c_str());
  return there;
}

std::vector<std::string> Markers::names() const {
  std::vector<std::string> names = namesIn(notes_);
  std::erase_if(names, [](const std::string& name) { return !isMarkerName(name); });
  return names;
}

}  // namespace gangway::sharing
