#include "agents/transfer/paths.hpp"

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway::transfer {

std::string baseName(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string parentOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string::npos ? "/" : path.substr(0, slash);
}

std::string below(const std::string& directory, const std::string& path) {
  if (path.empty()) return directory;
  if (directory.empty() || path.starts_with('/')) return path;
  return directory + (directory.ends_with('/') ? "" : "/") + path;
}

std::string tidied(std::string_view relative) {
  std::vector<std::string> parts = split(relative, "/");
  std::erase(parts, ".");
  return join(parts, "/");
}

std::vector<std::string> zeroEnded(std::string_view list) {
  std::vector<std::string> fields;
  for (std::size_t end = list.find('\0'); end != std::string_view::npos; end = list.find('\0')) {
    fields.emplace_back(list.substr(0, end));
    list.remove_prefix(end + 1);
  }
  return fields;
}

bool staysInside(std::string_view name) {
  return !name.starts_with('/') && name.find('\0') == std::string_view::npos &&
         std::ranges::count(split(name, "/"), "..") == 0;
}

}  // namespace gangway::transfer
