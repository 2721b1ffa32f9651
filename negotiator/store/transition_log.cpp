#include "negotiator/store/transition_log.hpp"

#include <fmt/format.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "negotiator/queue/attempt_numbers.hpp"

namespace gangway {
namespace {

std::int64_t codeOfTransition(const Transition& transition) {
  const auto& changes = transition.jobs.state->changes;
  if (transition.kind == Transition::Kind::held) return attr::holdReasonCode.of(*changes);
  if (transition.kind != Transition::Kind::completed) return 0;
  return changes->get(attr::exitCode).integer().value_or(-attr::exitSignal.of(*changes));
}

// Whether their cells are the same but for the jobs. Only states without an attempt are shared by spans.
bool differsInJobsAlone(const Transition& a, const Transition& b) {
  const JobState& x = *a.jobs.state;
  const JobState& y = *b.jobs.state;
  if (a.kind != b.kind || a.time != b.time || a.from != b.from ||
      a.jobs.range.cluster != b.jobs.range.cluster || x.attempt || y.attempt || x.status != y.status)
    return false;
  return &x == &y || (a.reason() == b.reason() && codeOfTransition(a) == codeOfTransition(b));
}

}  // namespace

std::string toRecord(std::span<const Transition> transitions) {
  using nlohmann::json;
  std::string row;
  const Transition* before = nullptr;
  for (const Transition& transition : transitions) {
    const auto& [cluster, range, state] = transition.jobs;
    row += before == nullptr ? "" : ",";
    if (before != nullptr && differsInJobsAlone(*before, transition)) {
      fmt::format_to(std::back_inserter(row), "[{},{}]", range.first, range.count);
      continue;
    }
    before = &transition;
    row += jsonText(json::array(
        {transition.kind, unixMilliseconds(transition.time), number(range.cluster), range.first, range.count,
         attr::owner.of(*cluster->common), transition.from ? static_cast<int>(*transition.from) : 0,
         state->status, state->placed ? 1 : 0, state->ended() ? 1 : 0,
         state->attempt ? AttemptNumbers::count(state->attempt->number) : 0, codeOfTransition(transition),
         transition.reason().substr(0, maxTransitionReasonBytes)}));
  }
  return "[" + row + "]";
}

std::vector<StoredTransition> transitionsFromRecord(std::string_view text, std::uint64_t last) {
  using nlohmann::json;
  std::vector<StoredTransition> transitions;
  try {
    const json row = json::parse(text);
    std::uint64_t counter = last - row.size();
    for (const json& cells : row) {
      if (cells.size() == 2 && !transitions.empty()) {
        StoredTransition again = transitions.back();
        again.number = ++counter;
        again.jobs = {again.jobs.cluster, cells.at(0), cells.at(1)};
        transitions.push_back(std::move(again));
        continue;
      }
      transitions.push_back({.number = ++counter,
                             .kind = cells.at(0).get<Transition::Kind>(),
                             .time = fromUnixMilliseconds(cells.at(1)),
                             .jobs = {cells.at(2).get<ClusterId>(), cells.at(3), cells.at(4)},
                             .owner = cells.at(5),
                             .status = cells.at(7).get<JobStatus>(),
                             .placed = cells.at(8) != 0,
                             .ended = cells.at(9) != 0,
                             .attempts = cells.at(10),
                             .code = cells.at(11),
                             .reason = cells.at(12)});
      if (cells.at(6) != 0) transitions.back().from = cells.at(6).get<JobStatus>();
    }
  } catch (const json::exception& failure) {
    throw Error(std::string("a record in the store is damaged; restore a copy: ") + failure.what());
  }
  return transitions;
}

}  // namespace gangway
