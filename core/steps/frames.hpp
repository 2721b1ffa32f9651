// Between the caller of a step and its node's job shell. The caller sends a StepRequest, and gets at most one
// Waiting, then Started, and last Ended. A Refusal takes the place of Started. Closing the connection stops
// the step.
//
// From Started on, the caller has a stream (core/stream/lane_set.hpp) to each of the step's nodes, whose
// frames the job shells pass on unread. The input lane and the notes of the first are for rank 0. The output
// lane of each carries RankOutput, all of which arrives before Ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/steps/request.hpp"

namespace gangway::steps {

inline constexpr std::size_t maxStepFrameBytes = std::size_t{32} << 20;

// The window of each stream of a step on so many nodes. All of them together keep about 16 MiB under way.
std::size_t windowOnNodes(std::size_t nodes);

struct StreamFrame {
  // Counts the step's nodes from 0.
  std::uint32_t node = 0;
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & node & bytes;
  }
};

struct Signal {
  std::int32_t number = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number;
  }
};

// The launcher of a step of that kind has exited.
struct LauncherExit {
  std::int32_t status = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & status;
  }
};

using FromCaller = std::variant<StepRequest, StreamFrame, Signal, LauncherExit>;

struct Waiting {
  std::string reason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & reason;
  }
};

struct Refusal {
  std::string reason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & reason;
  }
};

struct Started {
  std::uint32_t number = 0;
  // Its PMIx namespace.
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::uint32_t> nodeOfRank;
  // A line for each rank, if the mapping is to be shown.
  std::string map;
  // What a launcher is to run with.
  std::vector<std::string> environment;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number & name & nodes & nodeOfRank & map & environment;
  }
};

// In a step of several ranks it is whole lines, unless a rank has left one unfinished for a while.
struct RankOutput {
  std::uint32_t rank = 0;
  bool error = false;
  std::string_view bytes;

  // As it is written to a lane: one frame of core/transport/frames.hpp.
  std::string framed() const;
  // The result points into `payload`. Throws Error.
  static RankOutput decode(std::string_view payload);
};

struct Ended {
  // As a shell gives it.
  std::int32_t status = 0;
  // Empty for a success, and for a lone program's own exit code.
  std::string reason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & status & reason;
  }
};

using ToCaller = std::variant<Waiting, Refusal, Started, StreamFrame, Ended>;

std::string encodeFromCaller(const FromCaller& frame);
std::string encodeToCaller(const ToCaller& frame);
// Both throw Error.
FromCaller decodeFromCaller(std::string_view bytes);
ToCaller decodeToCaller(std::string_view bytes);

}  // namespace gangway::steps
