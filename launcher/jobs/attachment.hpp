// The client's end of a stream, on a loop: it joins this process's standard streams to those of a job, or of
// a command inside one. When the connection breaks it makes another, and goes on at the byte where it was.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "core/stream/endpoint.hpp"
#include "core/stream/line_cutter.hpp"
#include "launcher/client/job_link.hpp"
#include "launcher/jobs/own_streams.hpp"
#include "launcher/jobs/raw_terminal.hpp"

namespace gangway {

class Attachment {
 public:
  struct Terms {
    // With `wait`, the job's own streams are meant. Those are never given up for a daemon that stays away.
    LinkTarget target;
    std::string verb;
    std::string body;
    // Null for no input.
    OwnInput* input = nullptr;
    // Whether the other end has a terminal.
    bool terminal = false;
    // If present, others share the output: it is written in whole lines, with this before each.
    std::optional<std::string> label;
  };
  // Called once, from the loop, and not for a job's own streams that end as they should. Either there is a
  // status, and all output has been handed over, or there is a problem.
  using OnEnd = std::function<void(std::optional<int> status, const std::string& problem)>;

  Attachment(Loop& loop, Home home, Terms terms, OwnOutput& output, OnEnd onEnd);

  // For a command. False if it has not been reached yet.
  bool signal(int number);
  bool wasReached() const { return request_.resumed; }
  // Whether any byte has passed, in either direction.
  bool used() const;
  // The same, but for those of standard error, or of a stream that includes it.
  bool usedBesidesErrors() const;
  // Tells a job not to wait for this process to take its output.
  void leave() { endpoint_.note({stream::Note::Kind::leave}); }

 private:
  void connect();
  void receive(std::string_view frame);
  void begin();
  void retry(const std::string& reason, bool jobIsStarting = false);
  void show(stream::Lane lane, std::string_view bytes);
  void showOverdueLines();
  bool outputHasEnded() const;
  void end(const std::string& problem);
  void sendSize();

  Loop& loop_;
  Home home_;
  Terms terms_;
  OwnOutput& output_;
  OnEnd onEnd_;
  stream::Request request_;
  stream::Endpoint endpoint_;
  std::optional<JobLink> link_;
  // Whether the present link has had its Reply.
  bool attached_ = false;
  std::optional<Duration> awaySince_;
  bool absenceNoted_ = false;
  Timer retry_;
  // For output and for error.
  std::array<stream::LineCutter, 2> lines_;
  Timer lineTimer_;
  std::optional<int> status_;
  std::optional<RawTerminal> raw_;
  std::optional<Signals> resizes_;
};

}  // namespace gangway
