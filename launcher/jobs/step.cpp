#include "launcher/jobs/step.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <utility>

#include "core/classad/ad.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/starter.hpp"
#include "core/steps/call.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/command_job.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/following.hpp"
#include "launcher/jobs/own_streams.hpp"
#include "launcher/jobs/raw_terminal.hpp"

namespace gangway {
namespace {

// Where each rank's output goes. This process is the only writer of its files.
class StepFiles {
 public:
  explicit StepFiles(const StepStreams& streams) : streams_(streams) {}

  void open(const steps::Started& step) {
    if (!streams_.output && !streams_.error) return;
    raiseDescriptorLimit();
    for (std::uint32_t rank = 0; const std::uint32_t node : step.nodeOfRank) {
      const auto fileFor = [&](const StepStreams::FileOfRank& name, int otherwise) {
        return name ? fileAt(name(step.number, rank, node, step.nodes.at(node))) : otherwise;
      };
      ofRank_.push_back({fileFor(streams_.output, STDOUT_FILENO), fileFor(streams_.error, STDERR_FILENO)});
      ++rank;
    }
  }

  void write(const steps::RankOutput& output) const {
    const int standard = output.error ? STDERR_FILENO : STDOUT_FILENO;
    const int file = ofRank_.empty() ? standard : ofRank_.at(output.rank).at(output.error ? 1 : 0);
    writeOut(file, output.bytes);
  }

 private:
  int fileAt(const std::string& path) {
    Descriptor& file = files_[path];
    if (!file) file = Descriptor(openOutput(path.c_str(), streams_.append));
    if (!file) throw systemError("cannot open the step's output file " + path);
    return file.get();
  }

  const StepStreams& streams_;
  std::map<std::string, Descriptor> files_;
  std::vector<std::array<int, 2>> ofRank_;
};

void addCaller(steps::StepRequest& request) {
  if (request.command.empty()) throw Error("no command to run; give one after \"--\"");
  const submit::Options caller = callerOptions();
  request.directory =
      request.directory.empty() ? caller.directory : std::filesystem::absolute(request.directory).string();
  request.command.front() = findProgram(request.command.front(), caller.directory);
  for (steps::Program& program : request.others)
    program.command.at(0) = findProgram(program.command.at(0), caller.directory);
  // Unlike a new job, a step inherits Slurm's variables.
  Environment environment(steps::ownEnvironment());
  environment.add(request.environment);
  request.environment = environment.entries();
  request.umask = callerUmask();
  if (!request.limits.empty()) return;
  classad::Ad limits;
  passOnResourceLimits(limits);
  request.limits = resourceLimitsOf(limits);
}

// From now on these are read from the descriptor, to be passed on.
Descriptor takeStepSignals() {
  sigset_t signals = endingSignals();
  for (const int signal : {SIGUSR1, SIGUSR2, SIGWINCH}) ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  Descriptor events(::signalfd(-1, &signals, SFD_CLOEXEC));
  if (!events) throw systemError("cannot watch for signals");
  return events;
}

}  // namespace

bool insideAllocation() {
  return !ownVariable(steps::batchVariable).empty() && !ownVariable(steps::socketVariable).empty();
}

Mapping allocationMapping() {
  const std::string value = ownVariable(steps::batchVariable);
  Mapping mapping = Mapping::parse(value.substr(std::min(value.find(','), value.size())));
  // The allocation's own map has been shown.
  mapping.show = false;
  return mapping;
}

int runStep(steps::StepRequest request, const StepStreams& streams) {
  addCaller(request);
  const Descriptor file = streams.input ? openFile(*streams.input, O_RDONLY) : Descriptor();
  request.input = file || (::fcntl(STDIN_FILENO, F_GETFD) >= 0 && (streams.terminal || !inputIsNull()));
  request.label = streams.label;
  if (streams.terminal) request.terminal = windowSize();
  const Descriptor signals = takeStepSignals();
  steps::Call call(ownVariable(steps::socketVariable));
  call.send(request);

  StepFiles files(streams);
  std::optional<RawTerminal> raw;
  std::uint32_t number = 0;
  bool interrupted = false;
  const auto passSignal = [&] {
    signalfd_siginfo cause{};
    if (::read(signals.get(), &cause, sizeof cause) <= 0) return;
    const auto signal = static_cast<int>(cause.ssi_signo);
    if (signal == SIGWINCH) return streams.terminal ? call.resize(windowSize()) : void();
    // The job shell signals the ranks itself.
    if (number != 0 && static_cast<pid_t>(cause.ssi_pid) == call.shellProcess()) return;
    // A step that waits would be ended by it.
    if (number == 0 && (signal == SIGUSR1 || signal == SIGUSR2)) return;
    call.send(steps::Signal{signal == SIGINT && std::exchange(interrupted, true) ? SIGKILL : signal});
  };
  const auto begin = [&](const steps::Started& step) {
    number = step.number;
    files.open(step);
    fmt::print(stderr, "{}", step.map);
    if (!streams.terminal) return;
    raw.emplace();
    // It may have changed while the step waited.
    call.resize(windowSize());
  };
  try {
    const steps::Ended end = call.follow(
        {.input = file            ? file.get()
                  : request.input ? STDIN_FILENO
                                  : -1,
         .events = signals.get(),
         .onEvent = passSignal,
         .onWaiting = [](const std::string& reason) { printNote("the step waits, as " + reason); },
         .onStarted = begin,
         .onOutput = [&files](const steps::RankOutput& output) { files.write(output); }});
    raw.reset();
    if (!end.reason.empty() && !interrupted) printNote(fmt::format("step {} failed: {}", number, end.reason));
    return end.status;
  } catch (const ReaderGone&) {
    return 128 + SIGPIPE;
  }
}

}  // namespace gangway
