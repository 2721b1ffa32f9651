#include "negotiator/server/agent_links.hpp"

#include <unistd.h>

#include "core/text/overloaded.hpp"
#include "negotiator/server/job_requests.hpp"

namespace gangway {

AgentLinks::AgentLinks(Loop& loop, const std::string& path, Engine& engine, Api& api)
    : loop_(loop),
      engine_(engine),
      api_(api),
      listener_(loop, path, [this](Descriptor socket) { accept(std::move(socket)); }) {
  engine.connect({[this](const Order& order) { send(order.link, order.message); },
                  [this](LinkId id) { close(id, "it has fallen silent"); }});
}

void AgentLinks::accept(Descriptor socket) {
  if (const uid_t user = peerUser(socket.get()); user != ::geteuid()) {
    return logWarning("refused an agent of user {}, whose pool this is not", user);
  }
  const LinkId id{++lastId_};
  links_[id].channel = std::make_unique<Channel>(
      loop_, std::move(socket),
      Channel::Handlers{
          [this, id](std::string_view payload) { receive(id, wire::decodeToNegotiator(payload)); },
          [this, id](const std::string& reason) { close(id, reason); }});
}

void AgentLinks::receive(LinkId id, wire::ToNegotiator message) {
  Link& link = links_.at(id);
  if (link.agent.empty() != std::holds_alternative<wire::Hello>(message)) {
    throw Error("an agent must say Hello first, and only once");
  }
  const auto node = [&]() -> const std::string& {
    if (!link.isNode) throw Error("an agent without slots spoke as a node");
    return link.agent;
  };
  const auto submitHost = [&]() -> const std::string& {
    if (link.isNode) throw Error("a node spoke as a submit host");
    return link.agent;
  };
  std::visit(Overloaded{
                 [&](const wire::Hello& hello) { greet(id, hello); },
                 [&](const wire::Renewal& renewal) {
                   if (link.isNode) engine_.renew(link.agent);
                   send(id, renewal);
                 },
                 [&](const wire::Leaving&) {
                   if (link.isNode) engine_.change().leaving(link.agent, engine_.now());
                 },
                 [&](const Progress& progress) { engine_.change().report(node(), progress, engine_.now()); },
                 [&](const wire::Counted& counted) { engine_.change().audit().hear(node(), counted); },
                 [&](wire::Call& request) {
                   submitHost();
                   call(id, std::move(request));
                 },
                 [&](const wire::Cancel& cancel) {
                   if (const auto cancelled = link.calls.extract(cancel.id)) cancelled.mapped().cancel();
                 },
                 [&](const wire::Logged& logged) { engine_.change().logged(submitHost(), logged.number); },
                 [&](const wire::PlacementQuery& query) { engine_.change().answer(submitHost(), query); },
                 [&](wire::Answer& answer) { api_.answered(submitHost(), std::move(answer)); },
                 [&](const wire::Health& /*health*/) { node(); },
                 [&](const wire::Delivering& waiting) {
                   engine_.change().delivering(node(), waiting.attempt, engine_.now());
                 },
                 [&](const wire::JobRequest& request) {
                   engine_.whenStored(
                       [this, id, answer = answerJobRequest(engine_, node(), request)] { send(id, answer); });
                 },
             },
             message);
}

void AgentLinks::greet(LinkId id, const wire::Hello& hello) {
  if (const auto earlier = linkOfAgent_.find(hello.name); earlier != linkOfAgent_.end()) {
    close(earlier->second, "it has connected again");
  }
  try {
    engine_.change().join(hello, id, engine_.now());
  } catch (const Error& refusal) {
    send(id, wire::Refusal{refusal.what()});
    throw;
  }
  Link& link = links_.at(id);
  link.agent = hello.name;
  link.isNode = hello.offer.has_value();
  linkOfAgent_[hello.name] = id;
  logInfo("agent {} has joined", hello.name);
}

void AgentLinks::call(LinkId id, wire::Call call) {
  const Reply reply([this, id, number = call.id](HttpResponse response) {
    links_.at(id).calls.erase(number);
    if (response.body.size() > maxRequestBodyBytes) {
      response = HttpResponse::error(413, "the answer would be too large; ask for fewer jobs or nodes");
    }
    const auto type = response.headers.find("content-type");
    send(id, wire::Answer{number, static_cast<std::uint16_t>(response.status), std::move(response.body),
                          type == response.headers.end() ? "" : type->second});
  });
  if (!links_.at(id).calls.emplace(call.id, reply).second) throw Error("an agent used a call's number twice");
  api_.call(call.user, links_.at(id).agent,
            {std::move(call.method), std::move(call.target), std::move(call.body)}, reply);
}

void AgentLinks::send(LinkId id, const wire::ToAgent& message) {
  if (const auto link = links_.find(id); link != links_.end())
    link->second.channel->send(wire::encode(message));
}

void AgentLinks::close(LinkId id, const std::string& reason) {
  const auto closed = links_.extract(id);
  if (!closed) return;
  const Link& link = closed.mapped();
  for (const auto& [number, reply] : link.calls) reply.cancel();
  if (link.agent.empty()) return logWarning("a connection ended before its agent joined: {}", reason);
  logInfo("agent {} has left: {}", link.agent, reason);
  linkOfAgent_.erase(link.agent);
  engine_.change().disconnect(link.agent, engine_.now());
}

}  // namespace gangway
