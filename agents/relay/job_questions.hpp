// Puts the negotiator's questions to jobs' Entrances, for callers of the API that cannot open a stream, such
// as the portal. The negotiator has found the caller to be the job's owner or an admin.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "agents/relay/job_relay.hpp"
#include "core/transport/http.hpp"
#include "core/wire/messages.hpp"

namespace gangway::relay {

class JobQuestions {
 public:
  JobQuestions(Loop& loop, JobRelay::Handlers jobs, std::function<void(wire::Answer)> send)
      : loop_(loop), jobs_(std::move(jobs)), send_(std::move(send)) {}

  void ask(const wire::InspectQuery& query);
  // Another negotiator may give the same numbers to other users' questions.
  void negotiatorLost() { questions_.clear(); }

 private:
  struct Question {
    Question(Loop& loop, wire::InspectQuery itsQuery) : query(std::move(itsQuery)), timer(loop) {}
    wire::InspectQuery query;
    std::optional<Channel> entrance;
    // For the next try to connect, and then for the answer.
    Timer timer;
  };

  void connect(std::uint64_t id, Duration waited);
  void answer(std::uint64_t id, HttpResponse response);

  Loop& loop_;
  JobRelay::Handlers jobs_;
  std::function<void(wire::Answer)> send_;
  std::map<std::uint64_t, Question> questions_;
};

}  // namespace gangway::relay
