#include "agents/daemon/job_desk.hpp"

#include <algorithm>

#include "agents/chirp/request.hpp"

namespace gangway::agent {
namespace {

constexpr std::size_t maxCallers = 256;

wire::JobRequest::Verb verbOf(const std::string& name) {
  using enum wire::JobRequest::Verb;
  if (name == "get") return get;
  if (name == "set") return set;
  if (name == "log") return log;
  throw Error("a job asked for something unknown");
}

}  // namespace

JobDesk::JobDesk(Loop& loop, const std::string& path, const Attempts& attempts, NegotiatorLink& negotiator)
    : loop_(loop),
      attempts_(attempts),
      negotiator_(negotiator),
      listener_(loop, path, [this](Descriptor socket) { accept(std::move(socket)); }) {}

void JobDesk::accept(Descriptor socket) {
  // Jobs run as the agent's own user.
  if (callers_.size() >= maxCallers || peerUser(socket.get()) != ::geteuid()) return;
  const std::uint64_t id = ++accepted_;
  callers_.try_emplace(id, loop_, std::move(socket),
                       Channel::Handlers{[this, id](std::string_view frame) { pass(id, frame); },
                                         [this, id](const std::string& /*reason*/) { callers_.erase(id); }},
                       chirp::maxRequestBytes);
}

void JobDesk::pass(std::uint64_t id, std::string_view frame) {
  chirp::Request request = chirp::Request::decode(frame);
  if (!negotiator_.welcomed()) {
    callers_.erase(id);
    return;
  }
  const std::vector<Progress> known = attempts_.all();
  const auto found =
      std::ranges::find(known, request.attempt, [](const Progress& one) { return one.attempt.text(); });
  Channel& caller = callers_.at(id);
  if (found == known.end())
    return caller.send(chirp::Reply{false, "the job does not run on this node"}.encode());
  // One request at a time, so that a job cannot flood the negotiator.
  caller.pause();
  negotiator_.send(wire::JobRequest{id, found->attempt, verbOf(request.verb), std::move(request.name),
                                    std::move(request.text)});
}

void JobDesk::receive(const wire::Answer& answer) {
  const auto caller = callers_.find(answer.id);
  if (caller == callers_.end()) return;
  caller->second.send(chirp::Reply{answer.status == 200, answer.body}.encode());
  caller->second.resume();
}

}  // namespace gangway::agent
