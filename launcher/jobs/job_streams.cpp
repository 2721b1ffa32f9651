#include "launcher/jobs/job_streams.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <thread>

#include "core/attributes/job.hpp"
#include "core/os/files.hpp"
#include "core/os/spool.hpp"
#include "core/os/system.hpp"
#include "launcher/client/client.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

constexpr off_t turnBytes = off_t{1} << 20;
// Closing an inotify descriptor stalls its process for about 10 ms. A gang that is over sooner than this has
// its output copied at its end, and never pays that.
constexpr Duration unwatchedStart = std::chrono::milliseconds(300);
// Only where the system has no watcher to spare.
constexpr int unwatchedPeriodMilliseconds = 100;

std::string streamsDirectory(const Home& home) {
  return home.root + "/streams";
}

Descriptor makeFifo(const std::string& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw systemError("cannot make " + path);
  // Holding both ends, this neither waits for the job nor sees an end between its attempts.
  return openFile(path, O_RDWR | O_NONBLOCK);
}

bool inputIsNull() {
  struct stat input{};
  struct stat null{};
  return ::fstat(STDIN_FILENO, &input) == 0 && ::stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
         input.st_rdev == null.st_rdev;
}

void feedInput(const std::string& directory, Descriptor writer,
               const std::shared_ptr<std::atomic<bool>>& used) {
  // Returns once the job has opened its end. Until then `writer` keeps the job from seeing an early end.
  const Descriptor fifo(::open((directory + "/in").c_str(), O_WRONLY | O_CLOEXEC));
  *used = true;
  writer.close();
  std::array<char, 65536> buffer;
  while (fifo) {
    // A terminal is read only when it has something, so that `gangway run … &` leaves it to the shell.
    pollfd entry{STDIN_FILENO, POLLIN};
    ::poll(&entry, 1, -1);
    const ssize_t bytes = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (bytes < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    // EIO is the terminal's answer to a command in the background.
    if (bytes < 0 && errno != EIO)
      printWarning(systemError("the job's input ends early: cannot read standard input").what());
    if (bytes <= 0 || !writeAll(fifo.get(), {buffer.data(), static_cast<std::size_t>(bytes)})) break;
  }
}

}  // namespace

JobStreams::JobStreams(const Home& home, bool gang)
    : directory_(streamsDirectory(home) + "/XXXXXX"),
      gang_(gang),
      watchAt_(timeSinceBoot() + unwatchedStart) {
  if (::mkdir(streamsDirectory(home).c_str(), 0700) != 0 && errno == ENOENT) throw noPoolError(home);
  if (::mkdtemp(directory_.data()) == nullptr) {
    const char* remedy =
        errno == ENOENT ? "; start this host's agent, or have that link lead to a directory that you both see"
                        : "";
    throw Error(systemError("cannot make a directory in " + streamsDirectory(home)).what() +
                std::string(remedy));
  }
  attendance_ = attendSpools(directory_);
  if (gang) attributes_.set(attr::spoolStreams, true);
  for (std::size_t stream = 0; stream < outputs_.size(); ++stream) {
    const std::string path = directory_ + (stream == 0 ? "/out" : "/err");
    outputs_.at(stream) = gang ? openFile(path, O_RDWR | O_CREAT, 0600) : makeFifo(path);
    attributes_.set(stream == 0 ? attr::out : attr::err, path);
  }
  if (inputIsNull()) return;
  const Descriptor bothEnds = makeFifo(directory_ + "/in");
  input_ = openFile(directory_ + "/in", O_WRONLY);
  attributes_.set(attr::in, directory_ + "/in");
}

JobStreams::~JobStreams() {
  for (const char* name : {"/in", "/out", "/err"}) ::unlink((directory_ + name).c_str());
  ::rmdir(directory_.c_str());
}

void JobStreams::startInput() {
  if (input_) std::thread(feedInput, directory_, std::move(input_), used_).detach();
}

std::vector<pollfd> JobStreams::waits() const {
  if (gang_) return {pollfd{events_ ? events_->descriptor() : -1, POLLIN}};
  return {{outputs_[0].get(), POLLIN}, {outputs_[1].get(), POLLIN}};
}

int JobStreams::waitLimit() const {
  if (gang_ && !events_) return static_cast<int>(std::max(watchAt_ - timeSinceBoot(), Duration{}).count());
  return watched_ ? -1 : unwatchedPeriodMilliseconds;
}

void JobStreams::watchFiles() {
  events_.emplace();
  watched_ = events_->watch(directory_ + "/out", IN_MODIFY) && events_->watch(directory_ + "/err", IN_MODIFY);
}

bool JobStreams::copyOutput() {
  if (gang_ && !events_ && timeSinceBoot() >= watchAt_) watchFiles();
  if (events_) events_->discard();
  bool more = false;
  for (std::size_t stream = 0; stream < outputs_.size(); ++stream) {
    const int file = outputs_.at(stream).get();
    const off_t copied = copyAvailable(file, stream == 0 ? STDOUT_FILENO : STDERR_FILENO, turnBytes);
    if (copied > 0) *used_ = true;
    more = more || copied >= turnBytes;
    const off_t position = gang_ ? ::lseek(file, 0, SEEK_CUR) : 0;
    if (position / turnBytes > std::max(position - copied, off_t{0}) / turnBytes)
      releaseSpool(file, position);
  }
  return more;
}

bool isForegroundStream(const Home& home, const std::string& path) {
  return path.starts_with(streamsDirectory(home) + "/");
}

}  // namespace gangway
