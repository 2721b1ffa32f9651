#include "agents/transfer/arrival.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/files.hpp"
#include "core/process/account.hpp"

namespace gangway::transfer {
namespace {

// Where the file's draft can lie so that a rename will reach its place.
std::string nearestDirectory(const std::string& path) {
  std::string directory = parentOf(path);
  struct stat facts{};
  while (::stat(directory.c_str(), &facts) != 0 && errno == ENOENT) directory = parentOf(directory);
  return directory;
}

}  // namespace

Arrival::~Arrival() {
  for (const Item& item : items_) {
    if (!item.draft.empty()) ::unlink(item.draft.c_str());
  }
}

void Arrival::receive(const Link& link, const Destinations& destinations,
                      const std::function<void(std::size_t)>& onData) {
  std::optional<End> failure;
  std::int64_t entries = 0;
  for (bool ended = false; !ended;) {
    const Message message = link.receive();
    const auto* end = std::get_if<End>(&message);
    const auto* entry = std::get_if<Entry>(&message);
    const auto* data = std::get_if<Data>(&message);
    if (end == nullptr && entry == nullptr && data == nullptr) throw LinkLost("a message came out of turn");
    if (entry != nullptr && ++entries > maxSessionEntries) throw LinkLost("too many files came");
    ended = end != nullptr;
    if (failure) continue;
    try {
      if (data != nullptr) {
        write(data->bytes);
        if (onData) onData(data->bytes.size());
        continue;
      }
      closeFiles();
      if (end != nullptr) {
        end->raise();
      } else {
        for (std::string& path : destinations(*entry)) begin(*entry, std::move(path));
      }
    } catch (const Error& error) {
      failure = End::of(error);
    }
  }
  if (failure) failure->raise();
}

void Arrival::begin(const Entry& entry, std::string path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) == 0) {
    if (entry.directory ? !S_ISDIR(facts.st_mode) : !S_ISREG(facts.st_mode)) {
      throw FileError(fmt::format("cannot write {}: something other than a {} has that name; move it away",
                                  path, entry.directory ? "directory" : "file"),
                      EEXIST);
    }
    // A link that the user has put there is written through, as a program would.
    std::array<char, PATH_MAX> target{};
    if (::realpath(path.c_str(), target.data()) != nullptr) path = target.data();
  } else if (errno != ENOENT) {
    // Or else a link to where the user may not go would be replaced without a word.
    throw FileError::fromErrno("cannot write " + path);
  }
  if (entry.directory) {
    items_.push_back({std::move(path), {}, entry});
    return;
  }
  std::string draft =
      below(nearestDirectory(path), fmt::format(".gangway-{}-{}.part", label_, items_.size()));
  ::unlink(draft.c_str());
  Descriptor file = openUsersFile(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) throw FileError::fromErrno("cannot write " + path);
  open_.emplace_back(items_.size(), std::move(file));
  items_.push_back({std::move(path), std::move(draft), entry});
}

void Arrival::write(std::string_view bytes) {
  for (const auto& [index, file] : open_) {
    if (!writeAll(file.get(), bytes)) throw FileError::fromErrno("cannot write " + items_[index].path);
  }
}

void Arrival::closeFiles() {
  constexpr std::int64_t perSecond = 1'000'000'000;
  for (auto& [index, file] : std::exchange(open_, {})) {
    const Item& item = items_[index];
    const std::int64_t modified = item.entry.modifiedNanoseconds;
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {modified / perSecond, modified % perSecond}}};
    ::fchmod(file.get(), item.entry.mode & 0777);
    ::futimens(file.get(), times.data());
    closeWritten(std::move(file), item.path);
  }
}

void Arrival::commit(const std::function<bool(const std::string&, std::uint32_t)>& wanted) {
  for (Item& item : items_) {
    if (!item.entry.directory && wanted && !wanted(item.path, item.entry.tag)) continue;
    makeDirectories(parentOf(item.path), 0777);
    if (item.entry.directory) {
      makeDirectories(item.path, (item.entry.mode & 0777) | 0700);
    } else if (std::rename(item.draft.c_str(), item.path.c_str()) != 0) {
      throw FileError::fromErrno("cannot write " + item.path);
    }
    item.draft.clear();
  }
}

}  // namespace gangway::transfer
