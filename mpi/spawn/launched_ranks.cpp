#include "mpi/spawn/launched_ranks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/process/launchers.hpp"
#include "core/process/tree.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/link/rank_request.hpp"
#include "mpi/spawn/launched_settings.hpp"

namespace gangway::mpi {
namespace {

enum class LaunchNews : std::uint8_t { busy, idle, allIdle };

}  // namespace

LaunchedRanks::LaunchedRanks(Loop& loop, const GangPlan& plan, const Machine& machine, Steps& steps,
                             Send send)
    : loop_(loop),
      plan_(plan),
      machine_(machine),
      steps_(steps),
      send_(std::move(send)),
      listener_(loop, plan.sessionDirectory + "/" + rankSocketName,
                [this](Descriptor socket) { accept(std::move(socket)); }) {}

void LaunchedRanks::accept(Descriptor socket) {
  const std::uint64_t number = ++accepted_;
  Channel::Handlers handlers{[this, number](std::string_view frame) { answer(number, frame); },
                             [this, number](const std::string& /*reason*/) {
                               ended(number);
                               connections_.erase(number);
                             }};
  connections_.try_emplace(number, loop_, std::move(socket), std::move(handlers), maxRankFrameBytes);
}

void LaunchedRanks::answer(std::uint64_t number, std::string_view frame) {
  if (const auto end = RankEnd::decode(frame)) {
    if (StepRanks* step = steps_.find(running_.contains(number) ? running_[number].step : 0))
      step->charge(end->usage);
    const bool held = stopSignal_ && running_.contains(number);
    ended(number);
    if (!held) connections_.erase(number);
    return;
  }
  const RankRequest request = RankRequest::decode(frame);
  if (spared_.contains(request.parent)) {
    connections_.erase(number);
    return;
  }
  const auto stated = Environment(request.parentEnvironment).find(steps::launcherVariable);
  const StepRanks* step =
      steps_.find(static_cast<std::uint32_t>(parseInteger(stated.value_or("")).value_or(0)));
  // The step has room only for the ranks that its launcher's line names.
  const Environment given(request.environment);
  const bool spawned =
      step != nullptr && (given.find("OMPI_PARENT_PORT") || given.find("PMI_SPAWNED") == "1");
  const GangPlan& plan = step != nullptr && !spawned ? step->plan() : plan_;
  RankGrant grant = grantFor(plan, machine_, request);
  if (spawned) grant.threads = nodeThreads(plan_);
  connections_.at(number).send(grant.encode());
  if (running_.empty()) send_(0, fields(LaunchNews::busy));
  const auto rank = given.find(request.hydra ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  running_[number] = {plan.step, static_cast<std::uint32_t>(parseInteger(rank.value_or("")).value_or(0)),
                      request.process};
}

std::vector<RankProcess> LaunchedRanks::processes() const {
  std::vector<RankProcess> all;
  for (const auto& [number, process] : running_) {
    if (process.step > 0) all.push_back(process);
  }
  return all;
}

void LaunchedRanks::ended(std::uint64_t number) {
  if (running_.erase(number) > 0 && running_.empty()) send_(0, fields(LaunchNews::idle));
}

void LaunchedRanks::stop(int signal) {
  stopSignal_ = signal;
  // Chosen first, since a parent that dies hands its children to another.
  std::vector<pid_t> targets = descendantsOf(::getpid());
  std::erase_if(targets, [&](pid_t pid) {
    if (signal == SIGKILL) return false;
    // orted_launcher.sh leaves this mark of the script that ran it.
    const std::string mark = fmt::format("{}/forwards.{}", plan_.sessionDirectory, pid);
    const bool defers = !running_.empty() && ::access(mark.c_str(), F_OK) == 0;
    if (defers) deferred_.push_back(pid);
    if (isLauncher(pid)) spared_.insert(pid);
    return defers || spared_.contains(pid);
  });
  for (const pid_t pid : targets) ::kill(pid, signal);
}

void LaunchedRanks::receive(NodeIndex from, std::string_view message) {
  const auto news = FieldReader(message).number<LaunchNews>();
  if (news == LaunchNews::busy) {
    busyNodes_.insert(from);
    usedNodes_.insert(from);
  } else if (news == LaunchNews::idle) {
    nodeIsIdle(from);
  } else if (stopSignal_ && running_.empty()) {
    release();
  }
}

void LaunchedRanks::gone(NodeIndex peer) {
  nodeIsIdle(peer);
}

void LaunchedRanks::nodeIsIdle(NodeIndex node) {
  busyNodes_.erase(node);
  if (!busyNodes_.empty()) return;
  for (const NodeIndex used : std::exchange(usedNodes_, {})) send_(used, fields(LaunchNews::allIdle));
}

void LaunchedRanks::release() {
  connections_.clear();
  if (deferred_.empty()) return;
  for (const pid_t pid : descendantsOf(::getpid())) {
    if (std::ranges::count(deferred_, pid) > 0) ::kill(pid, *stopSignal_);
  }
  deferred_.clear();
}

}  // namespace gangway::mpi
