#include "core/process/starter.hpp"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <utility>

#include "core/process/start_fault.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

// What a child that gives up writes to the pipe that all children share.
struct Failure {
  pid_t pid;
  StartStep step;
  int errorNumber;
  std::array<char, 1024> path;
  std::array<char, 128> firstBytes;
};
static_assert(sizeof(Failure) <= PIPE_BUF, "a longer write would not be atomic");

int openStream(const char* path, int flags) {
  const int fd = ::open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
  if (fd >= 0) ::fcntl(fd, F_SETFL, flags & O_APPEND);
  return fd;
}

// Fails where a container's filter of system calls forbids clone3.
pid_t forkIntoCgroup(int directory) {
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<std::uint64_t>(directory);
  return static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
}

// All that needs memory is made before the fork; become() makes only async-signal-safe calls.
class Child {
 public:
  Child(const ProcessPlan& plan, const Handover& handover, int failures)
      : plan_(plan), handover_(handover), failures_(failures) {
    arguments_.push_back(plan.executable.c_str());
    for (const std::string& argument : plan.arguments) arguments_.push_back(argument.c_str());
    arguments_.push_back(nullptr);
    for (const std::string& entry : plan.environment) environment_.push_back(entry.c_str());
    environment_.push_back(nullptr);
    kept_ = {failures, handover.input, handover.output, handover.error, handover.channel};
    if (const MountNamespace* space = handover.mountNamespace)
      kept_.insert(kept_.end(), {space->handle.get(), space->mounts.descriptor()});
    std::ranges::sort(kept_);
    for (const ResourceLimit& limit : plan.limits) {
      if (limit.resource == RLIMIT_MEMLOCK) earlyLimits_.push_back(limit);
    }
    if (plan.threads.empty()) return;
    binding_.resize(std::ranges::max(plan.threads) / CPU_SETSIZE + 1);
    for (const std::uint32_t thread : plan.threads) CPU_SET_S(thread, bindingBytes(), binding_.data());
  }

  [[noreturn]] void become(bool bornInCgroup) const {
    ::setsid();
    if (handover_.cgroup >= 0 && !bornInCgroup)
      join(::openat(handover_.cgroup, "cgroup.procs", O_WRONLY | O_CLOEXEC));
    for (const int tasks : handover_.cgroupTasks) join(tasks);
    closeTheRest();
    if (handover_.mountNamespace != nullptr) enter(*handover_.mountNamespace);
    if (handover_.killPriority != 0) setKillPriority();
    // While it may still lift a hard limit.
    applyResourceLimits(earlyLimits_);
    // Before the parent-death signal is set, which a change of user would clear.
    if (plan_.user && !becomeUser(*plan_.user)) fail(StartStep::user, plan_.user->name);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent_) ::_exit(127);
    if (handover_.adoptsOrphans) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    restoreSignals();
    if (plan_.umask) ::umask(*plan_.umask);
    if (!binding_.empty() && ::sched_setaffinity(0, bindingBytes(), binding_.data()) != 0) {
      fail(StartStep::binding, plan_.executable);
    }
    if (::chdir(plan_.directory.c_str()) != 0) fail(StartStep::directory, plan_.directory);
    redirect(STDIN_FILENO, handover_.input, plan_.input);
    redirect(STDOUT_FILENO, handover_.output, plan_.output);
    const bool together = handover_.error < 0 && plan_.error == plan_.output;
    redirect(STDERR_FILENO, together && handover_.output < 0 ? STDOUT_FILENO : handover_.error, plan_.error);
    if (handover_.terminal && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0)
      fail(StartStep::input, "the terminal");
    // What was handed over may lack close-on-exec.
    ::close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC);
    if (handover_.channel >= 0) {
      ::dup2(handover_.channel, channelDescriptor);
      ::fcntl(channelDescriptor, F_SETFD, 0);
    }
    // Last, since a low limit on open files would refuse the descriptors above.
    applyResourceLimits(plan_.limits);
    ::execve(arguments_[0], const_cast<char* const*>(arguments_.data()),
             const_cast<char* const*>(environment_.data()));
    fail(StartStep::program, plan_.executable);
  }

 private:
  std::size_t bindingBytes() const { return binding_.size() * sizeof(cpu_set_t); }

  void join(int members) const {
    if (members < 0 || ::write(members, "0", 1) != 1) fail(StartStep::cgroup, plan_.executable);
  }

  void enter(const MountNamespace& space) const {
    const PrivateTmp* own = handover_.privateTmp;
    const mode_t outputMode = 0666 & ~plan_.umask.value_or(022);
    if (!(own != nullptr ? enterPrivateTmp(space, *own, plan_.user, outputMode) : space.enter()))
      fail(StartStep::privateTmp, plan_.executable);
    ::close(space.handle.get());
    ::close(space.mounts.descriptor());
  }

  // While it is still root, which keeps the job's user from lowering it again.
  void setKillPriority() const {
    const Descriptor file(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    std::ignore = ::write(file.get(), killPriority_.data(), killPriority_.size());
  }

  // Not left to the exec: a child that waits for a disk would keep its parent's connections from closing, and
  // a job's paths could reach its parent's files through /proc/self/fd.
  void closeTheRest() const {
    unsigned first = STDERR_FILENO + 1;
    for (const int fd : kept_) {
      if (std::cmp_less(fd, first)) continue;
      const auto kept = static_cast<unsigned>(fd);
      if (kept > first) ::close_range(first, kept - 1, 0);
      first = kept + 1;
    }
    ::close_range(first, UINT_MAX, 0);
  }

  static void restoreSignals() {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  void redirect(int stream, int given, const std::string& path) const {
    const bool reading = stream == STDIN_FILENO;
    if (given < 0)
      given = reading
                  ? openInput(path.c_str())
                  : openOutput(path.c_str(), stream == STDOUT_FILENO ? plan_.keepOutput : plan_.keepError);
    if (given < 0 || ::dup2(given, stream) < 0) fail(reading ? StartStep::input : StartStep::output, path);
    // If the parent had this stream closed, the file was opened in its place, and dup2() did nothing.
    if (given == stream) ::fcntl(stream, F_SETFD, 0);
  }

  [[noreturn]] void fail(StartStep step, const std::string& path) const {
    Failure failure{.pid = ::getpid(), .step = step, .errorNumber = errno};
    path.copy(failure.path.data(), failure.path.size() - 1);
    if (step == StartStep::program) {
      std::ignore = ::read(openInput(path.c_str()), failure.firstBytes.data(), failure.firstBytes.size() - 1);
    }
    std::ignore = ::write(failures_, &failure, sizeof failure);
    ::_exit(127);
  }

  const ProcessPlan& plan_;
  const Handover& handover_;
  int failures_;
  pid_t parent_ = ::getpid();
  std::string killPriority_ = std::to_string(handover_.killPriority);
  std::vector<const char*> arguments_;
  std::vector<const char*> environment_;
  std::vector<cpu_set_t> binding_;
  std::vector<ResourceLimit> earlyLimits_;
  // Sorted; -1 for none.
  std::vector<int> kept_;
};

}  // namespace

int openInput(const char* path) {
  return openStream(path, O_RDONLY);
}

int openOutput(const char* path, bool keep) {
  return openStream(path, O_WRONLY | O_CREAT | O_APPEND | (keep ? 0 : O_TRUNC));
}

Starter::Starter() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
  failuresIn_ = Descriptor(ends[0]);
  failuresOut_ = Descriptor(ends[1]);
  ::fcntl(failuresIn_.get(), F_SETFL, O_NONBLOCK);
}

pid_t Starter::start(const ProcessPlan& plan, const Handover& handover) {
  if (plan.container) return start(throughApptainer(plan), handover);
  const Child child(plan, handover, failuresOut_.get());
  // The child must not run this program's signal handlers.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t pid = handover.cgroup >= 0 ? forkIntoCgroup(handover.cgroup) : -1;
  const bool bornInCgroup = pid >= 0;
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer does not know _Fork(), so the child could inherit one of its locks and spin for ever.
  // After fork() it gives the child a thread, with which that could not enter a mount namespace.
  if (!bornInCgroup) pid = handover.mountNamespace == nullptr ? ::fork() : ::_Fork();
#else
  if (!bornInCgroup) pid = ::_Fork();
#endif
  if (pid == 0) child.become(bornInCgroup);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw systemError("cannot make a process for " + plan.executable);
  return pid;
}

std::optional<Fault> Starter::faultOf(pid_t child) {
  Failure failure;
  while (::read(failuresIn_.get(), &failure, sizeof failure) == sizeof failure) {
    faults_[failure.pid] =
        startFault(failure.step, failure.errorNumber, failure.path.data(), failure.firstBytes.data());
  }
  auto found = faults_.extract(child);
  if (found.empty()) return std::nullopt;
  return std::move(found.mapped());
}

}  // namespace gangway
