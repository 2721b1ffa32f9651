#include "agents/transfer/consoles.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "agents/transfer/paths.hpp"
#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

// Streamed output goes in batches, so that a talkative job costs the submit host little.
constexpr Duration streamPeriod = 200ms;

// The next piece to append. Where other nodes write too, it ends with a line if it can.
std::string pieceAt(const Console& console, std::int64_t offset, off_t size, bool last) {
  if (offset >= size) return {};
  const Descriptor file = openUsersFile(console.local, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  std::string piece(std::min(static_cast<std::size_t>(size - offset), chunkBytes), '\0');
  const ssize_t got = file ? ::pread(file.get(), piece.data(), piece.size(), offset) : -1;
  if (got < 0) throw FileError::fromErrno("cannot read the job's " + baseName(console.local));
  piece.resize(static_cast<std::size_t>(got));
  if (!console.shared || (last && offset + got == size)) return piece;
  const std::size_t lineEnd = piece.rfind('\n');
  if (lineEnd != std::string::npos || piece.size() < chunkBytes) piece.resize(lineEnd + 1);
  return piece;
}

// Notices that the job has emptied a console, as "> /dev/stderr" does, so that what it writes next follows
// what the submit host has already. It is kept beside the console, for the next agent too.
class Restarts {
 public:
  explicit Restarts(const Console& console) : console_(console), path_(console.local + ".sent") {
    if (::access(path_.c_str(), F_OK) != 0) return;
    const std::string stored = readFile(path_);
    const std::size_t space = std::min(stored.find(' '), stored.size());
    skipped_ = parseInteger(stored.substr(0, space)).value_or(0);
    head_ = stored.substr(std::min(space + 1, stored.size()));
  }

  bool any() const { return skipped_ > 0; }

  // Where to go on in the file, now that the submit host has `taken` bytes.
  std::int64_t positionAt(std::int64_t taken, off_t size) {
    constexpr off_t headBytes = 256;
    const std::string head = pieceAt({.local = console_.local}, 0, std::min(size, headBytes), true);
    // A file in which nothing has been seen yet cannot have been emptied.
    const bool emptied =
        (size > 0 || !head_.empty()) && (taken - skipped_ > size || !head.starts_with(head_));
    if (emptied || taken < skipped_ || head != head_) {
      if (emptied || taken < skipped_) skipped_ = taken;
      head_ = head;
      replaceFile(path_, std::to_string(skipped_) + " " + head_);
    }
    return taken - skipped_;
  }

 private:
  const Console& console_;
  std::string path_;
  // What the submit host had when the file was last found emptied.
  std::int64_t skipped_ = 0;
  // How the file began when it was last read.
  std::string head_;
};

// Says whether the job has ever emptied the console after some of it was passed on.
bool appendConsole(TransferClient& client, const TransferPlan& plan, const Console& console, off_t size,
                   bool last) {
  Restarts restarts(console);
  client.call([&](const Link& link) {
    // The first is empty, and only asks where to go on.
    Append part{.origin = plan.origin, .path = console.destination};
    do {
      link.send(part);
      part.offset = link.receiveOnly<Position>().offset;
      part.bytes =
          pieceAt(console, size < 0 ? part.offset : restarts.positionAt(part.offset, size), size, last);
    } while (!part.bytes.empty());
    link.send(End{});
  });
  return restarts.any();
}

}  // namespace

off_t sizeOf(const Console& console) {
  struct stat facts{};
  if (::lstat(console.local.c_str(), &facts) == 0) return S_ISREG(facts.st_mode) ? facts.st_size : -1;
  if (errno == ENOENT) return -1;
  throw FileError::fromErrno("cannot read the job's " + baseName(console.local));
}

void makeConsoles(const TransferPlan& plan) {
  for (const Console& console : plan.consoles) {
    const Descriptor file = openUsersFile(console.local, O_WRONLY | O_CREAT, 0600);
    if (!file) throw FileError::fromErrno("cannot make " + console.local);
    ::fchmod(file.get(), (0666 & ~plan.umask) | 0600);
    if (!console.alias.empty()) std::ignore = ::link(console.local.c_str(), console.alias.c_str());
  }
}

void streamConsoles(TransferClient& client, const TransferPlan& plan, Duration age) {
  const bool anyStreamed = std::ranges::any_of(plan.consoles, &Console::streamed);
  if (!anyStreamed && std::ranges::none_of(plan.consoles, &Console::watched)) return;
  const Duration period = anyStreamed ? streamPeriod : watchPeriod;
  std::vector<off_t> seen(plan.consoles.size(), -1);
  for (;; client.pause(period), age += period) {
    const bool watching = age > Duration{} && age % watchPeriod == Duration{};
    for (std::size_t index = 0; index < seen.size(); ++index) {
      const Console& console = plan.consoles[index];
      if (!console.streamed && !(console.watched && watching)) continue;
      const off_t size = sizeOf(console);
      // Only a file that the user asked to have streamed is worth a call to empty it.
      if (size <= 0 && !console.streamed) continue;
      if (seen[index] == size) continue;
      appendConsole(client, plan, console, size, false);
      seen[index] = size;
    }
  }
}

bool finishConsole(TransferClient& client, const TransferPlan& plan, const Console& console) {
  const off_t size = sizeOf(console);
  // A first append may empty its destination. If the file is gone, an earlier agent may have delivered it
  // whole.
  if (size < 0) return true;
  const bool emptied = appendConsole(client, plan, console, size, true);
  return !emptied || console.shared || console.accumulates;
}

}  // namespace gangway::transfer
