#include "mpi/spawn/step_ranks.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "core/os/files.hpp"
#include "core/process/launchers.hpp"
#include "core/text/error.hpp"
#include "mpi/spawn/rank_start.hpp"
#include "mpi/spawn/step_plan.hpp"
#include "mpi/steps/step_verdict.hpp"

namespace gangway::mpi {

StepRanks::StepRanks(const JobParts& job, Machine machine, std::size_t window,
                     std::function<void(ForLeader)> send)
    : job_(job),
      machine_(std::move(machine)),
      send_(std::move(send)),
      streams_(
          job.loop, window,
          [this](std::string_view frame) { send_(steps::StreamFrame{.bytes = std::string(frame)}); },
          [this] {
            if (kind_ == steps::Kind::remoteShell) report();
          }),
      nested_(job.loop, std::bind_front(&StepRanks::processOf, this),
              [this](std::uint32_t rank) { blame(rank, Exit::Kind::nested, 1); }),
      spawns_(job.loop, plan_,
              [this](std::uint32_t rank, int status) {
                status != 0 ? blame(rank, Exit::Kind::aborted, status) : report();
              }),
      graceTimer_(job.loop) {}

StepRanks::~StepRanks() {
  if (plan_.step == 0) return;
  signal(SIGKILL);
  job_.namespaces.remove(plan_.name, keepsNamespace_);
  std::error_code ignored;
  std::filesystem::remove_all(ownDirectory(plan_), ignored);
}

RankEvents StepRanks::rankEvents() {
  return {
      .connected =
          [this](std::uint32_t rank) {
            status_.connected(rank);
            job_.watcher.connected();
            if (plan_.nodeOfRank.size() > 1) nested_.connected(rank);
            report();
          },
      .finalized =
          [this](std::uint32_t rank) {
            status_.finalized(rank);
            nested_.left(rank);
          },
      .vanished = [this](std::uint32_t rank) { nested_.left(rank); },
      .aborted = [this](std::uint32_t rank, int status) { blame(rank, Exit::Kind::aborted, status); },
      .spawn = [this](std::uint32_t rank, const SpawnCall& call,
                      const NameService::Done& done) { spawns_.start(rank, processOf(rank), call, done); },
      .names = &job_.names};
}

void StepRanks::launch(const RankPlan& slot, const LaunchStep& launch) {
  try {
    kind_ = launch.request.kind;
    tellsOfFirstExit_ = launch.request.waitAfterFirstExit.has_value();
    plan_ = stepPlanOf(job_.plan, slot, launch);
    makeDirectories(ownDirectory(plan_));
    if (kind_ == steps::Kind::ranks) startRanks(launch);
  } catch (const Error& failure) {
    fail({HoldCode::cannotStart, 0, failure.what()});
  }
}

void StepRanks::startRanks(const LaunchStep& launch) {
  const steps::StepRequest& request = launch.request;
  pmi_.emplace(job_.loop, plan_, job_.fences, rankEvents());
  const auto parent = request.parent
                          ? std::optional(pmix::Process{request.parent->name, request.parent->rank})
                          : std::nullopt;
  job_.namespaces.add(plan_, programsOfRanks(launch), parent, rankEvents());
  // Spawned ranks share their parent's streams, however few they are.
  const bool lines = plan_.nodeOfRank.size() > 1 || parent;
  for (const RankPlan& rank : plan_.ranks) {
    const StepStreams::Ends ends = streams_.open(rank.rank, request, lines);
    const pid_t process = startRank(job_.starter, plan_, rank, machine_, &*pmi_,
                                    {.input = ends.input.get(),
                                     .output = ends.output.get(),
                                     .error = ends.error.get(),
                                     .terminal = rank.rank == 0 && request.terminal});
    alive_[process] = rank.rank;
    sessions_.insert(process);
  }
}

void StepRanks::runShell(const ProcessPlan& process, const steps::StepRequest& request) {
  kind_ = steps::Kind::remoteShell;
  try {
    const StepStreams::Ends ends = streams_.open(0, request, false);
    alive_[job_.starter.start(process, {ends.input.get(), ends.output.get(), ends.error.get()})] = 0;
  } catch (const Error& failure) {
    fail({HoldCode::cannotStart, 0, failure.what()});
  }
}

void StepRanks::receive(std::string_view frame) {
  try {
    streams_.receive(frame);
  } catch (const Error& failure) {
    fail({HoldCode::cannotStart, 0, failure.what()});
  }
}

void StepRanks::fail(Fault fault) {
  status_.fail(std::move(fault));
  stop();
}

void StepRanks::blame(std::uint32_t rank, Exit::Kind kind, int code) {
  status_.ended({rank, kind, code, unixMicrosecondsNow()});
  report();
}

void StepRanks::stop() {
  if (!status_.stopped()) {
    status_.stop();
    if (!alive_.empty() && status_.status().mpi) job_.watcher.rankFailed();
    spawns_.stop();
    // A remote shell only loses its streams, so that a launcher's daemon can see its ranks out.
    if (kind_ == steps::Kind::remoteShell) alive_.clear();
    signal(SIGTERM);
    if (!alive_.empty()) graceTimer_.after(stepGrace, [this] { signal(SIGKILL); });
  }
  report();
}

void StepRanks::signal(int number, std::optional<std::uint32_t> rank) const {
  for (const auto& [process, itsRank] : alive_) {
    if (rank.value_or(itsRank) == itsRank) signalAroundLaunchers(process, number);
  }
}

pid_t StepRanks::processOf(std::uint32_t rank) const {
  const auto found = std::ranges::find(alive_, rank, [](const auto& entry) { return entry.second; });
  return found == alive_.end() ? 0 : found->first;
}

bool StepRanks::reaped(const Reaped& child, const std::optional<Fault>& fault) {
  const auto entry = alive_.extract(child.pid);
  if (entry.empty()) return false;
  anyExited_ = true;
  status_.charge(child.usage);
  if (fault) status_.fail(*fault);
  Exit exit = child.exit;
  exit.rank = entry.mapped();
  if (!status_.stopped()) highest_ = std::max(highest_, statusOfExit(exit));
  status_.ended(exit);
  report();
  return true;
}

void StepRanks::killLeftovers() const {
  if (sessions_.empty()) return;
  for (const pid_t child : childrenOf(::getpid())) {
    // A leader is another step's rank, which has been given a number that was ours.
    if (const pid_t session = ::getsid(child); session != child && sessions_.contains(session))
      signalTree(child, SIGKILL);
  }
}

void StepRanks::report() {
  if (reported_.progress.phase == Progress::Phase::ended) return;
  const bool lingers =
      kind_ == steps::Kind::launcher || (kind_ == steps::Kind::remoteShell && !streams_.closed());
  if (alive_.empty() && !spawns_.anyRunning() && (status_.stopped() || !lingers)) {
    graceTimer_.cancel();
    killLeftovers();
    streams_.drain();
    status_.advance(Progress::Phase::ended);
  }
  StepStatus status{status_.status(), highest_, tellsOfFirstExit_ && anyExited_};
  if (std::exchange(reported_, status) != status) send_(std::move(status));
}

}  // namespace gangway::mpi
