#include "agents/submit_host/event_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t markBytes = 20;

bool endsWith(int file, const std::string& text) {
  struct stat status{};
  const auto length = static_cast<off_t>(text.size());
  if (::fstat(file, &status) != 0 || status.st_size < length) return false;
  std::string tail(text.size(), '\0');
  return ::pread(file, tail.data(), tail.size(), status.st_size - length) == length && tail == text;
}

void append(const wire::LogEvent& event, bool unlessThere) {
  // Without O_NONBLOCK, a log that is a FIFO could stop every other log.
  const Descriptor log = openUsersFile(event.path, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK);
  if (!log) throw systemError("cannot open the event log " + event.path);
  const std::string entries = eventEntries(event);
  if (unlessThere && endsWith(log.get(), entries)) return;
  if (!writeAll(log.get(), entries)) throw systemError("cannot write the event log " + event.path);
}

}  // namespace

std::string eventEntries(const wire::LogEvent& event) {
  const std::string time = formatTime(event.time);
  std::string entries;
  for (ProcId proc = event.jobs.first; proc < event.jobs.end(); ++proc) {
    entries += fmt::format("{:03} ({:03}.{:03}.{:03}) {} {}...\n", event.type, number(event.jobs.cluster),
                           proc, event.node, time, event.text);
  }
  return entries;
}

EventLogWriter::EventLogWriter(const std::string& markPath, OwnerRules owners)
    : owners_(std::move(owners)), markFile_(openFile(markPath, O_RDWR | O_CREAT, 0600)) {
  std::array<char, markBytes> digits{};
  if (::pread(markFile_.get(), digits.data(), digits.size(), 0) == markBytes) {
    written_ = static_cast<std::uint64_t>(parseInteger(trim({digits.data(), digits.size()})).value_or(0));
  }
}

void EventLogWriter::write(const wire::LogEvent& event) {
  if (event.number <= written_) return;
  try {
    const ActingAs acting(owners_.rightsOf(event.owner));
    append(event, std::exchange(inDoubt_, false));
  } catch (const Error&) {
    mark(event.number);
    throw;
  }
  mark(event.number);
}

void EventLogWriter::mark(std::uint64_t number) {
  written_ = number;
  const std::string digits = fmt::format("{:{}}", number, markBytes);
  if (::pwrite(markFile_.get(), digits.data(), digits.size(), 0) < 0)
    throw systemError("cannot note a logged event");
}

}  // namespace gangway
