#include "agents/transfer/output_names.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/syncing.hpp"
#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {
namespace {

// It is stored, so it must be the same in every build.
std::uint64_t hashOfPath(const std::string& path) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(path.data()), path.size(), digest.data());
  std::uint64_t hash = 0;
  for (std::size_t index = 0; index < sizeof hash; ++index) hash = hash << 8U | digest.at(index);
  return hash;
}

// Jobs may reach one directory by different ways.
std::string throughRealDirectory(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path directory = std::filesystem::canonical(parentOf(path), failure);
  return failure ? path : below(directory, baseName(path));
}

bool sameContents(const std::string& onePath, const std::string& otherPath) {
  const Descriptor one = openUsersFile(onePath, O_RDONLY | O_NONBLOCK);
  const Descriptor other = openUsersFile(otherPath, O_RDONLY | O_NONBLOCK);
  const off_t size = ::lseek(one.get(), 0, SEEK_END);
  if (size < 0 || size != ::lseek(other.get(), 0, SEEK_END)) return false;
  std::string these(std::min(static_cast<std::size_t>(size), chunkBytes), '\0');
  std::string those = these;
  for (off_t at = 0; at < size;) {
    const ssize_t got = ::pread(one.get(), these.data(), these.size(), at);
    if (got <= 0 || ::pread(other.get(), those.data(), static_cast<std::size_t>(got), at) != got)
      return false;
    if (std::memcmp(these.data(), those.data(), static_cast<std::size_t>(got)) != 0) return false;
    at += got;
  }
  return true;
}

// Renames `file` to `path`. A different file that is there moves on to the first of "path.2", "path.3" and so
// on that is free, unless `file` was made from it.
std::string moveAside(const std::string& file, const std::string& path,
                      const std::optional<FileState>& madeFrom = {}) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) == 0 && madeFrom != stateOf(facts) && !sameContents(file, path)) {
    int copy = 2;
    while (::lstat(fmt::format("{}.{}", path, copy).c_str(), &facts) == 0) ++copy;
    renameDraft(path, fmt::format("{}.{}", path, copy));
  }
  renameDraft(file, path);
  return path;
}

}  // namespace

std::string OutputNames::pathOf(ClusterId cluster) const {
  return below(records_, std::to_string(number(cluster))).append(suffix);
}

OutputNames::Writers& OutputNames::writersOf(ClusterId cluster) {
  if (const auto known = clusters_.find(cluster); known != clusters_.end()) return known->second;
  const ActingAs agent(std::nullopt);
  const std::string path = pathOf(cluster);
  std::istringstream lines(::access(path.c_str(), F_OK) == 0 ? readFile(path, SIZE_MAX) : "");
  Writers& writers = clusters_[cluster];
  for (std::string line; std::getline(lines, line);) {
    std::uint64_t hash = 0;
    if (Writer writer; std::istringstream(line) >> hash >> writer.proc >> writer.rank >> writer.attempt)
      writers[hash] = writer;
  }
  return writers;
}

std::optional<OutputNames::Writer> OutputNames::writerOf(ClusterId cluster, const std::string& path) {
  const std::lock_guard lock(mutex_);
  const Writers& writers = writersOf(cluster);
  const auto found = writers.find(hashOfPath(path));
  return found == writers.end() ? std::nullopt : std::optional(found->second);
}

void OutputNames::remember(ClusterId cluster, const std::string& path, Writer writer) {
  const std::uint64_t hash = hashOfPath(path);
  const ActingAs agent(std::nullopt);
  const std::lock_guard lock(mutex_);
  Writers& writers = writersOf(cluster);
  // The newline comes first, so that a line which was cut short spoils no other.
  if (!writeAll(openFile(pathOf(cluster), O_WRONLY | O_CREAT | O_APPEND, 0600).get(),
                fmt::format("\n{} {} {} {}", hash, writer.proc, writer.rank, writer.attempt))) {
    throw FileError::fromErrno("cannot write " + pathOf(cluster));
  }
  writers[hash] = writer;
}

std::string OutputNames::identityOf(const std::string& path) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return {};
  return fmt::format("{} {} {}", facts.st_ino, facts.st_size, stateOf(facts).modifiedNanoseconds);
}

std::optional<std::string> OutputNames::find(JobId job, std::uint32_t rank, const std::string& path,
                                             const std::string& identity) {
  const Turns::Turn turn(paths_, path);
  if (identityOf(path) == identity) return path;
  const std::string prefix = baseName(path) + ".";
  for (const std::string& name : namesIn(parentOf(path))) {
    std::string other = below(parentOf(path), name);
    if (name.starts_with(prefix) && identityOf(other) == identity) return other;
  }
  const std::optional<Writer> holder = writerOf(job.cluster, path);
  if (holder && (holder->proc != job.proc || holder->rank != rank)) return std::nullopt;
  return path;
}

OutputNames::Placed OutputNames::place(const Origin& origin, const Draft& draft, bool keepsOthers) {
  const std::string path = throughRealDirectory(draft.path);
  const Turns::Turn turn(paths_, path);
  Placed placed = placeAt(path, origin, draft, keepsOthers);
  placed.identity = identityOf(placed.path);
  return placed;
}

OutputNames::Placed OutputNames::placeAt(const std::string& path, const Origin& origin, const Draft& draft,
                                         bool keepsOthers) {
  const ClusterId cluster = origin.attempt.job.cluster;
  const Writer writer{origin.attempt.job.proc, draft.entry.tag, origin.attempt.number};
  const auto nameFor = [&](const Writer& whose) {
    // Only an array of batch jobs has gangs beyond its first job.
    if (origin.gang && whose.proc == 0) return fmt::format("{}.rank{}", path, whose.rank);
    const std::string ofJob = fmt::format("{}.job{}", path, JobId{cluster, whose.proc}.text());
    return whose.rank == 0 ? ofJob : fmt::format("{}.rank{}", ofJob, whose.rank);
  };
  const auto noteOn = [&](const std::string& moved) {
    return fmt::format("another {} is kept as {}", baseName(path), moved);
  };

  std::string note;
  struct stat facts{};
  const std::optional<Writer> holder = writerOf(cluster, path);
  const bool rival = holder && (holder->proc != writer.proc || holder->rank != writer.rank);
  const bool common = holder && !rival && holder->attempt == 0;
  // A later attempt was given its own file, which another's may match in size and time.
  const bool mayDescend = rival ? writer.attempt == 1 || !keepsOthers : !common;
  const bool taken = ::lstat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
                     !(mayDescend && draft.entry.given == stateOf(facts));
  if (taken && rival) {
    // What another rank has left in an earlier attempt gives way.
    const bool outdated = holder->proc == writer.proc && holder->attempt < writer.attempt;
    const bool yields =
        !outdated && std::pair(holder->proc, holder->rank) < std::pair(writer.proc, writer.rank);
    const bool alike = sameContents(draft.file, path);
    if (alike) {
      Writer owner = yields ? *holder : writer;
      if (!origin.gang) owner.attempt = 0;
      if (!yields || owner.attempt != holder->attempt) remember(cluster, path, owner);
      ::unlink(draft.file.c_str());
      return {path};
    }
    if (yields) {
      const std::string moved = moveAside(draft.file, nameFor(writer), draft.entry.given);
      return {moved, noteOn(moved)};
    }
    note = noteOn(moveAside(path, nameFor(*holder)));
  } else if (taken && (keepsOthers || common) && facts.st_size > 0 && !sameContents(draft.file, path)) {
    const std::string moved = moveAside(path, fmt::format("{}.before{}", path, origin.attempt.job.text()));
    note = fmt::format("the earlier {} is kept as {}", baseName(path), moved);
  }
  remember(cluster, path, writer);
  renameDraft(draft.file, path);
  return {path, note};
}

OutputNames::Lock::Lock(OutputNames& names, const Origin& origin, const std::string& path)
    : names_(names), origin_(origin), path_(throughRealDirectory(path)), turn_(names.paths_, path_) {}

std::optional<ProcId> OutputNames::Lock::claim() {
  const JobId job = origin_.attempt.job;
  if (const auto holder = names_.writerOf(job.cluster, path_)) return holder->proc;
  names_.remember(job.cluster, path_, {job.proc, 0, origin_.attempt.number});
  names_.sync(job.cluster);
  return std::nullopt;
}

void OutputNames::sync(ClusterId cluster) const {
  const ActingAs agent(std::nullopt);
  if (const Descriptor file(::open(pathOf(cluster).c_str(), O_RDONLY | O_CLOEXEC)); file)
    syncData(file.get(), pathOf(cluster));
}

void OutputNames::forget(ClusterId cluster) {
  const std::lock_guard lock(mutex_);
  clusters_.erase(cluster);
  ::unlink(pathOf(cluster).c_str());
}

}  // namespace gangway::transfer
