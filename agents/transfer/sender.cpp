#include "agents/transfer/sender.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "agents/transfer/paths.hpp"
#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {

FileState stateOf(const struct stat& facts) {
  constexpr std::int64_t perSecond = 1'000'000'000;
  return {facts.st_size,
          std::clamp<std::int64_t>(facts.st_mtim.tv_sec, 0, INT64_MAX / perSecond - 1) * perSecond +
              facts.st_mtim.tv_nsec};
}

std::vector<std::string> childrenAt(const std::string& directory, const std::string& shown, int depth) {
  if (depth > maxTreeDepth)
    throw FileError(
        fmt::format("{} is more than {} directories deep; pack the tree with tar", shown, maxTreeDepth));
  // A directory that cannot be read would otherwise pass for an empty one.
  if (!openUsersFile(below(directory, "."), O_RDONLY | O_DIRECTORY))
    throw FileError::fromErrno("cannot read " + shown);
  std::vector<std::string> names = namesIn(directory);
  std::ranges::sort(names);
  return names;
}

void walkTree(const Source& source, const std::function<void(const Source&)>& visit, int depth) {
  const std::string& path = source.path;
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) throw FileError::fromErrno("cannot read " + path);
  if (S_ISREG(facts.st_mode)) return visit(source);
  // Programs leave sockets and FIFOs among their files, and nobody wants those.
  if (!S_ISDIR(facts.st_mode) && depth > 0) return;
  if (!S_ISDIR(facts.st_mode))
    throw FileError(path + " is neither a file nor a directory; name one that is", EINVAL);
  if (depth > 0 && ::lstat(path.c_str(), &facts) == 0 && S_ISLNK(facts.st_mode))
    throw FileError(path + " is a symbolic link to a directory; remove it, and name that directory itself",
                    ELOOP);

  const std::vector<std::string> names = childrenAt(path, path, depth);
  if (!source.name.empty()) visit(source);
  for (const std::string& name : names)
    walkTree({below(path, name), below(source.name, name)}, visit, depth + 1);
}

FileError tooManyFiles() {
  return FileError(fmt::format("there are more than {} files; pack them with tar", maxSessionEntries));
}

void Sender::sendTree(const Source& source, std::uint32_t tag) {
  walkTree(source, [&](const Source& each) { send(each.path, {tag, each.name}, each.path); });
}

void Sender::count(std::int64_t bytes, const std::string& shown) {
  if (byteLimit_ && bytes_ + bytes > *byteLimit_) {
    throw FileError(
        fmt::format("with {} the files exceed the job's limit of {} MiB; raise it, or transfer less", shown,
                    *byteLimit_ >> 20),
        EFBIG);
  }
  bytes_ += bytes;
}

void Sender::send(const std::string& path, Entry entry, const std::string& shown) {
  if (entries_ == maxSessionEntries) throw tooManyFiles();
  Descriptor file;
  struct stat facts{};
  if (entry.link.empty()) {
    file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
    if (!file || ::fstat(file.get(), &facts) != 0) throw FileError::fromErrno("cannot read " + shown);
  }
  const off_t size = S_ISREG(facts.st_mode) ? facts.st_size : 0;
  count(size, shown);
  if (beforeReading_) beforeReading_(entry.name, file.get(), facts);
  entry.directory = S_ISDIR(facts.st_mode);
  entry.mode = facts.st_mode & 0777;
  entry.modifiedNanoseconds = stateOf(facts).modifiedNanoseconds;
  link_.queue(std::move(entry));
  ++entries_;
  try {
    sendData(file.get(), shown, size);
  } catch (const FileError&) {
    link_.queue(Drop{});
    throw;
  }
}

void Sender::sendData(int file, const std::string& shown, off_t size) {
  // A file that grows meanwhile is sent as long as it was, so that the transfer ends.
  for (off_t offset = 0; offset < size;) {
    Data data{std::string(std::min(static_cast<std::size_t>(size - offset), batchBytes), '\0')};
    const ssize_t got = ::pread(file, data.bytes.data(), data.bytes.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw FileError::fromErrno("cannot read " + shown);
    if (got == 0)
      throw FileError(shown + " shrank while it was being sent; leave it alone until the job has started");
    data.bytes.resize(static_cast<std::size_t>(got));
    link_.queue(std::move(data));
    if (onData_) onData_(static_cast<std::size_t>(got));
    offset += got;
  }
}

}  // namespace gangway::transfer
