#include "core/os/log.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/stat.h>

#include <cstdio>

#include "core/text/error.hpp"

namespace gangway {
namespace {

std::unique_ptr<LogFile> ownLog;

}  // namespace

struct LogFile::State {
  std::shared_ptr<spdlog::details::thread_pool> writer;
  std::shared_ptr<spdlog::async_logger> logger;
};

LogFile::LogFile(const std::string& path) : state_(std::make_unique<State>()) {
  constexpr std::size_t fileBytes = std::size_t{16} << 20;
  constexpr std::size_t waitingLines = 2048;
  try {
    // It names users' files, in a directory that their jobs may pass through.
    spdlog::file_event_handlers handlers;
    handlers.after_open = [](const std::string& /*path*/, std::FILE* opened) {
      ::fchmod(::fileno(opened), 0600);
    };
    auto file = std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, fileBytes, 2, false, handlers);
    state_->writer = std::make_shared<spdlog::details::thread_pool>(waitingLines, 1);
    state_->logger = std::make_shared<spdlog::async_logger>("", std::move(file), state_->writer,
                                                            spdlog::async_overflow_policy::overrun_oldest);
  } catch (const spdlog::spdlog_ex& failure) {
    throw Error(failure.what());
  }
  state_->logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  state_->logger->flush_on(spdlog::level::info);
}

LogFile::~LogFile() = default;

void LogFile::write(Severity severity, std::string_view line) {
  state_->logger->log(severity == Severity::info ? spdlog::level::info : spdlog::level::warn,
                      spdlog::string_view_t(line.data(), line.size()));
}

void openLog(const std::string& path) {
  ownLog = std::make_unique<LogFile>(path);
}

void writeLog(Severity severity, std::string_view line) {
  if (ownLog) return ownLog->write(severity, line);
  fmt::print(stderr, "{}\n", line);
}

}  // namespace gangway
