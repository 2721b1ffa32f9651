#include "agents/submit_host/log_append.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "agents/submit_host/sendmail.hpp"
#include "core/model/mail_terms.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

// It fits into a pipe, in case the log is one.
constexpr std::size_t bytesPerAppend = 60'000;
// Others may have appended to the file between the two steps.
constexpr std::int64_t bytesExamined = std::int64_t{4} << 20;

}  // namespace

LogAppend::LogAppend(LogName name, const EventBacklog::Log& log) : name_(std::move(name)) {
  if (!log.events.empty()) mode_ = 0600 | (0666 & ~log.events.front().umask);
  if (log.open) offset_ = log.open->offset;
  if (isMail()) {
    // Any other event is the notice of a gap.
    if (log.events.front().type == mailEventType) text_ = log.events.front().text;
    ends_.push_back(text_.size());
    return;
  }
  for (const wire::LogEvent& event : log.events) {
    const std::string time = formatTime(event.time);
    for (ProcId proc = event.jobs.first; proc < event.jobs.end(); ++proc) {
      if (log.open ? ends_.size() == log.open->entries : text_.size() >= bytesPerAppend) return;
      text_ += fmt::format("{:03} ({:03}.{:03}.{:03}) {} {}...\n", event.type, number(event.jobs.cluster),
                           proc, event.node, time, event.text);
      ends_.push_back(text_.size());
    }
  }
}

bool LogAppend::isMail() const {
  return name_.path.starts_with(mailScheme);
}

void LogAppend::open(const OwnerRules& owners) {
  rights_ = owners.rightsOf(name_.owner);
  if (isMail()) return;
  const ActingAs acting(rights_);
  // Without O_NONBLOCK, a log that is a FIFO could keep its thread for good.
  constexpr int flags = O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK;
  file_ = openUsersFile(name_.path, flags | O_EXCL, mode_);
  // The agent's own umask must not narrow it.
  if (file_) ::fchmod(file_.get(), mode_);
  if (!file_) file_ = openUsersFile(name_.path, flags, mode_);
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0)
    throw systemError("cannot open the event log " + name_.path);
  if (offset_ && S_ISREG(status.st_mode) && status.st_size > *offset_) {
    examine(status.st_size);
  } else {
    offset_ = status.st_size;
  }
  if (found_) file_.close();
}

void LogAppend::examine(std::int64_t size) {
  std::string tail(static_cast<std::size_t>(std::min(size - *offset_, bytesExamined)), '\0');
  const auto count = ::pread(file_.get(), tail.data(), tail.size(), *offset_);
  if (count < 0) throw systemError("cannot read the event log " + name_.path);
  tail.resize(static_cast<std::size_t>(count));
  const auto alike = static_cast<std::size_t>(std::ranges::mismatch(tail, text_).in1 - tail.begin());
  if (tail.find(text_) != std::string::npos) {
    found_ = ends_.size();
  } else if (alike == tail.size()) {
    present_ = alike;
  } else {
    found_ = static_cast<std::size_t>(std::ranges::upper_bound(ends_, alike) - ends_.begin());
  }
}

void LogAppend::write() {
  if (isMail()) {
    if (!text_.empty()) sendMail(std::string_view(name_.path).substr(mailScheme.size()), text_, rights_);
    return;
  }
  Descriptor file = std::move(file_);
  // The owner's quota applies.
  const ActingAs acting(rights_);
  // NFS tells of a full disk only at the close.
  if (!writeAll(file.get(), std::string_view(text_).substr(present_)) || ::close(file.release()) != 0)
    throw systemError("cannot write the event log " + name_.path);
}

}  // namespace gangway
