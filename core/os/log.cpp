#include "core/os/log.hpp"

#include <fcntl.h>
#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "core/os/files.hpp"
#include "core/os/invariant.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/quantities.hpp"

namespace gangway {
namespace {

std::unique_ptr<LogFile> ownLog;
std::string ownLogPath;
void (*invariantHandler)(const std::string&) = nullptr;

// After a rotation that could not open its new file, spdlog's sink writes to a null stream. This one drops
// that sink, and tries a new one each second.
class ReopeningSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit ReopeningSink(std::string path) : path_(std::move(path)) { open(); }

 private:
  void open() {
    constexpr std::size_t fileBytes = std::size_t{16} << 20;
    lastOpened_ = timeSinceBoot();
    spdlog::file_event_handlers handlers;
    handlers.after_open = [](const std::string& /*path*/, std::FILE* opened) {
      // It names users' files, in a directory that their jobs may pass through.
      ::fchmod(::fileno(opened), 0600);
      ::fcntl(::fileno(opened), F_SETFD, FD_CLOEXEC);
    };
    file_.emplace(path_, fileBytes, std::size_t{2}, false, handlers);
    file_->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  }

  void sink_it_(const spdlog::details::log_msg& line) override {
    if (!file_ && timeSinceBoot() - lastOpened_ >= std::chrono::seconds(1)) open();
    try {
      if (file_) file_->log(line);
    } catch (const spdlog::spdlog_ex&) {
      file_.reset();
      throw;
    }
  }

  void flush_() override {
    if (file_) file_->flush();
  }

  std::string path_;
  std::optional<spdlog::sinks::rotating_file_sink_st> file_;
  Duration lastOpened_{};
};

}  // namespace

struct LogFile::State {
  std::shared_ptr<spdlog::async_logger> logger;
  // Last, so that its thread has ended before the file is closed.
  std::shared_ptr<spdlog::details::thread_pool> writer;
};

LogFile::LogFile(const std::string& path) : state_(std::make_unique<State>()) {
  constexpr std::size_t waitingLines = 2048;
  try {
    auto file = std::make_shared<ReopeningSink>(path);
    state_->writer = std::make_shared<spdlog::details::thread_pool>(waitingLines, 1);
    state_->logger = std::make_shared<spdlog::async_logger>("", std::move(file), state_->writer,
                                                            spdlog::async_overflow_policy::overrun_oldest);
  } catch (const spdlog::spdlog_ex& failure) {
    throw Error(failure.what());
  }
  state_->logger->flush_on(spdlog::level::info);
}

LogFile::~LogFile() = default;

void LogFile::write(Severity severity, std::string_view line) {
  state_->logger->log(severity == Severity::info ? spdlog::level::info : spdlog::level::warn,
                      spdlog::string_view_t(line.data(), line.size()));
}

void openLog(const std::string& path) {
  ownLog = std::make_unique<LogFile>(path);
  ownLogPath = path;
}

void writeLog(Severity severity, std::string_view line) {
  if (ownLog) return ownLog->write(severity, line);
  // Not fmt::print, which throws if nobody reads: this is called where exceptions are caught last.
  std::ignore = writeAll(STDERR_FILENO, std::string(line) + "\n");
}

void handleBrokenInvariants(void (*handler)(const std::string& message)) {
  invariantHandler = handler;
}

void invariantBroken(std::string_view what, const char* file, int line) {
  const std::string_view path = file;
  const std::string message =
      fmt::format("{}:{}: an invariant is broken: {}", path.substr(path.rfind('/') + 1), line, what);
  if (invariantHandler != nullptr) invariantHandler(message);
  const std::string text = fmt::format(
      "{} fatal: {}; this is a bug in Gangway, which stops before it stores more; please report this line\n",
      formatTime(currentTime()), message);
  // The log's thread would be too late, so the line is written here. A stalled disk delays the end by 2 s.
  ::alarm(2);
  std::ignore = writeAll(STDERR_FILENO, text);
  if (const int fd = ::open(ownLogPath.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC); fd >= 0)
    std::ignore = writeAll(fd, text);
  std::abort();
}

}  // namespace gangway
