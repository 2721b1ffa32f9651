#include "tests/simulation/storage.hpp"

#include <algorithm>

namespace gangway::simulation {

std::optional<std::uint64_t> Storage::elect() {
  if (shared_ && live(term_)) return std::nullopt;
  termEnd_ = world_.now() + termLength;
  return ++term_;
}

bool Storage::keepAlive(std::uint64_t term) {
  if (!live(term)) return false;
  termEnd_ = world_.now() + termLength;
  return true;
}

bool Storage::commit(std::uint64_t term, const Changes& changes) {
  if (!live(term) && !(shared_ && world_.has(Bug::unfencedWrites))) return false;
  apply(changes);
  world_.witness.committed(changes, stored_);
  return true;
}

Duration Storage::served(HostId from) {
  return std::max(shared_ ? world_.arrival(from, host_) : world_.now(), stalledUntil_) + world_.takes(20ms);
}

void Storage::apply(const Changes& changes) {
  const auto firstJob = [](const Span& span) { return span.range.front(); };
  const auto erase = [&](JobId first) {
    std::erase_if(stored_.spans, [&](const Span& span) { return firstJob(span) == first; });
  };
  for (const NewCluster& added : changes.clusters) stored_.receipts.push_back(added.receipt);
  for (const JobId first : changes.erased) erase(first);
  for (const Span& span : changes.spans) {
    erase(firstJob(span));
    stored_.spans.insert(std::ranges::lower_bound(stored_.spans, firstJob(span), {}, firstJob), span);
  }
  for (const NodeRecord& node : changes.nodes) {
    std::erase_if(stored_.nodes,
                  [&](const NodeRecord& known) { return known.offer.name == node.offer.name; });
    stored_.nodes.push_back(node);
  }
  for (const auto& [key, text] : changes.facts) {
    stored_.facts.erase(key);
    if (text) stored_.facts[key] = *text;
  }
  if (!changes.transitions.empty()) stored_.lastTransition = changes.transitions.back().number;
  if (changes.counters) stored_.counters = *changes.counters;
  if (changes.policy) stored_.policy = changes.policy;
  stored_.events.insert(stored_.events.end(), changes.events.begin(), changes.events.end());
  std::erase_if(stored_.events, [&](const wire::LogEvent& event) {
    const auto logged = changes.logged.find(event.agent);
    return event.number <= stored_.counters.loggedEvent ||
           (logged != changes.logged.end() && event.number <= logged->second);
  });
}

}  // namespace gangway::simulation
