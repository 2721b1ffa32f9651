#include "core/submit/rows.hpp"

#include <fmt/core.h>

#include "core/submit/limits.hpp"

namespace gangway::submit {
namespace {

// Leaves room for what the negotiator adds.
constexpr std::size_t mostAttributes = 1000;

}  // namespace

void Rows::charge(std::size_t cells, std::size_t bytesEach) {
  // About what a cell's quotes and comma take in JSON.
  constexpr std::size_t overhead = 6;
  bytes_ += cells * (bytesEach + overhead);
  if (bytes_ > maxClusterBytes)
    throw Error("the jobs' attributes come to more than 100 MiB; split the submit into several");
}

void Rows::grow(Track& track, std::size_t size, const std::string& text) {
  if (size <= track.values.size()) return;
  charge(size - track.values.size(), text.size());
  track.values.resize(size, text);
}

void Rows::set(Track& track, std::uint32_t first, std::uint32_t count, std::string text) {
  if (track.values.empty() && track.filled == first && (first == 0 || text == track.same)) {
    if (first == 0) {
      charge(1, text.size());
      track.same = std::move(text);
    }
    track.filled += count;
    return;
  }
  grow(track, track.filled, track.same);
  grow(track, first, "");
  track.values.resize(first);
  grow(track, first + count - 1, text);
  charge(1, text.size());
  track.values.push_back(std::move(text));
  track.filled = 0;
}

void Rows::set(std::string_view attribute, std::uint32_t row, std::string text) {
  auto found = byName_.find(attribute);
  if (found == byName_.end()) {
    if (tracks_.size() >= mostAttributes)
      throw Error(fmt::format("a job has at most {} attributes; put data in a file", mostAttributes));
    Track& track = tracks_.emplace_back(Track{.name = std::string(attribute)});
    found = byName_.emplace(track.name, &track).first;
  }
  set(*found->second, row, 1, std::move(text));
}

void Rows::repeat(Track& track, std::uint32_t row, std::uint32_t end) {
  if (row + 1 < end)
    set(track, row + 1, end - row - 1, track.values.empty() ? track.same : track.values[row]);
}

void Rows::repeat(std::string_view attribute, std::uint32_t row, std::uint32_t end) {
  repeat(*byName_.at(attribute), row, end);
}

Cluster Rows::finish(std::uint32_t rows) {
  Cluster cluster{.rows = rows};
  auto common = std::make_shared<classad::Ad>();
  const auto isSame = [&](const Track& track) { return track.values.empty() && track.filled == rows; };
  const auto column = [&](Track& track) {
    grow(track, track.filled, track.same);
    grow(track, rows, "");
    return std::move(track.values);
  };
  for (Track& track : tracks_) {
    if (isSame(track)) {
      common->set(track.name, classad::Expr::parse(track.same));
    } else {
      cluster.columns.push_back({track.name, column(track)});
    }
  }
  if (!isSame(environment_)) {
    cluster.environments = column(environment_);
  } else if (!environment_.same.empty()) {
    cluster.environments = {environment_.same};
  }
  cluster.common = std::move(common);
  return cluster;
}

}  // namespace gangway::submit
