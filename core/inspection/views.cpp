#include "core/inspection/views.hpp"

#include <algorithm>
#include <iterator>

#include "core/wire/archive.hpp"

namespace gangway::inspection {

void Shares::count(Activity activity) {
  switch (activity) {
    case Activity::unknown:
      break;
    case Activity::computing:
      ++computing;
      break;
    case Activity::waitingInMpi:
    case Activity::pollingMpi:
      ++mpi;
      break;
    case Activity::inputOutput:
      ++io;
      break;
    case Activity::blocked:
    case Activity::sleeping:
    case Activity::stopped:
      ++idle;
      break;
  }
}

std::string InspectRequest::encode() const {
  return wire::pack(*this);
}

InspectRequest InspectRequest::decode(std::string_view bytes) {
  auto request = wire::unpack<InspectRequest>(bytes);
  request.span = std::clamp(request.span, Duration{}, longestSpan);
  return request;
}

std::string Inspection::encode() const {
  return wire::pack(*this);
}

Inspection Inspection::decode(std::string_view bytes) {
  return wire::unpack<Inspection>(bytes);
}

std::vector<RankView> ranksOfStep(const std::vector<NodeView>& nodes, std::optional<std::uint32_t> step) {
  std::optional<std::uint32_t> earliestWithMpi;
  std::uint32_t latest = 0;
  for (const NodeView& node : nodes) {
    for (const RankView& rank : node.ranks) {
      latest = std::max(latest, rank.step);
      if (rank.mpi) earliestWithMpi = std::min(rank.step, earliestWithMpi.value_or(rank.step));
    }
  }
  const std::uint32_t shown = step.value_or(earliestWithMpi.value_or(latest));
  std::vector<RankView> ranks;
  for (const NodeView& node : nodes) {
    std::ranges::copy_if(node.ranks, std::back_inserter(ranks),
                         [&](const RankView& rank) { return rank.step == shown; });
  }
  std::ranges::sort(ranks, {}, &RankView::rank);
  return ranks;
}

}  // namespace gangway::inspection
