#include "mpi/spawn/namespaces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {

pmix::Handlers Namespaces::handlers() {
  return {std::bind_front(&Namespaces::eventsOf, this), std::bind_front(&Namespaces::fence, this),
          std::bind_front(&Namespaces::fetch, this)};
}

const RankEvents* Namespaces::eventsOf(const std::string& name) const {
  const auto found = known_.find(name);
  return found != known_.end() && found->second.events ? &*found->second.events : nullptr;
}

void Namespaces::add(const GangPlan& plan, const std::vector<std::uint32_t>& parts,
                     const std::optional<pmix::Process>& parent, RankEvents events) {
  if (startServer_) startServer_();
  startServer_ = nullptr;
  events.connected = [this, connected = std::move(events.connected)](std::uint32_t rank) {
    newClients_ = true;
    connected(rank);
  };
  if (const auto kept = known_.find(plan.name); kept != known_.end()) {
    kept->second.events = std::move(events);
    return;
  }
  Known& known = known_[plan.name] = {.events = std::move(events)};
  for (const NodeIndex node : plan.nodeOfRank) known.nodeOfRank.push_back(plan.inJob(node));
  pmix::registerGang(plan, parts, parent);
}

void Namespaces::remove(const std::string& name, bool staysRegistered) {
  const auto found = known_.find(name);
  if (found == known_.end()) return;
  found->second.events.reset();
  if (found->second.joined || staysRegistered) return;
  known_.erase(found);
  pmix::deregisterGang(name);
}

std::string Namespaces::announce(std::uint64_t serial, const std::vector<NodeIndex>& nodeOfRank,
                                 const std::string& shape) {
  const auto unused = unused_.extract(shape);
  std::string name = unused.empty() ? fmt::format("{}.{}.{}", job_.name, job_.self, serial) : unused.mapped();
  led_[name] = nodeOfRank;
  return name;
}

bool Namespaces::withdraw(const std::string& name, const std::string& shape) {
  constexpr std::size_t mostUnused = 4096;
  led_.erase(name);
  if (shape.empty() || unused_.size() >= mostUnused) return false;
  unused_.emplace(shape, name);
  return true;
}

void Namespaces::learn(std::vector<pmix::Process> processes, std::function<void(bool)> then) {
  std::erase_if(processes, [this](const pmix::Process& process) { return known_.contains(process.name); });
  if (processes.empty()) return then(true);
  const std::string name = processes.front().name;
  const auto numbers = split(name.starts_with(job_.name + ".") ? name.substr(job_.name.size()) : "", ".");
  const std::int64_t leader = numbers.size() == 2 ? parseInteger(numbers[0]).value_or(-1) : -1;
  if (leader < 0 || leader >= std::ssize(job_.nodes)) return then(false);
  // The answer travels behind the step's launch, so by then one with ranks here is known.
  const auto described = [this, name, processes,
                          then = std::move(then)](const std::optional<std::string>& nodes) {
    if (!nodes) return then(false);
    if (!known_.contains(name)) {
      std::vector<NodeIndex> nodeOfRank;
      for (FieldReader reader(*nodes); !reader.rest().empty();)
        nodeOfRank.push_back(reader.number<NodeIndex>());
      pmix::registerGang(planOnNodes(job_, name, nodeOfRank), std::vector<std::uint32_t>(nodeOfRank.size()),
                         {});
      known_[name].nodeOfRank = std::move(nodeOfRank);
    }
    learn(processes, then);
  };
  send_(static_cast<NodeIndex>(leader), fields(Verb::describe, asked_.add(described), name));
}

void Namespaces::fence(const std::string& purpose, std::vector<pmix::Process> processes, std::string data,
                       pmix::Answer answer) {
  // By their first fence, all ranks here have connected.
  if (job_.tune && std::exchange(newClients_, false))
    (promptAcks_ ? *promptAcks_ : promptAcks_.emplace(loop_)).adopt();
  std::ranges::sort(processes);
  learn(processes,
        [this, purpose, processes, data = std::move(data), answer = std::move(answer)](bool known) {
          known ? enter(purpose, processes, data, answer) : answer(std::nullopt);
        });
}

void Namespaces::enter(const std::string& purpose, const std::vector<pmix::Process>& processes,
                       const std::string& data, const pmix::Answer& answer) {
  std::string name = "pmix " + purpose;
  std::set<NodeIndex> nodes;
  for (const std::string* previous = nullptr; const pmix::Process& process : processes) {
    Known& known = known_.at(process.name);
    known.joined = known.joined || processes.front().name != processes.back().name;
    if (previous == nullptr || *previous != process.name) name += " " + process.name;
    previous = &process.name;
    if (process.rank == pmix::allRanks) {
      nodes.insert(known.nodeOfRank.begin(), known.nodeOfRank.end());
    } else if (process.rank < known.nodeOfRank.size()) {
      nodes.insert(known.nodeOfRank[process.rank]);
      name += fmt::format(",{}", process.rank);
    } else {
      return answer(std::nullopt);
    }
  }
  if (!nodes.contains(job_.self)) return answer(std::nullopt);
  fences_.enter(name, {nodes.begin(), nodes.end()}, data, answer);
}

void Namespaces::fetch(const pmix::Process& process, const pmix::Answer& answer) {
  learn({process}, [this, process, answer](bool known) {
    if (!known) return answer(std::nullopt);
    // What holds for all its ranks has come with its registration.
    if (process.rank == pmix::allRanks) return answer("");
    const std::vector<NodeIndex>& nodeOfRank = known_.at(process.name).nodeOfRank;
    if (process.rank >= nodeOfRank.size()) return answer(std::nullopt);
    send_(nodeOfRank[process.rank], fields(Verb::fetch, asked_.add(answer), process.name, process.rank));
  });
}

void Namespaces::receive(NodeIndex from, std::string_view message) {
  FieldReader reader(message);
  const auto verb = reader.number<Verb>();
  const std::uint64_t id = reader.number();
  const std::string text(reader.text());
  const auto reply = [this, from, id](const std::optional<std::string>& data) {
    send_(from, fields(Verb::answer, id, data.value_or(""), data.has_value()));
  };
  if (verb == Verb::fetch) {
    pmix::lookUp({text, reader.number<std::uint32_t>()}, reply);
  } else if (verb == Verb::describe) {
    reply(led_.contains(text) ? std::optional(fieldsOfEach(led_[text])) : std::nullopt);
  } else if (const auto waiting = asked_.take(id); !waiting.empty()) {
    waiting.mapped()(reader.number<bool>() ? std::optional(text) : std::nullopt);
  }
}

}  // namespace gangway::mpi
