#include "mpi/steps/step_scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <utility>

#include "core/model/cluster.hpp"
#include "core/text/error.hpp"
#include "core/text/node_list.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// How many ranks of one overlapping step may share a core.
constexpr std::int64_t mostRanksOnACore = 64;

void checkStepSizes(const steps::StepRequest& request) {
  for (const auto& count : {request.ranks, request.nodes, request.ranksPerNode, request.cpus}) {
    if (count && (*count < 1 || *count > maxGangSlots))
      throw Error(
          fmt::format("a step's numbers of ranks, nodes and cores must be from 1 to {}", maxGangSlots));
  }
  if (request.gpus.value_or(0) < 0 || request.memory.value_or(MiB{}) < MiB{})
    throw Error("a step's GPUs and memory cannot be less than 0");
}

StepRecord endedAs(StepRecord record, const ReturnRoom& end, Time now) {
  record.status = end.status;
  record.failed = end.status != 0 ? 1 : 0;
  record.runTime = std::max(now - record.started, Duration{});
  record.usage = end.usage;
  return record;
}

}  // namespace

void StepScheduler::gatherShares() {
  if (std::exchange(gathering_, true)) return;
  for (NodeIndex node = 0; node < job_.nodes.size(); ++node) post_(node, {0, WantShare{}});
}

void StepScheduler::receive(StepId id, ForFirstNode message, Time now) {
  const auto takeShare = [&](NodeShare& share) {
    shares_[id.first] = std::move(share);
    if (layout_ || shares_.size() < job_.nodes.size()) return;
    std::vector<NodeShare> all;
    for (auto& [node, its] : std::exchange(shares_, {})) all.push_back(std::move(its));
    free_ = layout_.emplace(job_, std::move(all)).idle();
    for (Asked& asked : std::exchange(waiting_, {})) admit(std::move(asked), now);
  };
  const auto takeAsk = [&](AskRoom& ask) {
    gatherShares();
    layout_ ? admit({id, std::move(ask)}, now) : waiting_.push_back({id, std::move(ask)});
  };
  std::visit(Overloaded{takeShare, takeAsk, [&](ReturnRoom& end) { finish(id, end, now); }}, message);
}

void StepScheduler::admit(Asked asked, Time now) {
  const StepId id = asked.id;
  steps::StepRequest& request = asked.ask.request;
  try {
    checkStepSizes(request);
    if (request.kind == steps::Kind::launcher) request = layout_->fittedToLauncher(std::move(request));
    if (request.kind == steps::Kind::launcher && running_.empty() && request.ranks && !request.cpus) {
      std::vector<StepSlot> slots = layout_->firstSlots(request);
      return grant(std::move(asked), std::move(slots), Sharing::leadsJob, now);
    }
    // Where no script runs, the job's own ranks hold all of it.
    if (auto slots = job_.batch ? layout_->place(request, free_) : std::nullopt)
      return grant(std::move(asked), std::move(*slots), Sharing::none, now);
    if (!request.overlap && !fitsBesideItsCallers(asked.ask)) {
      // These have no way to ask for it.
      request.overlap = request.parent || request.kind == steps::Kind::launcher;
      if (!request.overlap && !layout_->place(request, layout_->idle()))
        throw Error(layout_->shortfall(request));
      if (!request.overlap)
        throw Error("the step would wait for ever, as its caller's own step holds the cores; add --overlap");
    }
    if (request.overlap) {
      std::vector<StepSlot> slots = overlapping(request);
      return grant(std::move(asked), std::move(slots), Sharing::overlaps, now);
    }
  } catch (const Error& failure) {
    return post_(id.first, {id.second, ForLeader(steps::Refusal{failure.what()})});
  }
  const std::string reason =
      fmt::format("the job's cores or GPUs are in use by {}", counted(std::ssize(running_), "other step"));
  post_(id.first, {id.second, ForLeader(steps::Waiting{reason})});
  waiting_.push_back(std::move(asked));
}

bool StepScheduler::fitsBesideItsCallers(const AskRoom& ask) const {
  if (!job_.batch) return false;
  JobRoom room = layout_->idle();
  for (std::uint32_t number = ask.within; number != 0;) {
    const auto caller =
        std::ranges::find(running_, number, [](const auto& entry) { return entry.second.record.first; });
    if (caller == running_.end()) break;
    StepLayout::take(room, caller->second.held, caller->second.ask.request, 1);
    number = std::min(caller->second.ask.within, number - 1);
  }
  return layout_->place(ask.request, room).has_value();
}

std::vector<StepSlot> StepScheduler::overlapping(const steps::StepRequest& request) const {
  for (std::int64_t rounds = 1; rounds <= mostRanksOnACore; ++rounds) {
    if (auto slots = layout_->place(request, layout_->idle(), rounds)) return std::move(*slots);
  }
  throw Error(layout_->shortfall(request));
}

void StepScheduler::grant(Asked asked, std::vector<StepSlot> slots, Sharing sharing, Time now) {
  const steps::StepRequest& request = asked.ask.request;
  const std::uint32_t number = ++started_;
  StepRecord record{.first = number,
                    .last = number,
                    .name = request.name,
                    .ranks = static_cast<std::uint32_t>(slots.size()),
                    .started = now};
  std::set<std::string> nodes;
  for (const StepSlot& slot : slots) {
    nodes.insert(job_.nodes[slot.node]);
    record.cpus += static_cast<std::uint32_t>(slot.cpus.size());
  }
  record.nodes = foldNodeList({nodes.begin(), nodes.end()});
  RoomGranted room{.number = number,
                   .universe = layout_->universeOf(slots),
                   .slots = slots,
                   .shared = sharing == Sharing::overlaps,
                   .map = request.mapping.show ? layout_->mapOf(slots, request.mapping.bind) : "",
                   .leadsJob = sharing == Sharing::leadsJob};
  post_(asked.id.first, {asked.id.second, ForLeader(std::move(room))});
  if (request.overlap) slots.clear();
  StepLayout::take(free_, slots, request, 1);
  running_[asked.id] = {std::move(asked.ask), std::move(slots), std::move(record)};
}

void StepScheduler::finish(StepId id, const ReturnRoom& end, Time now) {
  const auto ended = running_.extract(id);
  if (ended.empty()) {
    waiting_.remove_if([id](const Asked& asked) { return asked.id == id; });
    return;
  }
  log_.add(endedAs(ended.mapped().record, end, now));
  StepLayout::take(free_, ended.mapped().held, ended.mapped().ask.request, -1);
  const auto anyFree = [this] {
    return std::ranges::any_of(free_, [](const NodeRoom& node) { return node.cpus > 0; });
  };
  for (auto asked = waiting_.begin(); asked != waiting_.end() && anyFree();) {
    auto slots = layout_->place(asked->ask.request, free_);
    if (slots) grant(std::move(*asked), std::move(*slots), Sharing::none, now);
    asked = slots ? waiting_.erase(asked) : std::next(asked);
  }
}

std::vector<StepRecord> StepScheduler::records(Time now) const {
  StepLog log = log_;
  for (const auto& [id, step] : running_) log.add(endedAs(step.record, {128 + SIGKILL}, now));
  return log.records();
}

}  // namespace gangway::mpi
