#include "core/os/system.hpp"

#include <poll.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>

#include "core/text/error.hpp"

namespace gangway {

Time currentTime() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration timeSinceBoot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1'000'000);
}

bool awaitReady(int fd, short events, Duration timeout) {
  constexpr Duration longestPoll{INT_MAX};
  const Duration start = timeSinceBoot();
  for (;;) {
    const Duration left = std::max(timeout, Duration{}) - (timeSinceBoot() - start);
    pollfd wait{fd, events};
    const int ready = ::poll(&wait, 1, static_cast<int>(std::clamp(left, Duration{}, longestPoll).count()));
    if (ready > 0) return true;
    if (ready == 0 ? left <= longestPoll : errno != EINTR) return false;
  }
}

std::string userName(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  ::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

std::string hostName() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) throw systemError("cannot read the host name");
  return name.data();
}

std::uint64_t randomNumber() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, 0) != sizeof number) throw systemError("cannot get random bytes");
  return number;
}

std::vector<char*> argvOf(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

void raiseDescriptorLimit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace gangway
