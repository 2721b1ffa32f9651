#include "agents/submit_host/submit_commands.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "core/classad/ad.hpp"
#include "core/os/files.hpp"
#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/json_text.hpp"
#include "core/text/remedy.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// A file in memory for a standard stream, which takes 1 MiB and cannot grow.
class Capture {
 public:
  Capture() : file_(::memfd_create("gangway-submit", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    if (!file_ || ::ftruncate(file_.get(), mostBytes) != 0 ||
        ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_GROW) != 0)
      throw systemError("cannot make a file for the command's streams");
  }

  int descriptor() const { return file_.get(); }

  std::string written() const {
    const off_t length = std::clamp<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0, mostBytes);
    std::string text(static_cast<std::size_t>(length), '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(::pread(file_.get(), text.data(), text.size(), 0), 0)));
    return text;
  }

 private:
  static constexpr off_t mostBytes = off_t{1} << 20;

  Descriptor file_;
};

// Without the program's name and its pointer to --help.
std::string messagesIn(const std::string& errors) {
  std::string text = replaceAll("\n" + errors, "\ngangway: ", "\n");
  text.resize(std::min(text.size(), text.rfind("\nSee \"gangway ")));
  return std::string(trim(text));
}

}  // namespace

struct SubmitCommands::Running {
  explicit Running(Loop& loop) : limit(loop) {}

  Capture output;
  Capture errors;
  Descriptor process;
  std::optional<Watch> end;
  Timer limit;
  // Empty once it has been called.
  Then then;
};

SubmitCommands::SubmitCommands(Loop& loop, std::string home, OwnerRules owners)
    : loop_(loop), home_(std::move(home)), owners_(std::move(owners)), lookups_(loop) {}

SubmitCommands::~SubmitCommands() = default;

void SubmitCommands::run(wire::SubmitCommand command, Then then) {
  const auto owner = std::make_shared<Rights>();
  const auto refusal = std::make_shared<std::optional<std::string>>();
  const auto lookUp = [this, owner, refusal, name = command.owner] {
    try {
      *owner = owners_.rightsOf(name);
    } catch (const std::exception& failure) {
      *refusal = failure.what();
    }
  };
  lookups_.run(lookUp, [this, owner, refusal, command = std::move(command), then = std::move(then)] {
    if (*refusal) return then(HttpResponse::error(ErrorCode::forbidden, **refusal));
    try {
      start(command, *owner, then);
    } catch (const Error& failure) {
      then(HttpResponse::error(ErrorCode::internalFault, failure.what()));
    }
  });
}

void SubmitCommands::start(const wire::SubmitCommand& command, const Rights& owner, const Then& then) {
  auto running = std::make_unique<Running>(loop_);
  const Descriptor input(::memfd_create("gangway-submit", MFD_CLOEXEC));
  if (!input || !writeAll(input.get(), command.input) || ::lseek(input.get(), 0, SEEK_SET) != 0)
    throw systemError("cannot write the command's input");
  Environment environment(command.environment);
  environment.set("GANGWAY_HOME", home_);
  // The command passes its limits on, so it gets those of a job that states none, and not the agent's.
  const ProcessPlan plan{.executable = siblingProgram("gangway"),
                         .arguments = command.arguments,
                         .environment = environment.entries(),
                         .directory = command.directory,
                         .user = owner,
                         .umask = command.umask,
                         .limits = resourceLimitsOf(classad::Ad())};
  const pid_t child = starter_.start(
      plan,
      {.input = input.get(), .output = running->output.descriptor(), .error = running->errors.descriptor()});
  running->process = Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  if (!running->process) {
    const Error failure = systemError("cannot watch the command");
    signalTree(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    throw Error(failure);
  }
  running->then = then;
  running->end.emplace(loop_, running->process.get()).whenReadable([this, child] { reap(child); });
  // One that is stuck on a disk outlasts the signal, so the answer does not wait for its end.
  running->limit.after(wire::SubmitCommand::timeLimit, [this, child] {
    signalTree(child, SIGKILL);
    std::exchange(running_.at(child)->then, nullptr)(HttpResponse::error(
        ErrorCode::submitHostSilent, fmt::format("the submit was ended after {} s, perhaps with its jobs "
                                                 "queued; repeat it with the same token, or "
                                                 "run it at a shell",
                                                 wire::SubmitCommand::timeLimit.count())));
  });
  running_[child] = std::move(running);
}

void SubmitCommands::reap(pid_t child) {
  const std::unique_ptr<Running> ended = std::move(running_.extract(child).mapped());
  ::waitpid(child, nullptr, 0);
  const std::optional<Fault> fault = starter_.faultOf(child);
  if (!ended->then) return;
  if (fault) {
    const bool directory = fault->code == HoldCode::cannotEnterDirectory;
    return ended->then(HttpResponse::error(
        ErrorCode::invalidRequest, directory ? fmt::format("{}; name one that you have on the submit host",
                                                           partsOfMessage(fault->reason).cause)
                                             : fault->reason));
  }
  const std::string messages = messagesIn(ended->errors.written());
  // An estimate of "never" is an answer too, although the command fails. It is passed on as text, since the
  // user's process could nest it too deep to print.
  if (std::string answer = ended->output.written(); answer.starts_with('{') && nlohmann::json::accept(answer))
    return ended->then(
        {200, answer.insert(1, fmt::format("\"messages\":{},", jsonText(nlohmann::json(messages))))});
  ended->then(HttpResponse::error(
      ErrorCode::invalidRequest,
      messages.empty() ? "the command ended without a word; try it at a shell" : messages));
}

}  // namespace gangway
