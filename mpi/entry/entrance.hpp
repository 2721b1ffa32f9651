// The way into a running job on one node. It serves the requests of core/stream/request.hpp on a socket that
// only the job's owner and the node's agent can reach, so it asks nobody who they are. A gang's spawn layer
// has one from its start, and a single job gets one, in gangway-enter, when it is first needed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "mpi/entry/commands.hpp"

namespace gangway::mpi {

class Entrance {
 public:
  // Call it once, on the loop, now or later.
  using Answer = std::function<void(const stream::Reply&)>;
  // An Error from either is the request's refusal.
  using Answerer = std::function<void(const std::string& body, const Answer&)>;
  using Opener = std::function<std::shared_ptr<StandardStreams>(const std::string& body)>;

  // It serves "exec" and "signal".
  Entrance(Loop& loop, Descriptor listening, Starter& starter, JobProcesses job);

  // Adds a verb that gets one answer, or one that is followed by streams.
  void answer(const std::string& verb, Answerer answerer) { answerers_[verb] = std::move(answerer); }
  void open(const std::string& verb, Opener opener) { openers_[verb] = std::move(opener); }

  // Whether `child` was started here.
  bool reaped(pid_t child, const Exit& exit) { return commands_.reaped(child, exit); }
  // The job's own processes have ended: kills the commands, and starts no more.
  void close();

 private:
  struct Caller {
    std::optional<Channel> channel;
    std::optional<std::uint64_t> session;
  };
  struct Session {
    explicit Session(Loop& loop) : absence(loop) {}
    std::shared_ptr<StandardStreams> streams;
    std::uint64_t caller = 0;
    Timer absence;
  };

  void accept(Descriptor socket);
  void receive(std::uint64_t id, std::string_view frame);
  void serve(std::uint64_t id, const stream::Request& request);
  void join(std::uint64_t id, std::uint64_t number);
  void reply(std::uint64_t id, const stream::Reply& reply);
  void hangUp(std::uint64_t id);
  std::shared_ptr<StandardStreams> exec(const stream::ExecRequest& request);

  Loop& loop_;
  JobProcesses job_;
  Commands commands_;
  std::map<std::string, Answerer> answerers_;
  std::map<std::string, Opener> openers_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Caller> callers_;
  std::map<std::uint64_t, Session> sessions_;
  bool closed_ = false;
  Listener listener_;
};

}  // namespace gangway::mpi
