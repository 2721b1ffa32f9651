#include "launcher/jobs/own_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

#include "core/os/files.hpp"
#include "core/transport/socket.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/following.hpp"

namespace gangway {
namespace {

void copyInput(const Descriptor& to) {
  std::array<char, stream::pieceBytes> buffer;
  while (true) {
    // A terminal is read only when it has something, so that `gangway run … &` leaves it to the shell.
    pollfd entry{STDIN_FILENO, POLLIN};
    ::poll(&entry, 1, -1);
    const ssize_t bytes = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (bytes < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    // EIO is the terminal's answer to a command in the background.
    if (bytes < 0 && errno != EIO)
      printWarning(systemError("the job's input ends early: cannot read standard input").what());
    if (bytes <= 0 || !writeAll(to.get(), {buffer.data(), static_cast<std::size_t>(bytes)})) return;
  }
}

}  // namespace

bool inputIsNull() {
  struct stat input{};
  struct stat null{};
  return ::fstat(STDIN_FILENO, &input) == 0 && ::stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
         input.st_rdev == null.st_rdev;
}

bool outputsAreMerged() {
  struct stat output{};
  struct stat error{};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

Descriptor OwnInput::open() {
  if (!copy_) {
    auto [reading, writing] = socketPair();
    copy_ = std::move(reading);
    std::signal(SIGTTIN, SIG_IGN);
    std::thread([to = std::move(writing)] { copyInput(to); }).detach();
  }
  Descriptor another(::fcntl(copy_.get(), F_DUPFD_CLOEXEC, 0));
  if (!another) throw systemError("cannot pass on standard input");
  return another;
}

OwnOutput::OwnOutput(Loop& loop, std::function<void()> onFailure)
    : onFailure_(std::move(onFailure)), output_(std::in_place, loop) {
  if (!outputsAreMerged()) error_.emplace(loop);
}

std::exception_ptr OwnOutput::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void OwnOutput::write(stream::Lane lane, std::string bytes, std::function<void()> then) {
  const bool isError = lane == stream::Lane::error;
  (isError && error_ ? *error_ : *output_)
      .run(
          [this, isError, bytes = std::move(bytes)] {
            try {
              if (!failure()) writeOut(isError ? STDERR_FILENO : STDOUT_FILENO, bytes);
            } catch (const Error&) {
              const std::lock_guard lock(mutex_);
              failure_ = std::current_exception();
            }
          },
          [this, then = std::move(then)] {
            if (failure()) return onFailure_();
            if (then) then();
          });
}

void OwnOutput::finish() {
  output_.reset();
  error_.reset();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace gangway
