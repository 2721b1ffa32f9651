#include "mpi/spawn/step_leader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <utility>

#include "core/os/system.hpp"
#include "core/process/provided_variables.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {

StepLeader::StepLeader(const JobParts& job, std::uint64_t serial, Descriptor socket, Handlers handlers)
    : job_(job),
      serial_(serial),
      handlers_(std::move(handlers)),
      limitTimer_(job.loop),
      firstExitTimer_(job.loop) {
  const auto onClose = [this](const std::string& /*reason*/) {
    caller_.reset();
    if (stage_ == Stage::over) return handlers_.onOver();
    if (stage_ != Stage::running) return close(steps::Refusal{});
    // Ranks that wait to write could not heed the signal.
    tellNodes(CallerGone{});
    if (!jobStopping_ || request_.kind != steps::Kind::ranks) stop({128 + SIGKILL, "its caller has gone"});
  };
  caller_.emplace(
      job.loop, std::move(socket),
      Channel::Handlers{[this](std::string_view frame) { take(steps::decodeFromCaller(frame)); }, onClose},
      steps::maxStepFrameBytes);
}

void StepLeader::take(const steps::FromCaller& message) {
  std::visit(Overloaded{[this](const steps::StepRequest& request) {
                          if (stage_ == Stage::connected) begin(request);
                        },
                        [this](const steps::StreamFrame& piece) {
                          if (launched()) handlers_.post(nodes_.at(piece.node), {serial_, ForRanks(piece)});
                        },
                        [this](const steps::Signal& signal) {
                          if (stage_ == Stage::asking) close(steps::Ended{128 + signal.number});
                          if (launched() && !jobStopping_) tellNodes(signal);
                        },
                        [this](const steps::LauncherExit& exit) {
                          if (launched()) stop({exit.status});
                        }},
             message);
}

void StepLeader::begin(steps::StepRequest request) {
  request_ = std::move(request);
  try {
    if (jobStopping_) throw Error("the job is being stopped");
    if (request_.command.empty()) throw Error("a step needs a command");
    if (request_.kind == steps::Kind::remoteShell)
      return launch({.slots = {{nodeOfHost(request_.command.front())}}});
  } catch (const Error& failure) {
    return close(steps::Refusal{failure.what()});
  }
  if (request_.name.empty())
    request_.name = request_.command.front().substr(request_.command.front().rfind('/') + 1);
  environment_ = std::exchange(request_.environment, {});
  const auto within = parseInteger(Environment(environment_).find(steps::numberVariable).value_or(""));
  stage_ = Stage::asking;
  handlers_.post(0,
                 {serial_, ForFirstNode(AskRoom{request_, static_cast<std::uint32_t>(within.value_or(0))})});
}

NodeIndex StepLeader::nodeOfHost(std::string_view host) const {
  const GangPlan& plan = job_.plan;
  const auto slot = parseInteger(host);
  if (slot && *slot >= 0 && *slot < std::ssize(plan.nodeOfRank))
    return plan.nodeOfRank[static_cast<std::size_t>(*slot)];
  // HTCondor's names are like slot1@host, and Open MPI cuts off the domain.
  const std::string name(host.substr(host.find('@') + 1));
  auto node = std::ranges::find(plan.nodes, name);
  if (node == plan.nodes.end())
    node = std::ranges::find_if(plan.nodes,
                                [&](const std::string& each) { return each.starts_with(name + "."); });
  if (!slot && node != plan.nodes.end()) return static_cast<NodeIndex>(node - plan.nodes.begin());
  if (name == "localhost" || name == hostName()) return plan.self;
  throw Error(
      fmt::format("\"{}\" is not in this gang; name a slot from 0 to {}, or one of its nodes, such as {}",
                  host, plan.nodeOfRank.size() - 1, plan.nodes.front()));
}

void StepLeader::launch(RoomGranted room) {
  if (request_.kind == steps::Kind::launcher) request_.mapping = job_.plan.mapping;
  LaunchStep launch{.request = request_, .room = {room.number, room.universe, {}, room.shared}};
  const bool reusable = request_.kind == steps::Kind::ranks && !request_.parent && request_.others.empty();
  if (reusable) shape_ = fields(room.universe, request_.mapping.bind);
  std::map<NodeIndex, std::vector<StepSlot>> slotsOn;
  for (StepSlot& slot : room.slots) {
    if (reusable) shape_ += fields(slot.node, fieldsOfEach(slot.cpus));
    launch.nodeOfRank.push_back(slot.node);
    slotsOn[slot.node].push_back(std::move(slot));
  }
  launch.window = steps::windowOnNodes(slotsOn.size());
  steps::Started started{.number = room.number, .map = std::move(room.map)};
  if (request_.kind != steps::Kind::remoteShell) {
    launch.request.environment = inheritable(environment_);
    launch.port = port_.emplace().number();
    handlers_.complete(launch);
    started.name = launch.name = name_ = job_.namespaces.announce(serial_, launch.nodeOfRank, shape_);
    GangPlan plan = planOnNodes(job_.plan, name_, launch.nodeOfRank);
    plan.step = room.number;
    if (request_.kind == steps::Kind::launcher)
      started.environment = launcherEnvironment(plan, room.leadsJob);
    started.nodes = std::move(plan.nodes);
    started.nodeOfRank = std::move(plan.nodeOfRank);
  }
  for (auto& [node, slots] : slotsOn) {
    nodes_.push_back(node);
    unfinished_.insert(node);
    launch.room.slots = std::move(slots);
    handlers_.post(node, {serial_, ForRanks(launch)});
  }
  verdict_.emplace(request_, launch.nodeOfRank.size());
  stage_ = Stage::running;
  tellCaller(started);
  if (const auto limit = request_.timeLimit) {
    limitTimer_.after(*limit, [this, limit] {
      stop({128 + SIGTERM,
            fmt::format("it ran past its limit of {}; give it a longer --time", formatDuration(*limit))});
    });
  }
}

std::vector<std::string> StepLeader::launcherEnvironment(const GangPlan& plan, bool leadsJob) {
  directory_ = ownDirectory(plan);
  const Environment before(environment_);
  Environment environment = before;
  writeHostFiles(plan);
  for (const auto& [name, path] : hostFileVariables(plan)) {
    if (isProvided(before, name) && !leadsJob) environment.set(name, path);
  }
  environment.set(steps::launcherVariable, std::to_string(plan.step));
  markProvided(environment, before);
  return environment.entries();
}

void StepLeader::receive(NodeIndex from, ForLeader message) {
  if (stage_ == Stage::over) return;
  const auto granted = [this](const RoomGranted& room) {
    try {
      launch(room);
    } catch (const Error& failure) {
      close(steps::Refusal{failure.what()}, {1});
    }
  };
  std::visit(Overloaded{granted, [this](const steps::Waiting& waiting) { tellCaller(waiting); },
                        [this](const steps::Refusal& refusal) { close(refusal); },
                        [&](steps::StreamFrame& piece) {
                          piece.node = static_cast<std::uint32_t>(std::ranges::lower_bound(nodes_, from) -
                                                                  nodes_.begin());
                          tellCaller(std::move(piece));
                        },
                        [&](const StepStatus& status) { hear(from, status); }},
             message);
}

void StepLeader::hear(NodeIndex from, const StepStatus& status) {
  verdict_->take(job_.plan.nodes.at(from), status);
  if (status.progress.phase == Progress::Phase::ended) unfinished_.erase(from);
  if (const auto wait = request_.waitAfterFirstExit;
      wait && status.anyExited && !std::exchange(anyExited_, true)) {
    firstExitTimer_.after(*wait, [this, wait] {
      stop({128 + SIGKILL, fmt::format("its other ranks still ran {} after the first had exited; give it a "
                                       "longer --wait",
                                       formatDuration(*wait))});
    });
  }
  advance();
}

void StepLeader::gone(NodeIndex peer) {
  if (stage_ == Stage::asking && peer == 0) return close(steps::Refusal{"the job has ended"});
  if (launched() && unfinished_.erase(peer) > 0)
    stop({255, "the job has ended on " + job_.plan.nodes.at(peer)});
}

void StepLeader::jobStops() {
  jobStopping_ = true;
  if (stage_ == Stage::asking) close(steps::Refusal{"the job is being stopped"});
}

void StepLeader::stop(steps::Ended end) {
  verdict_->impose(std::move(end));
  advance();
}

void StepLeader::advance() {
  if (unfinished_.empty()) return close(verdict_->end(), {verdict_->end().status, verdict_->usage()});
  // In a job that is being stopped, every rank has the job's whole grace.
  const bool spared = jobStopping_ && request_.kind == steps::Kind::ranks;
  if (verdict_->mustStop() && !spared && !std::exchange(stopping_, true)) tellNodes(StopStep{});
}

void StepLeader::close(const steps::ToCaller& last, const ReturnRoom& end) {
  const bool asked = stage_ != Stage::connected && request_.kind != steps::Kind::remoteShell;
  stage_ = Stage::over;
  limitTimer_.cancel();
  firstExitTimer_.cancel();
  // Before the caller hears, so that its next step finds the room free.
  if (asked) handlers_.post(0, {serial_, ForFirstNode(end)});
  tellCaller(last);
  tellNodes(ForgetStep{job_.namespaces.withdraw(name_, verdict_ && verdict_->withoutMpi() ? shape_ : "")});
  if (std::error_code ignored; !directory_.empty()) std::filesystem::remove_all(directory_, ignored);
  caller_ ? caller_->whenSent(handlers_.onOver) : handlers_.onOver();
}

void StepLeader::tellCaller(const steps::ToCaller& message) {
  if (caller_) caller_->send(steps::encodeToCaller(message));
}

void StepLeader::tellNodes(const ForRanks& message) const {
  for (const NodeIndex node : nodes_) handlers_.post(node, {serial_, message});
}

}  // namespace gangway::mpi
