#include "launcher/jobs/entering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <utility>

#include "core/process/environment.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/attachment.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/following.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/signalling.hpp"

namespace gangway {
namespace {

// Well within what an agent allows one user.
constexpr std::size_t commandsAtOnce = 128;

class EnteredCommands {
 public:
  EnteredCommands(const Client& client, const Entry& entry)
      : client_(client),
        entry_(entry),
        nodes_(nodesOfRunningJob(client, entry.job, entry.rank)),
        next_(entry.rank.value_or(0)),
        end_(entry.rank ? next_ + 1 : static_cast<std::uint32_t>(nodes_.size())),
        output_(loop_, [this] { abandon(); }) {}

  int run() {
    const sigset_t ending = endingSignals();
    const auto onSignal = [this](int signal) { passOn(signal); };
    const Signals signals(loop_, {SIGINT, SIGTERM, SIGQUIT}, onSignal);
    std::optional<Signals> hangUp;
    if (::sigismember(&ending, SIGHUP) == 1)
      hangUp.emplace(loop_, std::initializer_list<int>{SIGHUP}, onSignal);
    while (next_ < end_ && running_ < commandsAtOnce) startNext();
    loop_.run();
    try {
      output_.finish();
    } catch (const ReaderGone&) {
      return 128 + SIGPIPE;
    }
    commands_.clear();
    for (const std::string& problem : problems_) printNote(problem);
    return status_;
  }

 private:
  void startNext() {
    const std::uint32_t rank = next_++;
    stream::ExecRequest request{.rank = rank, .command = entry_.command, .merged = outputsAreMerged()};
    if (entry_.terminal) {
      request.terminal = windowSize();
      request.terminalType = ownVariable("TERM");
    }
    Attachment::Terms terms{.target = {entry_.job, rank},
                            .verb = stream::ExecRequest::verb,
                            .body = request.encode(),
                            .input = entry_.rank ? &input_ : nullptr,
                            .terminal = entry_.terminal};
    if (entry_.label || !entry_.rank) terms.label = entry_.label ? fmt::format("{}: ", rank) : "";
    ++running_;
    commands_.emplace_back(loop_, client_.home(), std::move(terms), output_,
                           [this, rank](std::optional<int> status, const std::string& problem) {
                             if (!status)
                               problems_.push_back(fmt::format("on {}: {}", nodes_.at(rank), problem));
                             status_ = std::max(status_, status.value_or(entryFailed));
                             if (next_ < end_) startNext();
                             if (--running_ == 0) loop_.stop();
                           });
  }

  // The first goes to the commands, which may clear up. The second kills them.
  void passOn(int signal) {
    end_ = next_;
    bool reached = false;
    for (Attachment& command : commands_) reached = command.signal(signal) || reached;
    if (reached && !std::exchange(signalled_, true)) return;
    abandon();
    RawTerminal::restore();
    // The output may be stuck in a pager.
    ::_exit(128 + signal);
  }

  void abandon() {
    for (Attachment& command : commands_) command.signal(SIGKILL);
    loop_.stop();
  }

  const Client& client_;
  const Entry& entry_;
  std::vector<std::string> nodes_;
  // The ranks that have yet to start theirs.
  std::uint32_t next_;
  std::uint32_t end_;
  Loop loop_;
  OwnInput input_;
  OwnOutput output_;
  std::deque<Attachment> commands_;
  std::size_t running_ = 0;
  std::vector<std::string> problems_;
  int status_ = 0;
  bool signalled_ = false;
};

}  // namespace

int enterJob(const Client& client, const Entry& entry) {
  return EnteredCommands(client, entry).run();
}

JobId soleJob(const Client& client, const std::string& id) {
  checkIds({id});
  const JobName name = JobName::parse(id);
  if (name.proc) return {name.cluster, *name.proc};
  const std::vector<JobId> running = runningJobsOf(client, name);
  if (running.size() > 1) {
    throw Error(fmt::format("cluster {} has {} running jobs; name one, such as {}", id, running.size(),
                            running.front().text()));
  }
  return running.front();
}

}  // namespace gangway
