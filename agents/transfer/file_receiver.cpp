#include "agents/transfer/file_receiver.hpp"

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
#include "agents/transfer/syncing.hpp"
#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {
namespace {

constexpr std::string_view draftSuffix = ".part";

std::string draftPrefix(const std::string& label) {
  return fmt::format(".gangway-{}-", label);
}

// Where the file's draft can lie so that a rename will reach its place.
std::string nearestDirectory(const std::string& path) {
  std::string directory = parentOf(path);
  struct stat facts{};
  while (::stat(directory.c_str(), &facts) != 0 && errno == ENOENT) directory = parentOf(directory);
  return directory;
}

FileError nameTaken(const std::string& path, std::string_view kind) {
  return FileError(
      fmt::format("cannot write {}: something other than a {} has that name; move it away", path, kind),
      EEXIST);
}

// Checks what is at `path`, and gives the path to rename a draft to.
std::string targetOf(const Entry& entry, const std::string& path) {
  struct stat facts{};
  const bool replacesLink = entry.wasLink || !entry.link.empty();
  if ((!replacesLink ? ::stat(path.c_str(), &facts) : ::lstat(path.c_str(), &facts)) != 0) {
    // Otherwise else a link to where the user may not go would be replaced without a word.
    if (errno != ENOENT) throw FileError::fromErrno("cannot write " + path);
    return path;
  }
  if (replacesLink) {
    if (!S_ISLNK(facts.st_mode) && !S_ISREG(facts.st_mode)) throw nameTaken(path, "file or link");
    return path;
  }
  if (entry.directory ? !S_ISDIR(facts.st_mode) : !S_ISREG(facts.st_mode))
    throw nameTaken(path, entry.directory ? "directory" : "file");
  // A link that the user has put there is written through, as a program would.
  std::array<char, PATH_MAX> target{};
  return ::realpath(path.c_str(), target.data()) != nullptr ? target.data() : path;
}

}  // namespace

std::vector<std::string> makeOwnersDirectories(const std::string& path, mode_t umask) {
  if (::access(path.c_str(), F_OK) == 0 || path == "/") return {};
  std::vector<std::string> changed = makeOwnersDirectories(parentOf(path), umask);
  const mode_t mode = (0777 & ~umask) | 0700;
  if (::mkdir(path.c_str(), mode) != 0) {
    if (errno == EEXIST) return changed;
    throw FileError::fromErrno("cannot make the directory " + path);
  }
  struct stat facts{};
  if (::stat(path.c_str(), &facts) == 0 && (facts.st_mode & mode) != mode)
    ::chmod(path.c_str(), (facts.st_mode & 07777) | mode);
  changed.push_back(parentOf(path));
  return changed;
}

void renameDraft(const std::string& file, const std::string& path) {
  if (std::rename(file.c_str(), path.c_str()) != 0) throw FileError::fromErrno("cannot write " + path);
}

FileReceiver::~FileReceiver() {
  for (const Item& item : items_) {
    if (!item.draft.file.empty()) ::unlink(item.draft.file.c_str());
  }
}

void FileReceiver::removeDrafts(const std::string& label, const std::string& directory) {
  const std::string prefix = draftPrefix(label);
  for (const std::string& name : namesIn(directory)) {
    // A dash would make it a draft of a node whose name begins with this one's.
    if (name.starts_with(prefix) && name.ends_with(draftSuffix) &&
        name.find('-', prefix.size()) == std::string::npos)
      ::unlink(below(directory, name).c_str());
  }
}

void FileReceiver::receive(const Link& link) {
  receive([&link] { return link.receive(); });
}

void FileReceiver::receive(const Next& next) {
  const auto guarded = [this](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      drop();
      fail(entries_ - 1, error);
    }
  };
  for (;;) {
    const Message message = next();
    if (const auto* data = std::get_if<Data>(&message)) {
      guarded([&] { write(data->bytes); });
      continue;
    }
    if (std::holds_alternative<Drop>(message)) {
      drop();
      continue;
    }
    guarded([&] { closeFiles(); });
    if (const auto* end = std::get_if<End>(&message)) return end->raise();
    const auto* entry = std::get_if<Entry>(&message);
    if (entry == nullptr) throw LinkLost("a message came out of turn");
    if (++entries_ > maxSessionEntries) throw LinkLost("too many files came");
    guarded([&] {
      for (std::string& path : rules_.destinations(*entry)) begin(*entry, std::move(path));
    });
  }
}

bool FileReceiver::beginUnseen(const Entry& entry, const std::string& path) {
  if (entry.directory) {
    makeOwnersDirectories(parentOf(path), rules_.umask);
    makeOwnersDirectories(targetOf(entry, path), ~entry.mode);
    return true;
  }
  Descriptor file = openUsersFile(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) return false;
  open_.emplace_back(items_.size(), std::move(file));
  items_.push_back({{path, path, entry}, entries_ - 1});
  return true;
}

void FileReceiver::begin(const Entry& entry, std::string path) {
  if (rules_.unseen && entry.link.empty() && beginUnseen(entry, path)) return;
  if (!staysInside(entry.link))
    throw FileError(fmt::format("the link {} leads out of its directory", path), EPERM);
  path = targetOf(entry, path);
  if (entry.directory) return items_.push_back({{{}, std::move(path), entry}, entries_ - 1});

  const std::string directory = nearestDirectory(path);
  if (draftDirectories_.insert(directory).second && rules_.onDirectory) rules_.onDirectory(directory);
  std::string draft =
      below(directory, fmt::format("{}{}{}", draftPrefix(label_), items_.size(), draftSuffix));
  ::unlink(draft.c_str());
  if (entry.link.empty()) {
    Descriptor file = openUsersFile(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (!file) throw FileError::fromErrno("cannot write " + path);
    open_.emplace_back(items_.size(), std::move(file));
  } else if (::symlink(entry.link.c_str(), draft.c_str()) != 0) {
    throw FileError::fromErrno("cannot write " + path);
  }
  items_.push_back({{std::move(draft), std::move(path), entry}, entries_ - 1});
}

void FileReceiver::write(std::string_view bytes) {
  if (!open_.empty() && rules_.onData) rules_.onData(bytes.size());
  for (const auto& [index, file] : open_) {
    if (!writeAll(file.get(), bytes)) throw FileError::fromErrno("cannot write " + items_[index].draft.path);
  }
}

void FileReceiver::closeFiles() {
  constexpr std::int64_t perSecond = 1'000'000'000;
  for (auto& [index, file] : std::exchange(open_, {})) {
    const Draft& draft = items_[index].draft;
    const std::int64_t modified = draft.entry.modifiedNanoseconds;
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {modified / perSecond, modified % perSecond}}};
    // A file that was private stays so.
    struct stat old{};
    const bool replaces = draft.file != draft.path && ::stat(draft.path.c_str(), &old) == 0;
    const mode_t allowed = replaces && (old.st_mode & 0044) != 0044 ? old.st_mode | 0700 : 0777;
    ::fchmod(file.get(), draft.entry.mode & allowed & 0777);
    ::futimens(file.get(), times.data());
    closeWritten(std::move(file), draft.path);
  }
}

void FileReceiver::drop() {
  open_.clear();
  for (; !items_.empty() && items_.back().number + 1 == entries_; items_.pop_back())
    ::unlink(items_.back().draft.file.c_str());
}

void FileReceiver::fail(std::uint32_t number, const Error& error) {
  if (receipt_.failed.empty()) {
    const End end = End::of(error);
    receipt_.problem = end.problem;
    receipt_.errorNumber = end.errorNumber;
  }
  receipt_.failed.push_back(number);
}

void FileReceiver::commitEach(const std::function<void(const Draft&)>& place) {
  for (auto& [draft, number] : items_) {
    if (draft.file == draft.path) {
      draft.file.clear();
      continue;
    }
    const auto make = [this](const std::string& directory, mode_t umask) {
      for (std::string& changed : makeOwnersDirectories(directory, umask))
        changedDirectories_.insert(std::move(changed));
    };
    try {
      make(parentOf(draft.path), rules_.umask);
      draft.entry.directory ? make(draft.path, ~draft.entry.mode) : place(draft);
      changedDirectories_.insert(parentOf(draft.path));
      draft.file.clear();
    } catch (const Error& error) {
      fail(number, error);
    }
  }
}

void FileReceiver::commit() {
  if (receipt_.failed.empty()) commitEach([](const Draft& draft) { renameDraft(draft.file, draft.path); });
  End{receipt_.problem, receipt_.errorNumber}.raise();
}

Receipt FileReceiver::commitDurably(const std::function<void(const Draft&)>& place) {
  std::set<std::string> files;
  for (const auto& [draft, number] : items_) {
    if (!draft.file.empty() && draft.entry.link.empty()) files.insert(draft.file);
  }
  syncAll(files);
  commitEach(place);
  syncAll(changedDirectories_);
  return receipt_;
}

}  // namespace gangway::transfer
