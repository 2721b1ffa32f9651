// How a client and a job's node begin to talk (docs/batch.md#what-a-stream-promises). The client's first
// frame is a Request, and the node's a Reply. If the request opens standard streams, all later frames belong
// to an Endpoint. The agents between the two pass frames on unread, but either may answer in the node's place
// with a Reply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::stream {

inline constexpr std::size_t maxFrameBytes = std::size_t{4} << 20;
// For how long a foreground job, or a command that was started inside a job, outlives its client.
inline constexpr std::chrono::seconds clientTimeout{60};
// The value of the Upgrade header that turns a connection to the API into one to a job.
inline constexpr const char* protocolName = "gangway-stream";

// What a foreground job names as In, Out and Err.
inline constexpr const char* inputPath = "/dev/stdin";
inline constexpr const char* outputPath = "/dev/stdout";
inline constexpr const char* errorPath = "/dev/stderr";

// Takes the streams of a foreground job. It has no body.
inline constexpr const char* attachVerb = "attach";

// Each decode() below throws Error.

struct Request {
  std::string verb;
  std::string body;
  // Random. A request that repeats it joins the streams that the first one opened, and starts nothing.
  std::uint64_t session = 0;
  // Whether the client has had a Reply in this session, so that a node which does not know it must refuse.
  bool resumed = false;

  std::string encode() const;
  static Request decode(std::string_view frame);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & verb & body & session & resumed;
  }
};

struct Reply {
  enum class Kind : std::uint8_t {
    done,
    refused,
    starting,  // nothing was done, since the job has not begun to run
    away,      // nothing was done, since a daemon is out of reach
    gone,      // the job is not running
  };
  Kind kind = Kind::done;
  // The answer, or else the reason.
  std::string body;

  static Reply ok(std::string answer = {}) { return {Kind::done, std::move(answer)}; }
  static Reply refusal(std::string reason) { return {Kind::refused, std::move(reason)}; }
  static Reply notYet(std::string reason) { return {Kind::starting, std::move(reason)}; }
  static Reply outOfReach(std::string reason) { return {Kind::away, std::move(reason)}; }
  // Whether asking again may help.
  bool mayPass() const { return kind == Kind::starting || kind == Kind::away; }
  std::string encode() const;
  static Reply decode(std::string_view frame);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & kind & body;
  }
};

struct WindowSize {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rows & columns;
  }
};

// Runs a command beside a rank, and opens its streams.
struct ExecRequest {
  static constexpr const char* verb = "exec";

  std::uint32_t rank = 0;
  // Empty for the owner's shell.
  std::vector<std::string> command;
  std::optional<WindowSize> terminal;
  // The client's TERM, for a command with a terminal.
  std::string terminalType;
  // Whether standard error goes where standard output does, in the order in which they were written.
  bool merged = false;

  std::string encode() const;
  static ExecRequest decode(std::string_view body);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rank & command & terminal & terminalType & merged;
  }
};

// Signals the ranks on one node that match. The answer is their count, in decimal.
struct SignalRequest {
  static constexpr const char* verb = "signal";

  std::int32_t signal = 0;
  // Step 0 is the job's own ranks, or its script.
  std::optional<std::uint32_t> step;
  std::optional<std::uint32_t> rank;
  // Only each rank's first process, and not what that has started.
  bool firstOnly = false;
  // Every step but 0. There need not be any.
  bool stepsOnly = false;

  std::string encode() const;
  static SignalRequest decode(std::string_view body);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & signal & step & rank & firstOnly & stepsOnly;
  }
};

}  // namespace gangway::stream
