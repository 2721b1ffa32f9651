#include "mpi/spawn/steps.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "core/os/system.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"
#include "mpi/spawn/launched_settings.hpp"

namespace gangway::mpi {
namespace {

constexpr std::size_t programTraitsKept = 64;

std::string keyOfProgram(const ProcessPlan& process) {
  struct stat facts{};
  ::stat(process.executable.c_str(), &facts);
  std::string key = fmt::format("{} {}.{}", process.executable, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
  for (const std::string& entry : process.environment) {
    for (const char* prefix : {"LD_", "PATH=", "HOME=", "OPAL_", "OMPI_"}) {
      if (entry.starts_with(prefix)) key.append("\n").append(entry);
    }
  }
  return key;
}

}  // namespace

Steps::Steps(const JobParts& job, Send send)
    : job_(job),
      send_(std::move(send)),
      firstSlot_(job.plan.ranks.at(0)),
      listener_(job.loop, gangSocket(job.plan), [this](Descriptor socket) { accept(std::move(socket)); }) {
  if (job.plan.self == 0) scheduler_.emplace(job.plan, std::bind_front(&Steps::post, this));
}

void Steps::start(std::vector<NodeTraits> traits, std::string firstAddress) {
  traits_ = std::move(traits);
  firstAddress_ = std::move(firstAddress);
  if (scheduler_ && job_.plan.batch) scheduler_->gatherShares();
}

void Steps::post(NodeIndex to, const StepMessage& message) const {
  send_(to, message.encode());
}

void Steps::accept(Descriptor socket) {
  const std::uint64_t serial = ++accepted_;
  StepLeader::Handlers handlers{
      std::bind_front(&Steps::post, this), std::bind_front(&Steps::complete, this),
      [this, serial] { job_.loop.post([this, serial] { leaders_.erase(serial); }); }};
  StepLeader& leader =
      leaders_.try_emplace(serial, job_, serial, std::move(socket), std::move(handlers)).first->second;
  if (stopped_) leader.jobStops();
}

void Steps::complete(LaunchStep& launch) {
  const GangPlan& plan = job_.plan;
  const NodeIndex first = launch.nodeOfRank.front();
  const std::string address = first < plan.addresses.size() ? plan.addresses[first] : "";
  launch.address = first == 0         ? firstAddress_
                   : !address.empty() ? address
                   : plan.oneHost     ? "127.0.0.1"
                                      : plan.nodes[first];
  launch.leadersDirectory = firstSlot_.process.directory;

  ProcessPlan program = firstSlot_.process;
  program.executable = launch.request.command.front();
  program.environment = launch.request.environment;
  program.directory = launch.request.directory;
  if (programTraits_.size() >= programTraitsKept) programTraits_.clear();
  std::string& traits = programTraits_[keyOfProgram(program)];
  if (traits.empty()) traits = NodeTraits{.openMpi = {NodeTraits::filesOf(program, job_.starter)}}.encode(0);
  launch.programTraits = traits;
}

// Only the leader has looked at the program. Its word holds for the nodes whose files were like its own when
// the job began.
Machine Steps::machineFor(const std::string& programTraits) const {
  Machine machine = job_.machine;
  if (programTraits.empty()) return machine;
  std::vector<NodeTraits> traits = traits_;
  const auto values = [](const NodeTraits& node) { return node.openMpi.at(0).values; };
  if (std::ranges::all_of(traits,
                          [&](const NodeTraits& node) { return values(node) == values(traits.front()); })) {
    const auto files = NodeTraits::decode(programTraits, 1).front().openMpi;
    for (NodeTraits& node : traits) node.openMpi = files;
    machine.transports = Transports(traits, job_.plan.self, job_.plan.tune);
  }
  return machine;
}

void Steps::receive(NodeIndex from, std::string_view bytes) {
  StepMessage message = StepMessage::decode(bytes);
  const StepId id{from, message.serial};
  std::visit(Overloaded{[&](WantShare& /*asked*/) { post(from, {0, ForFirstNode(job_.plan.share)}); },
                        [&](ForFirstNode& body) {
                          if (scheduler_) scheduler_->receive(id, std::move(body), currentTime());
                        },
                        [&](ForRanks& body) { obey(id, std::move(body)); },
                        [&](ForLeader& body) {
                          if (const auto leader = leaders_.find(id.second); leader != leaders_.end())
                            leader->second.receive(from, std::move(body));
                        }},
             message.body);
}

void Steps::obey(StepId id, ForRanks order) {
  if (const auto* start = std::get_if<LaunchStep>(&order)) return launch(id, *start);
  const auto found = ranks_.find(id);
  if (found == ranks_.end()) return;
  StepRanks& step = found->second;
  std::visit(Overloaded{[](LaunchStep& /*handled*/) {},
                        [&](steps::StreamFrame& piece) { step.receive(piece.bytes); },
                        [&](steps::Signal& signal) { step.signal(signal.number); },
                        [&](CallerGone& /*news*/) { step.discardOutput(); },
                        [&](StopStep& /*order*/) { step.stop(); },
                        [&](ForgetStep& forget) {
                          if (forget.keepsNamespace) step.keepNamespace();
                          peakMemory_ = std::max(peakMemory_, step.peakMemory());
                          ranks_.erase(found);
                        }},
             order);
}

void Steps::launch(StepId id, const LaunchStep& launch) {
  const auto send = [this, id](ForLeader message) { post(id.first, {id.second, std::move(message)}); };
  StepRanks& step =
      ranks_.try_emplace(id, job_, machineFor(launch.programTraits), launch.window, send).first->second;
  if (stopped_) return step.fail({HoldCode::cannotStart, 0, "the job is being stopped"});
  const steps::StepRequest& request = launch.request;
  if (request.kind != steps::Kind::remoteShell) return step.launch(firstSlot_, launch);
  const Environment caller(request.environment);
  const auto number = parseInteger(caller.find(steps::launcherVariable).value_or(""));
  const StepRanks* launcher = find(static_cast<std::uint32_t>(number.value_or(0)));
  step.runShell(shellProcess(launcher != nullptr ? launcher->plan() : job_.plan, job_.machine,
                             request.command.front(), request.command.back(), caller, request.directory),
                request);
}

void Steps::gone(NodeIndex peer) {
  for (auto& [serial, leader] : leaders_) leader.gone(peer);
  std::erase_if(ranks_, [peer](const auto& entry) { return entry.first.first == peer; });
}

void Steps::stop() {
  stopped_ = true;
  for (auto& [serial, leader] : leaders_) leader.jobStops();
}

bool Steps::settled() const {
  return ranks_.empty() &&
         std::ranges::none_of(leaders_, [](const auto& entry) { return entry.second.launched(); });
}

bool Steps::reaped(const Reaped& child, const std::optional<Fault>& fault) {
  return std::ranges::any_of(ranks_, [&](auto& entry) { return entry.second.reaped(child, fault); });
}

StepRanks* Steps::find(std::uint32_t number) {
  const auto found =
      std::ranges::find(ranks_, number, [](const auto& entry) { return entry.second.plan().step; });
  return number == 0 || found == ranks_.end() ? nullptr : &found->second;
}

void Steps::forEach(const std::function<void(const StepRanks&)>& visit) const {
  for (const auto& [id, step] : ranks_) {
    if (step.plan().step > 0) visit(step);
  }
}

MiB Steps::peakMemory() const {
  MiB most = peakMemory_;
  for (const auto& [id, step] : ranks_) most = std::max(most, step.peakMemory());
  return most;
}

std::vector<StepRecord> Steps::records() const {
  return scheduler_ ? scheduler_->records(currentTime()) : std::vector<StepRecord>();
}

}  // namespace gangway::mpi
