#include "launcher/scale/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::scale {

std::vector<std::int64_t> parseCounts(std::string_view text, std::int64_t available) {
  const auto unreadable = [&] {
    return Error(fmt::format("--nodes {}: give counts from 1 up, such as 1,2,4,8 or 1-4, or \"all\"", text));
  };
  std::set<std::int64_t> counts;
  for (const std::string_view word : split(text, ", \t")) {
    if (equalIgnoringCase(word, "all")) {
      if (counts.empty()) {
        for (std::int64_t count = 1; count < available; count *= 2) counts.insert(count);
      }
      counts.insert(available);
      continue;
    }
    const auto dash = word.find('-');
    const auto first = parseInteger(word.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parseInteger(word.substr(dash + 1));
    if (!first || !last || *first < 1 || *last < *first) throw unreadable();
    if (*last > available) {
      throw Error(fmt::format(
          "--nodes {}: the pool has only {} of like hardware that can run this job; see \"gangway topology\"",
          text, counted(available, "node")));
    }
    for (auto count = *first; count <= *last; ++count) counts.insert(count);
  }
  if (counts.empty()) throw unreadable();
  return {counts.begin(), counts.end()};
}

std::vector<std::int64_t> runOrder(const StudyPlan& plan) {
  std::vector<std::int64_t> order;
  auto round = plan.counts;
  for (std::int64_t repeat = 0; repeat < plan.repeats; ++repeat) {
    order.insert(order.end(), round.begin(), round.end());
    std::ranges::reverse(round);
  }
  return order;
}

}  // namespace gangway::scale
