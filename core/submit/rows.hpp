// Collects the attributes of a cluster's rows. An attribute takes one string while it is the same in every
// row, and becomes a column when it first differs.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/cluster.hpp"
#include "core/submit/macros.hpp"

namespace gangway::submit {

class Rows {
 public:
  // Each attribute's rows must be set in order. `text` is an expression. Both throw Error past
  // maxClusterBytes.
  void set(std::string_view attribute, std::uint32_t row, std::string text);
  void setEnvironment(std::uint32_t row, std::string words) { set(environment_, row, 1, std::move(words)); }

  // The rows after `row`, up to `end`, get what it has of `attribute`.
  void repeat(std::string_view attribute, std::uint32_t row, std::uint32_t end);
  void repeatEnvironment(std::uint32_t row, std::uint32_t end) { repeat(environment_, row, end); }

  Cluster finish(std::uint32_t rows);

 private:
  struct Track {
    std::string name;
    // While `values` is empty, rows before `filled` have `same`.
    std::string same;
    std::uint32_t filled = 0;
    std::vector<std::string> values;
  };

  void set(Track& track, std::uint32_t first, std::uint32_t count, std::string text);
  void repeat(Track& track, std::uint32_t row, std::uint32_t end);
  void grow(Track& track, std::size_t size, const std::string& text);
  void charge(std::size_t cells, std::size_t bytesEach);

  std::deque<Track> tracks_;
  std::unordered_map<std::string_view, Track*, IgnoringCase, IgnoringCase> byName_;
  Track environment_;
  std::size_t bytes_ = 0;
};

}  // namespace gangway::submit
