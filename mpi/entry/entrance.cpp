#include "mpi/entry/entrance.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text/error.hpp"
#include "mpi/entry/signals.hpp"

namespace gangway::mpi {

using stream::Reply;

Entrance::Entrance(Loop& loop, Descriptor listening, Starter& starter, JobProcesses job)
    : loop_(loop),
      job_(std::move(job)),
      commands_(loop, starter),
      listener_(loop, std::move(listening), [this](Descriptor socket) { accept(std::move(socket)); }) {
  open(stream::ExecRequest::verb,
       [this](const std::string& body) { return exec(stream::ExecRequest::decode(body)); });
  answer(stream::SignalRequest::verb, [this](const std::string& body, const Answer& done) {
    done(Reply::ok(std::to_string(signalRanks(job_.running(), stream::SignalRequest::decode(body)))));
  });
}

void Entrance::close() {
  closed_ = true;
  commands_.killAll();
}

std::shared_ptr<StandardStreams> Entrance::exec(const stream::ExecRequest& request) {
  if (closed_) throw Error("the job is ending");
  auto plan = job_.planOf(request.rank);
  if (!plan) throw Error(fmt::format("rank {} is not on this node", request.rank));
  return commands_.start(request, *std::move(plan));
}

void Entrance::accept(Descriptor socket) {
  const std::uint64_t id = ++accepted_;
  callers_[id].channel.emplace(loop_, std::move(socket),
                               Channel::Handlers{[this, id](std::string_view frame) { receive(id, frame); },
                                                 [this, id](const std::string& /*reason*/) { hangUp(id); }},
                               stream::maxFrameBytes);
}

void Entrance::receive(std::uint64_t id, std::string_view frame) {
  if (const auto session = callers_.at(id).session)
    return sessions_.at(*session).streams->endpoint().receive(frame);
  try {
    serve(id, stream::Request::decode(frame));
  } catch (const Error& failure) {
    reply(id, Reply::refusal(failure.what()));
  }
}

void Entrance::serve(std::uint64_t id, const stream::Request& request) {
  if (request.verb != stream::attachVerb && !job_.started())
    return reply(id, Reply::notYet("the job is still starting"));
  if (const auto answerer = answerers_.find(request.verb); answerer != answerers_.end())
    return answerer->second(request.body, [this, id](const Reply& given) { reply(id, given); });
  if (!sessions_.contains(request.session)) {
    if (request.resumed && request.verb == stream::attachVerb)
      throw Error("the job has started over, after its input or output was passed on; run the command again");
    if (request.resumed) throw Error("the command was ended, because its client was away for too long");
    const auto opener = openers_.find(request.verb);
    if (opener == openers_.end()) throw Error(fmt::format("the job takes no request \"{}\"", request.verb));
    auto streams = opener->second(request.body);
    sessions_.try_emplace(request.session, loop_).first->second.streams = std::move(streams);
  }
  join(id, request.session);
}

void Entrance::join(std::uint64_t id, std::uint64_t number) {
  Session& session = sessions_.at(number);
  // The client may know before this node does that its last connection is dead.
  callers_.erase(std::exchange(session.caller, id));
  session.absence.cancel();
  Caller& caller = callers_.at(id);
  caller.session = number;
  reply(id, Reply::ok());
  session.streams->endpoint().attach([&caller](std::string_view frame) { caller.channel->send(frame); });
}

void Entrance::reply(std::uint64_t id, const Reply& reply) {
  const auto caller = callers_.find(id);
  if (caller == callers_.end()) return;
  const std::string frame = reply.encode();
  caller->second.channel->send(
      frame.size() <= stream::maxFrameBytes
          ? frame
          : Reply::refusal(fmt::format("the answer is over {} MiB", stream::maxFrameBytes >> 20)).encode());
}

void Entrance::hangUp(std::uint64_t id) {
  const auto number = callers_.at(id).session;
  callers_.erase(id);
  if (!number) return;
  Session& session = sessions_.at(*number);
  session.streams->endpoint().detach();
  if (!session.streams->onAbandoned) return;
  session.absence.after(session.streams->isOver() ? Duration{} : stream::clientTimeout, [this, number] {
    const auto gone = sessions_.extract(*number);
    gone.mapped().streams->onAbandoned();
  });
}

}  // namespace gangway::mpi
