#include "mpi/spawn/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "core/os/files.hpp"
#include "core/process/starter.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {

Output::~Output() {
  if (!thread_.joinable()) return;
  drain();
  close();
  thread_.join();
}

int Output::fileAt(const std::string& path) {
  Descriptor& file = files_[path];
  if (!file) file = Descriptor(openOutput(path.c_str(), kept_.contains(path)));
  return file.get();
}

void Output::adopt(const std::string& path, Descriptor file) {
  files_[path] = std::move(file);
  adopted_ = true;
}

Descriptor Output::direct(const std::string& path) {
  const int file = fileAt(path);
  return Descriptor(file < 0 ? -1 : ::fcntl(file, F_DUPFD_CLOEXEC, 0));
}

Descriptor Output::relayed(const std::string& path, std::optional<LineCutter> lines, Conduit conduit) {
  if (fileAt(path) < 0) return {};
  const std::string* name = &files_.find(path)->first;
  if (latestFile_ == nullptr) latestFile_ = name;
  return reader_.open(conduit, std::move(lines),
                      {[this, name] { return held_ <= window_ || !elsewhere_.contains(*name); },
                       [this, name](std::string bytes) {
                         latestFile_ = name;
                         pass(*name, std::move(bytes));
                       }});
}

void Output::start(std::set<std::string> elsewhere, std::size_t window) {
  elsewhere_ = std::move(elsewhere);
  window_ = window;
  if (!reader_.closed() || adopted_) startThread();
}

void Output::startThread() {
  thread_ = std::thread([this] { loop_.run(); });
}

void Output::append(std::string batch, std::function<void()> done) {
  // A batch that is cut short throws here, and not on the thread.
  for (FieldReader reader(batch); !reader.rest().empty(); reader.text()) reader.text();
  loop_.post([this, batch = std::move(batch), done = std::move(done)] {
    std::map<std::string, std::string> linesOf;
    for (FieldReader reader(batch); !reader.rest().empty();) {
      std::string& lines = linesOf[std::string(reader.text())];
      lines += reader.text();
    }
    for (const auto& [path, lines] : linesOf) write(path, lines);
    done();
  });
}

void Output::release(std::size_t bytes) {
  loop_.post([this, bytes] {
    held_ -= bytes;
    reader_.resume();
  });
}

void Output::drain() {
  if (std::exchange(draining_, true)) return;
  // Other nodes may have begun although this one has not, and their lines must not block the caller.
  if (!thread_.joinable() && adopted_) startThread();
  if (!thread_.joinable()) return handlers_.onDrained();
  loop_.post([this] {
    reader_.drain();
    handlers_.onDrained();
  });
}

void Output::close() {
  loop_.post([this, hasThread = thread_.joinable()] {
    // A network file system may report a full disk only now.
    for (auto& [path, file] : files_) {
      if (hasThread && file && ::close(file.release()) != 0) fail(path, errno);
    }
    loop_.stop();
    handlers_.onClosed();
  });
  // There may be lines to append if this node was stopped before it began, and another was not.
  if (!thread_.joinable()) loop_.run();
}

std::string Output::latestFile() const {
  const std::string* name = latestFile_;
  return name != nullptr ? *name : "";
}

void Output::pass(const std::string& path, std::string lines) {
  if (!elsewhere_.contains(path)) return write(path, lines);
  held_ += lines.size();
  handlers_.onLines(path, std::move(lines));
}

void Output::write(const std::string& path, std::string_view lines) {
  const auto found = files_.find(path);
  if (found == files_.end() || !found->second) return;
  Descriptor& file = found->second;
  if (writeAll(file.get(), lines)) return;
  const int cause = errno;
  file.close();
  // A FIFO's reader is free to lose interest.
  if (cause != EPIPE) fail(path, cause);
}

void Output::fail(const std::string& path, int cause) const {
  handlers_.onFault(
      {HoldCode::outputTransfer, cause,
       fmt::format("cannot write the output file {}: {}; make room for it, or change output and error", path,
                   std::strerror(cause))});
}

}  // namespace gangway::mpi
