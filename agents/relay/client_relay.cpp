#include "agents/relay/client_relay.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "agents/relay/introduction.hpp"
#include "core/text/host_port.hpp"
#include "core/wire/archive.hpp"

namespace gangway::relay {
namespace {

using stream::Reply;

constexpr Duration farAgentTimeout = std::chrono::seconds(5);

// The answer to any other route must not be taken for the negotiator's leave.
bool namesStream(const std::string& target) {
  const std::string path = target.substr(0, target.find('?'));
  return path.starts_with("/v1/jobs/") && path.ends_with("/stream");
}

}  // namespace

Reply replyForRefusal(const HttpResponse& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  std::string reason = body.is_object() ? body.value("error", "") : "the negotiator's answer is unreadable";
  if (response.status == httpStatusOf(ErrorCode::notFound)) return {Reply::Kind::gone, std::move(reason)};
  return response.status >= 500 ? Reply::outOfReach(std::move(reason)) : Reply::refusal(std::move(reason));
}

void ClientRelay::accept(Descriptor socket, const std::string& user, const std::string& target) {
  const std::uint64_t id = ++accepted_;
  Connection& connection = connections_[id];
  connection.user = user;
  connection.client.emplace(
      loop_, std::move(socket),
      Channel::Handlers{[this, &connection](std::string_view frame) { fromClient(connection, frame); },
                        [this, id](const std::string& /*reason*/) { close(id); }},
      stream::maxFrameBytes);
  const bool tooMany = ++countOfUser_[user] > maxStreamsOfUser && setting_.manyUsers;
  if (!tooMany && namesStream(target)) {
    connection.call =
        setting_.negotiator.get(user, target, [this, id](const HttpResponse& where) { dial(id, where); });
    return;
  }
  connection.client->send(
      Reply::refusal(tooMany ? fmt::format("you have {} streams to jobs on this host, which is the limit; "
                                           "end some, and queue many jobs with \"gangway submit\"",
                                           maxStreamsOfUser)
                             : "only /v1/jobs/{id}/stream can be upgraded")
          .encode());
  close(id);
}

void ClientRelay::fromClient(Connection& connection, std::string_view frame) {
  if (connection.far) return connection.far->send(frame);
  if (connection.request) throw Error("a client must wait for the reply to its request");
  connection.request = frame;
}

void ClientRelay::dial(std::uint64_t id, const HttpResponse& location) {
  Connection& connection = connections_.at(id);
  if (location.status != 200) return connection.client->send(replyForRefusal(location).encode());
  const auto where = nlohmann::json::parse(location.body);
  const std::string agent = where.at("agent");
  std::string address = where.at("address");
  if (address.starts_with(':'))
    address = HostPort{setting_.managerHost(), HostPort::parse(address).port}.text();
  const JobName job = JobName::parse(where.at("job").get<std::string>());

  const auto toClient = [&connection](std::string_view frame) {
    if (connection.client->unsent() > maxUnsentBytes) throw Error("the client takes nothing");
    connection.client->send(frame);
  };
  connection.far.emplace(
      loop_, address, credentials_, Expected{where.contains("attempt") ? Role::node : Role::submit, agent},
      farAgentTimeout,
      TlsChannel::Handlers{toClient,
                           [this, id, agent](const std::string& reason) { farClosed(id, agent, reason); },
                           [&connection] { connection.opened = true; }},
      relayLimits);
  connection.far->send(wire::pack(
      Introduction{{{job.cluster, job.proc.value_or(0)}, where.value("attempt", 0U)}, connection.user}));
  if (connection.request) connection.far->send(*std::exchange(connection.request, std::nullopt));
}

void ClientRelay::farClosed(std::uint64_t id, const std::string& agent, const std::string& reason) {
  Connection& connection = connections_.at(id);
  if (!connection.opened) {
    connection.client->send(
        Reply::outOfReach(fmt::format("this host cannot reach the agent of {}: {}", agent, reason)).encode());
  }
  connection.client->whenSent([this, id] { close(id); });
}

void ClientRelay::close(std::uint64_t id) {
  const auto closed = connections_.extract(id);
  if (!closed) return;
  const Connection& connection = closed.mapped();
  setting_.negotiator.cancel(connection.call);
  if (--countOfUser_.at(connection.user) == 0) countOfUser_.erase(connection.user);
}

}  // namespace gangway::relay
