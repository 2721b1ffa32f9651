#include "agents/transfer/sender.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "agents/transfer/paths.hpp"
#include "core/os/files.hpp"
#include "core/process/account.hpp"

namespace gangway::transfer {
namespace {

// Large enough that a frame costs nothing, small enough to stay in the cache.
constexpr off_t dataBytes = off_t{256} << 10;

std::optional<std::string> resolved(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  if (::realpath(path.c_str(), buffer.data()) == nullptr) return std::nullopt;
  return buffer.data();
}

}  // namespace

bool resolvesInside(const std::string& path, const std::string& directory) {
  const auto inner = resolved(path);
  const auto outer = resolved(directory);
  return inner && outer && (*inner + "/").starts_with(*outer + "/");
}

std::int64_t modifiedNanoseconds(const struct stat& facts) {
  constexpr std::int64_t perSecond = 1'000'000'000;
  return std::clamp<std::int64_t>(facts.st_mtim.tv_sec, 0, INT64_MAX / perSecond - 1) * perSecond +
         facts.st_mtim.tv_nsec;
}

void Sender::send(const Source& source, const Rules& rules) {
  sendAt(source, rules, 0);
}

void Sender::sendAt(const Source& source, const Rules& rules, int depth) {
  const std::string& path = source.path;
  // The scratch directory is gone by the time that anyone reads the message.
  const std::string shown = rules.confinement.empty() ? path : tidied(path.substr(rules.confinement.size()));
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) throw FileError::fromErrno("cannot read " + shown);
  if (!rules.confinement.empty() && !resolvesInside(path, rules.confinement)) {
    throw FileError(shown + " leads out of the job's scratch directory; copy it there instead of linking it",
                    EPERM);
  }
  if (S_ISREG(facts.st_mode)) {
    const Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
    if (!file) throw FileError::fromErrno("cannot read " + shown);
    announce(source.name, facts, rules);
    return sendData(file.get(), shown, facts.st_size);
  }
  // Programs leave sockets and FIFOs among their files, and nobody wants those back.
  if (!S_ISDIR(facts.st_mode) && depth > 0) return;
  if (!S_ISDIR(facts.st_mode))
    throw FileError(shown + " is neither a file nor a directory; name one that is", EINVAL);
  struct stat own{};
  if (depth > 0 && ::lstat(path.c_str(), &own) == 0 && S_ISLNK(own.st_mode)) {
    throw FileError(shown + " is a symbolic link to a directory; remove it, and name that directory itself",
                    ELOOP);
  }
  if (depth > maxTreeDepth)
    throw FileError(
        fmt::format("{} is more than {} directories deep; pack the tree with tar", shown, maxTreeDepth));
  if (!openUsersFile(below(path, "."), O_RDONLY | O_DIRECTORY))
    throw FileError::fromErrno("cannot read " + shown);
  if (!source.name.empty()) announce(source.name, facts, rules);
  std::vector<std::string> names = namesIn(path);
  std::ranges::sort(names);
  for (const std::string& name : names)
    sendAt({below(path, name), below(source.name, name)}, rules, depth + 1);
}

void Sender::announce(const std::string& name, const struct stat& facts, const Rules& rules) {
  if (++entries_ > maxSessionEntries)
    throw FileError(fmt::format("there are more than {} files; pack them with tar", maxSessionEntries));
  link_.send(Entry{rules.tag, rules.rename ? rules.rename(name) : name, S_ISDIR(facts.st_mode),
                   facts.st_mode & 0777, modifiedNanoseconds(facts)});
}

void Sender::sendData(int file, const std::string& shown, off_t size) {
  bytes_ += size;
  if (byteLimit_ && bytes_ > *byteLimit_) {
    throw FileError(
        fmt::format("with {} the files exceed the job's limit of {} MiB; raise it, or transfer less", shown,
                    *byteLimit_ >> 20),
        EFBIG);
  }
  // A file that grows meanwhile is sent as long as it was, so that the transfer ends.
  while (size > 0) {
    Data data{std::string(static_cast<std::size_t>(std::min(size, dataBytes)), '\0')};
    const ssize_t got = ::read(file, data.bytes.data(), data.bytes.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw FileError::fromErrno("cannot read " + shown);
    if (got == 0)
      throw FileError(shown + " shrank while it was being sent; leave it alone until the job has started");
    data.bytes.resize(static_cast<std::size_t>(got));
    link_.send(std::move(data));
    if (onData_) onData_(static_cast<std::size_t>(got));
    size -= got;
  }
}

}  // namespace gangway::transfer
