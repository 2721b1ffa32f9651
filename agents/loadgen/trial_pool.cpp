#include "agents/loadgen/trial_pool.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "core/config/pool_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"

namespace gangway::loadgen {
namespace {

// Below the ports that the kernel gives to callers, one of whom would else take it during a restart.
std::string unusedAddress() {
  for (int triesLeft = 100;; --triesLeft) {
    std::string address = fmt::format("127.0.0.1:{}", 20'000 + randomNumber() % 12'000);
    try {
      listenOn(address);
      return address;
    } catch (const Error&) {
      if (triesLeft == 0) throw;
    }
  }
}

std::int64_t statusBytes(pid_t pid, const std::string& field) {
  for (const std::string& line : split(readFile(fmt::format("/proc/{}/status", pid)), "\n")) {
    if (line.starts_with(field)) return parseInteger(split(line, " \t").at(1)).value_or(0) * 1024;
  }
  return 0;
}

double cpuSecondsOf(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &used) != 0)
    throw Error("cannot read the negotiator's CPU time");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

}  // namespace

Child::Child(Starter& starter, const ProcessPlan& plan, const Handover& handover)
    : starter_(&starter), pid_(starter.start(plan, handover)) {}

Child::~Child() {
  if (status_) return;
  // It may not lead its group yet.
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::optional<int> Child::status(bool wait) {
  if (int raw = 0; !status_ && ::waitpid(pid_, &raw, wait ? 0 : WNOHANG) == pid_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    if (const auto fault = starter_->faultOf(pid_)) throw Error(fault->reason);
  }
  return status_;
}

TrialPool::Directory::Directory(const std::string& parent) : path(parent + "/gangway-loadgen-XXXXXX") {
  if (::mkdtemp(path.data()) == nullptr)
    throw systemError("cannot make a directory in " + parent + " (choose another with --dir)");
  home.root = path + "/home";
}

TrialPool::Directory::~Directory() {
  try {
    removeTree(path);
  } catch (const Error& failure) {
    std::fprintf(stderr, "gangway-loadgen: %s\n", failure.what());
  }
}

TrialPool::TrialPool(const Options& options) : directory_(options.directory), address_(unusedAddress()) {
  const std::string config = options.config ? readFile(*options.config, maxConfigBytes) : "";
  // So that a mistake is reported with the name of the admin's own file.
  if (options.config) parsePoolConfig(config, *options.config);
  const std::string user = userName(::geteuid());
  Child init(starter_, planOf("gangway", {"pool", "init", "--no-start", "--name", "manager", "--listen",
                                          address_, "--user", user}));
  if (const int status = init.status(true).value_or(1); status != 0) fail("gangway", status);
  // No node here can run anything, so root may submit too.
  replaceFile(home().hostConfig(), "run_as_root = true\n" + readFile(home().hostConfig()));
  if (options.config) replaceFile(home().config(), config);
  restart();
  submitAgent_.emplace(starter_, planOf("gangway-agent", {"--home", home().root}));
}

ProcessPlan TrialPool::planOf(const std::string& program, std::vector<std::string> arguments) const {
  const std::string output = directory_.path + "/" + program + ".out";
  ProcessPlan plan{.executable = siblingProgram(program),
                   .arguments = std::move(arguments),
                   .output = output,
                   .error = output};
  const char* path = std::getenv("PATH");
  plan.environment = {"GANGWAY_HOME=" + home().root,
                      fmt::format("PATH={}:{}", std::filesystem::path(plan.executable).parent_path().string(),
                                  path != nullptr ? path : "/usr/bin:/bin")};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    if (!entry.starts_with("GANGWAY_HOME=") && !entry.starts_with("PATH="))
      plan.environment.emplace_back(entry);
  }
  return plan;
}

void TrialPool::fail(const std::string& program, int status) const {
  const std::string said = readFile(directory_.path + "/" + program + ".out");
  throw Error(fmt::format("{} ended with status {}: {}", program, status,
                          !trim(said).empty()       ? trim(said)
                          : status == 128 + SIGKILL ? "it was killed, perhaps for lack of memory"
                                                    : "it gave no reason"));
}

void TrialPool::restart() {
  negotiator_.reset();
  negotiator_.emplace(starter_, planOf("gangway-negotiator", {"--home", home().root}));
}

void TrialPool::check() {
  if (const auto status = negotiator_->status()) fail("gangway-negotiator", *status);
  if (const auto status = submitAgent_->status()) fail("gangway-agent", *status);
}

Footprint TrialPool::footprint() const {
  const pid_t pid = negotiator_->pid();
  Footprint used{.cpuSeconds = cpuSecondsOf(pid),
                 .residentBytes = statusBytes(pid, "VmRSS:"),
                 .peakBytes = statusBytes(pid, "VmHWM:"),
                 .descriptors = std::ssize(namesIn(fmt::format("/proc/{}/fd", pid))),
                 .submitAgentBytes = statusBytes(submitAgent_->pid(), "VmRSS:")};
  for (const std::string& name : namesIn(home().negotiatorDirectory())) {
    const std::string path = home().negotiatorDirectory() + "/" + name;
    std::error_code noFile;
    const auto bytes = std::filesystem::file_size(path, noFile);
    if (!noFile)
      (path.starts_with(home().store()) ? used.storeBytes : used.logBytes) +=
          static_cast<std::int64_t>(bytes);
  }
  return used;
}

void TrialPool::startCommand(const std::string& command, std::optional<Child>& into) {
  into.emplace(starter_,
               ProcessPlan{.executable = "/bin/sh",
                           .arguments = {"-c", command},
                           .environment = planOf("gangway", {}).environment,
                           .directory = std::filesystem::current_path()},
               Handover{.error = STDERR_FILENO});
}

}  // namespace gangway::loadgen
