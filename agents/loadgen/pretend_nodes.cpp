#include "agents/loadgen/pretend_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/daemon/discovery.hpp"
#include "agents/loadgen/workload.hpp"
#include "core/os/files.hpp"
#include "core/text/overloaded.hpp"
#include "core/topology/topology.hpp"

namespace gangway::loadgen {
namespace {

using Phase = Progress::Phase;

std::string nodeName(std::int64_t number) {
  return fmt::format("node{:05}", number + 1);
}

NodeOffer commonOffer(std::int64_t cpus) {
  const std::int64_t packages = cpus % 2 == 0 ? 2 : 1;
  return {.pretend = true,
          .topology = pretendTopology(fmt::format("pack:{} numa:1 core:{} pu:1", packages, cpus / packages)),
          .memory = {cpus * 2048},
          .disk = {std::int64_t{1} << 20},
          .attributes = agent::describeSystem("", readFile("/proc/cpuinfo"))};
}

}  // namespace

PretendNodes::PretendNodes(Switchboard& board, const Options& options)
    : board_(&board), runTime_(options.runTime), offer_(commonOffer(options.cpus)) {
  for (std::int64_t number = 0; number < options.nodes; ++number) {
    Node& node = nodes_.emplace_back();
    node.number = number;
    node.link.emplace(board, Identity{nodeName(number), Role::node},
                      PretendLink::Handlers{
                          [this, &node](const wire::Settings& settings) { return helloOf(node, settings); },
                          [this, &node](const wire::ToAgent& order) { obey(node, order); },
                          [&node] { node.vacancies.clear(); }});
  }
}

void PretendNodes::connect() {
  for (Node& node : nodes_) node.link->open();
}

wire::Hello PretendNodes::helloOf(const Node& node, const wire::Settings& settings) const {
  NodeOffer offer = offer_;
  offer.name = offer.host = nodeName(node.number);
  offer.attributes.merge(attributesOfNode(node.number));
  // Only other pretend nodes learn the address, and none calls it.
  wire::Hello hello{.name = offer.name,
                    .offer = agent::withSettings(offer, settings),
                    .address = offer.name + ".invalid:9619",
                    .incarnation = static_cast<std::uint64_t>(node.number + 1)};
  for (const auto& [attempt, share] : node.shares) hello.attempts.push_back(share.progress);
  return hello;
}

void PretendNodes::obey(Node& node, const wire::ToAgent& order) {
  std::visit(Overloaded{[&](const wire::Start& started) { start(node, started); },
                        [&](const wire::Go& go) { run(node, go.attempt); },
                        [&](const wire::Stop& stopped) { stop(node, stopped.attempt); },
                        [&](const wire::Forget& forgotten) { forget(node, forgotten.attempt); },
                        [&](const wire::AuditQuery& auditQuery) {
                          wire::AuditAnswer counted{auditQuery.id};
                          for (const auto& [attempt, share] : node.shares) {
                            if (share.progress.phase == Phase::running) counted.running.push_back(attempt);
                            if (share.progress.phase == Phase::prepared) counted.busy.push_back(attempt);
                          }
                          node.link->send(counted);
                        },
                        [](const auto& /*needsNothing*/) {}},
             order);
}

void PretendNodes::start(Node& node, const wire::Start& order) {
  const auto [entry, isNew] = node.shares.try_emplace(order.attempt);
  Share& share = entry->second;
  if (!isNew) return node.link->send(share.progress);

  const Clock::time_point now = Clock::now();
  if (!node.vacancies.empty()) {
    const Vacancy& vacancy = node.vacancies.front();
    activity_.refilled.add(now - vacancy.since);
    if (!vacancy.gang) activity_.refilledAfterSingle.add(now - vacancy.since);
    node.vacancies.erase(node.vacancies.begin());
  }
  Job& job = jobs_.try_emplace(order.attempt, board_->loop).first->second;
  if (job.nodes.empty()) {
    ++activity_.started;
    if (order.attempt.number > 1) ++activity_.repeated;
  }
  job.nodes.push_back(&node);
  job.gang = order.gang.has_value();
  share.progress = {.attempt = order.attempt, .phase = Phase::prepared};
  ++prepared_;
  share.hasRankZero = order.slots.at(0).rank == 0;
  share.began = now;
  if (job.gang) return node.link->send(share.progress);
  run(node, order.attempt);
}

void PretendNodes::run(Node& node, AttemptId attempt) {
  const auto share = node.shares.find(attempt);
  if (share == node.shares.end() || share->second.progress.phase != Phase::prepared) return;
  Job& job = jobs_.at(attempt);
  activity_.lastStart = Clock::now();
  --prepared_;
  share->second.progress.phase = Phase::running;
  share->second.progress.mpi = job.gang;
  if (job.over) return end(node, share->second, true);
  node.link->send(share->second.progress);
  if (!std::exchange(job.running, true) && clocksRun_) setClock(attempt, job);
}

void PretendNodes::runClocks(bool run) {
  if (std::exchange(clocksRun_, run) == run) return;
  // What is left of an exponential time is spread as the whole is, so each job draws anew.
  for (auto& [attempt, job] : jobs_) {
    if (job.running && !job.over) run ? setClock(attempt, job) : job.timer.cancel();
  }
}

void PretendNodes::setClock(AttemptId attempt, Job& job) {
  const double length = std::exponential_distribution()(lengths_) * static_cast<double>(runTime_.count());
  job.timer.after(Duration(std::llround(length)), [this, attempt, &job] {
    job.over = true;
    ++unacknowledged_;
    ++activity_.ended;
    for (Node* node : job.nodes) {
      Share& share = node->shares.at(attempt);
      if (share.progress.phase == Phase::running) end(*node, share, true);
    }
  });
}

void PretendNodes::end(Node& node, Share& share, bool exited) {
  if (share.progress.phase == Phase::prepared) --prepared_;
  share.ended = Clock::now();
  share.progress.phase = Phase::ended;
  share.progress.runTime = std::chrono::floor<Duration>(share.ended - share.began);
  if (exited && share.hasRankZero) share.progress.leader = Exit{};
  node.link->send(share.progress);
}

void PretendNodes::stop(Node& node, AttemptId attempt) {
  const auto share = node.shares.find(attempt);
  if (share == node.shares.end()) return node.link->send(Progress{.attempt = attempt, .phase = Phase::ended});
  if (Job& job = jobs_.at(attempt); !std::exchange(job.over, true)) {
    job.timer.cancel();
    ++unacknowledged_;
    ++activity_.stopped;
  }
  if (share->second.progress.phase != Phase::ended) end(node, share->second, false);
}

void PretendNodes::forget(Node& node, AttemptId attempt) {
  const auto share = node.shares.find(attempt);
  if (share == node.shares.end() || share->second.progress.phase != Phase::ended) return;
  Job& job = jobs_.at(attempt);
  activity_.acknowledged.add(Clock::now() - share->second.ended);
  node.vacancies.push_back({attempt, share->second.ended, job.gang});
  // The orders of one commit leave together, so a start that is not here by the echo was not among them.
  node.link->afterEcho([this, &node, attempt] {
    const auto isIts = [attempt](const Vacancy& vacancy) { return vacancy.attempt == attempt; };
    activity_.leftIdle += static_cast<std::int64_t>(std::erase_if(node.vacancies, isIts));
  });
  node.shares.erase(share);
  if (++job.forgotten < job.nodes.size()) return;
  --unacknowledged_;
  jobs_.erase(attempt);
}

}  // namespace gangway::loadgen
