// Between the caller of a step and its node's job shell. The caller sends a StepRequest, and gets at most one
// Waiting, then Started, the ranks' Output, and Ended. A Refusal takes the place of Started. Closing the
// connection stops the step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/steps/request.hpp"

namespace gangway::steps {

inline constexpr std::size_t pieceBytes = std::size_t{64} << 10;
inline constexpr std::size_t maxStepFrameBytes = std::size_t{32} << 20;

// For rank 0; empty at its end. The next may follow once InputTaken has come.
struct Input {
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & bytes;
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

using FromCaller = std::variant<StepRequest, Input, Signal, TerminalSize, LauncherExit>;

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
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rank & error & bytes;
  }
};

struct InputTaken {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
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

using ToCaller = std::variant<Waiting, Refusal, Started, RankOutput, InputTaken, Ended>;

std::string encodeFromCaller(const FromCaller& frame);
std::string encodeToCaller(const ToCaller& frame);
// Both throw Error.
FromCaller decodeFromCaller(std::string_view bytes);
ToCaller decodeToCaller(std::string_view bytes);

}  // namespace gangway::steps
