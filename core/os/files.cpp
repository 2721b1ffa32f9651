#include "core/os/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace fs = std::filesystem;
namespace {

// Writes a new file beside `path`, and has `install` give it that name.
template <class Install>
void writeThroughDraft(const std::string& path, std::string_view contents, mode_t mode, bool sync,
                       Install install) {
  // Threads share a pid, and so may hosts that share a drive.
  const std::string draft = fmt::format("{}.{:x}.new", path, randomNumber());
  Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw systemError("cannot write " + path);
  // NFS tells of a full disk only at the close.
  if (writeAll(file.get(), contents) && (!sync || ::fsync(file.get()) == 0) && ::close(file.release()) == 0 &&
      install(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  errno = cause;
  throw systemError("cannot write " + path);
}

int renameUnlessTaken(const char* from, const char* to) {
  if (::link(from, to) != 0 && errno != EEXIST) return -1;
  return ::unlink(from);
}

}  // namespace

Descriptor openFile(const std::string& path, int flags, mode_t mode) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw systemError("cannot open " + path);
  return file;
}

std::string readFile(const std::string& path, std::size_t limit) {
  // Opening it anew is refused if it is a socket, or a pipe of the user from before `su`.
  const Descriptor file =
      path == "/dev/stdin" ? Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : openFile(path, O_RDONLY);
  std::string contents;
  std::array<char, 65536> buffer;
  while (true) {
    const auto count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count < 0 && errno == EINTR) continue;
    // Another program may have left standard input non-blocking.
    if (count < 0 && errno == EAGAIN && awaitReady(file.get(), POLLIN, Duration::max())) continue;
    if (count < 0) throw systemError("cannot read " + path);
    contents.append(buffer.data(), static_cast<std::size_t>(count));
    if (contents.size() > limit)
      throw Error(fmt::format("{} is larger than the limit of {} bytes", path, limit));
  }
}

std::string readIfThere(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents;
  std::array<char, 4096> buffer;
  while (file) {
    const auto count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count < 0 && errno != EINTR) break;
    if (count > 0) contents.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return "";
}

void replaceFile(const std::string& path, std::string_view contents, mode_t mode) {
  writeThroughDraft(path, contents, mode, /*sync=*/false, ::rename);
}

void saveSecret(const std::string& path, std::string_view contents, bool keep) {
  writeThroughDraft(path, contents, 0600, /*sync=*/true, keep ? renameUnlessTaken : ::rename);
  // The name is safe only once its directory is. Some file systems cannot do this, and need not.
  const std::string directory = path.substr(0, path.rfind('/') + 1) + ".";
  ::fsync(Descriptor(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

bool writeAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::vector<std::string> namesIn(const std::string& directory) {
  std::vector<std::string> names;
  DIR* stream = ::opendir(directory.c_str());
  if (stream == nullptr) return names;
  while (const dirent* entry = ::readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(stream);
  return names;
}

void makeDirectories(const std::string& path, mode_t mode) {
  int result = ::mkdir(path.c_str(), mode);
  if (const auto parent = fs::path(path).parent_path(); result != 0 && errno == ENOENT && !parent.empty()) {
    makeDirectories(parent, mode);
    result = ::mkdir(path.c_str(), mode);
  }
  if (result != 0 && errno != EEXIST) throw systemError("cannot make the directory " + path);
}

std::string siblingProgram(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace gangway
