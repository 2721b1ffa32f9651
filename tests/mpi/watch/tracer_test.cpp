// A child is stopped in the middle of calls that a stop cuts short, and reports by its status whether it
// could tell.
#include "mpi/watch/tracer.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#include "core/os/files.hpp"
#include "mpi/watch/processes.hpp"
#include "mpi/watch/snapshot.hpp"

#if defined(__x86_64__)
namespace gangway::watch {
namespace {

class Tracing : public testing::Test {
 protected:
  Tracing() {
    for (std::size_t at = 0; at < data.size(); ++at) data[at] = static_cast<char>(at % 251);
  }
  ~Tracing() override {
    if (child > 0 && ::kill(child, SIGKILL) == 0) childsVerdict();
  }

  void makePipe() {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }
  void makeSockets(int type = SOCK_STREAM) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, type, 0, ends.data()), 0);
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }

  // `program` gets its end, and says whether all was well.
  void start(const std::function<bool(int)>& program) {
    child = ::fork();
    if (child == 0) {
      ours = Descriptor();
      ::_exit(program(theirs.get()) ? 0 : 1);
    }
    theirs = Descriptor();
  }
  void awaitSleep() const {
    for (char state = 0; (state = stateOf(child, child).state) != 'S' && state != 'Z';)
      std::this_thread::yield();
  }
  void stopInItsCall() const {
    awaitSleep();
    while (!stopBriefly(child, child, 64)) {
      if (isStillTraced(child) || stateOf(child, child).state == 'Z') break;
    }
  }
  bool childsVerdict() {
    int status = 0;
    while (::waitpid(child, &status, __WALL) == child && WIFSTOPPED(status)) continue;
    while (isStillTraced(child)) std::this_thread::yield();
    child = 0;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
  }
  std::string received() const {
    std::string all;
    std::array<char, 65536> bytes;
    for (ssize_t count = 0; (count = ::read(ours.get(), bytes.data(), bytes.size())) > 0;)
      all.append(bytes.data(), static_cast<std::size_t>(count));
    return all;
  }
  void expectAllToArrive(const std::function<ssize_t(int)>& write) {
    start([&](int end) { return write(end) == std::ssize(data); });
    stopInItsCall();
    EXPECT_TRUE(received() == data);
    EXPECT_TRUE(childsVerdict());
  }
  // The child is stopped when it has "ab", and wants four bytes.
  void expectAReadToWait(const std::function<ssize_t(int, char*)>& read) {
    ASSERT_TRUE(writeAll(ours.get(), "ab"));
    start([&](int end) {
      std::array<char, 8> bytes{};
      return read(end, bytes.data()) == 4 && std::string_view(bytes.data()) == "abcd";
    });
    stopInItsCall();
    awaitSleep();
    ::send(ours.get(), "cd", 2, MSG_NOSIGNAL);
    EXPECT_TRUE(childsVerdict());
  }
  std::array<iovec, 4> pieces() {
    return {{{data.data(), 10},
             {&data[10], 0},
             {&data[10], 999'990},
             {&data[1'000'000], data.size() - 1'000'000}}};
  }

  std::string data = std::string(3 << 20, '\0');
  Descriptor ours;
  Descriptor theirs;
  pid_t child = 0;
};

TEST_F(Tracing, AWriteToAPipeIsFinished) {
  makePipe();
  expectAllToArrive([&](int end) { return ::write(end, data.data(), data.size()); });
  makePipe();
  expectAllToArrive([&](int end) { return ::writev(end, pieces().data(), 4); });
}

TEST_F(Tracing, ASendIsFinished) {
  makeSockets();
  expectAllToArrive([&](int end) { return ::send(end, data.data(), data.size(), MSG_NOSIGNAL); });
  makeSockets();
  expectAllToArrive([&](int end) {
    auto parts = pieces();
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    return ::sendmsg(end, &message, 0);
  });
  const Descriptor file(::memfd_create("data", 0));
  ASSERT_TRUE(writeAll(file.get(), data));
  makeSockets();
  expectAllToArrive([&](int end) {
    off_t from = 0;
    return ::sendfile(end, file.get(), &from, data.size());
  });
}

TEST_F(Tracing, AWriteToATerminalIsFinished) {
  ours = Descriptor(::posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_EQ(::unlockpt(ours.get()), 0);
  theirs = openFile(::ptsname(ours.get()), O_RDWR | O_NOCTTY);
  termios modes{};
  ::tcgetattr(theirs.get(), &modes);
  ::cfmakeraw(&modes);
  ::tcsetattr(theirs.get(), TCSANOW, &modes);
  expectAllToArrive([&](int end) { return ::write(end, data.data(), data.size()); });
}

TEST_F(Tracing, AReadThatWaitsForAllIsFinished) {
  makeSockets();
  expectAReadToWait([](int end, char* bytes) { return ::recv(end, bytes, 4, MSG_WAITALL); });
  makeSockets();
  expectAReadToWait([](int end, char* bytes) {
    const int least = 4;
    ::setsockopt(end, SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least);
    return ::read(end, bytes, 7);
  });
}

TEST_F(Tracing, ABatchOfDatagramsIsFinished) {
  constexpr std::size_t size = 4096;
  std::vector<iovec> parts(data.size() / size);
  std::vector<mmsghdr> messages(parts.size());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    parts[at] = {&data[at * size], size};
    messages[at].msg_hdr = {.msg_iov = &parts[at], .msg_iovlen = 1};
  }
  makeSockets(SOCK_SEQPACKET);
  expectAllToArrive([&](int end) {
    return ssize_t{size} * ::sendmmsg(end, messages.data(), static_cast<unsigned>(messages.size()), 0);
  });
  makeSockets(SOCK_DGRAM);
  expectAReadToWait([&](int end, char* bytes) {
    parts[0] = {bytes, 2};
    parts[1] = {bytes + 2, 2};
    return 2 * ::recvmmsg(end, messages.data(), 2, 0, nullptr);
  });
}

TEST_F(Tracing, AWaitThatTheKernelDoesNotResumeIsMadeAgain) {
  makeSockets();
  start([](int end) {
    const int events = ::epoll_create1(0);
    epoll_event event{.events = EPOLLIN};
    return ::epoll_ctl(events, EPOLL_CTL_ADD, end, &event) == 0 && ::epoll_wait(events, &event, 1, -1) == 1;
  });
  stopInItsCall();
  awaitSleep();
  ::send(ours.get(), "x", 1, MSG_NOSIGNAL);
  EXPECT_TRUE(childsVerdict());
}

TEST_F(Tracing, ASignalThatIsIgnoredDoesNotEndTheRest) {
  makePipe();
  start([&](int end) {
    std::signal(SIGUSR1, SIG_IGN);
    return ::write(end, data.data(), data.size()) == std::ssize(data);
  });
  stopInItsCall();
  for (const int signal : {SIGCHLD, SIGUSR1, SIGWINCH}) {
    awaitSleep();
    ::kill(child, signal);
  }
  EXPECT_TRUE(received() == data);
  EXPECT_TRUE(childsVerdict());
}

TEST_F(Tracing, ASignalWithAHandlerEndsItWithTheTrueCount) {
  static volatile std::sig_atomic_t handled = 0;
  makePipe();
  start([&](int end) {
    std::signal(SIGUSR1, [](int) { handled = 1; });
    const ssize_t count = ::write(end, data.data(), data.size());
    return handled == 1 && count < std::ssize(data) &&
           writeAll(end, std::string_view(data).substr(static_cast<std::size_t>(count)));
  });
  stopInItsCall();
  std::string first(200'000, '\0');
  for (std::size_t at = 0; at < first.size();)
    at += static_cast<std::size_t>(::read(ours.get(), &first[at], first.size() - at));
  awaitSleep();
  ::kill(child, SIGUSR1);
  while (isStillTraced(child)) std::this_thread::yield();
  EXPECT_TRUE(first + received() == data);
  EXPECT_TRUE(childsVerdict());
}

TEST_F(Tracing, AThreadCanBeSampledAndKilledWhileItsCallIsFinished) {
  makePipe();
  start([&](int end) { return ::write(end, data.data(), data.size()) > 0; });
  stopInItsCall();
  while (!takeSnapshot(child, child)) std::this_thread::yield();
  ::kill(child, SIGTERM);
  EXPECT_FALSE(childsVerdict());
}

// A rest would block for ever, or take bytes that the program has not asked for yet.
TEST_F(Tracing, CallsThatAreShortByNatureStaySoAndLongOnesWhole) {
  makeSockets();
  start([&](int end) {
    std::array<int, 2> pipe{};
    std::array<int, 2> stream{};
    std::array<int, 2> packets{};
    const int zeros = ::open("/dev/zero", O_RDONLY);
    bool well = ::pipe(pipe.data()) == 0 && ::socketpair(AF_UNIX, SOCK_STREAM, 0, stream.data()) == 0 &&
                ::socketpair(AF_UNIX, SOCK_DGRAM, 0, packets.data()) == 0;
    char* const bytes = data.data();
    while (well && ::recv(end, bytes, 1, MSG_DONTWAIT) < 0) {
      const ssize_t sent = ::send(stream[0], bytes, data.size(), MSG_DONTWAIT);
      well = ::read(stream[1], bytes, data.size()) == sent && ::write(pipe[1], bytes, 60'000) == 60'000 &&
             ::read(pipe[0], bytes, data.size()) == 60'000 && ::write(packets[0], bytes, 60'000) == 60'000 &&
             ::recv(packets[1], bytes, data.size(), MSG_WAITALL) == 60'000 &&
             ::read(zeros, bytes, 500'000) == 500'000 && ::getrandom(bytes, 20'000, 0) == 20'000;
    }
    return well;
  });
  for (int stops = 0; stops < 300; ++stops) stopBriefly(child, child, 64);
  ::send(ours.get(), "x", 1, MSG_NOSIGNAL);
  EXPECT_TRUE(childsVerdict());
}

}  // namespace
}  // namespace gangway::watch
#endif
