#include "agents/relay/output_files.hpp"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "agents/relay/client_relay.hpp"

namespace gangway::relay {
namespace {

// Beyond this, a connection's paths are asked for again.
constexpr std::size_t maxKnownFiles = 10'000;

}  // namespace

OutputFiles::OutputFiles(Loop& loop, std::string agent, OwnerRules owners, NegotiatorCalls negotiator)
    : loop_(loop),
      agent_(std::move(agent)),
      owners_(std::move(owners)),
      negotiator_(std::move(negotiator)),
      reader_(loop) {}

void OutputFiles::accept(Accepted caller) {
  const std::uint64_t id = ++accepted_;
  connections_[id].client.emplace(loop_, std::move(caller), std::bind_front(&OutputFiles::receive, this, id),
                                  [this, id] { connections_.erase(id); });
}

void OutputFiles::receive(std::uint64_t id, std::string_view frame) {
  Connection& connection = connections_.at(id);
  const auto asked = stream::Request::decode(frame);
  if (asked.verb != stream::ReadRequest::verb || std::exchange(connection.busy, true))
    throw Error("a submit host takes only requests to read, one at a time");
  const auto request = stream::ReadRequest::decode(asked.body);
  if (const auto known = connection.files.find({request.job, request.rank}); known != connection.files.end())
    return read(id, request, known->second);
  negotiator_.get(connection.client->introduction().user,
                  fmt::format("/v1/jobs/{}/stream?files=true&rank={}", request.job.text(), request.rank),
                  [this, id, request](const HttpResponse& response) { learn(id, request, response); });
}

void OutputFiles::learn(std::uint64_t id, const stream::ReadRequest& request, const HttpResponse& response) {
  const auto connection = connections_.find(id);
  if (connection == connections_.end()) return;
  if (response.status != 200) return reply(id, replyForRefusal(response));
  const auto where = nlohmann::json::parse(response.body);
  if (where.at("agent") != agent_)
    return reply(id, stream::Reply::refusal(fmt::format("job {} is not of this host", request.job.text())));
  auto& files = connection->second.files;
  if (files.size() >= maxKnownFiles) files.clear();
  read(id, request,
       files[{request.job, request.rank}] = {where.at("owner"), where.at("output"), where.at("error")});
}

void OutputFiles::read(std::uint64_t id, const stream::ReadRequest& request, const Files& files) {
  const auto result = std::make_shared<stream::Reply>();
  reader_.run(
      [this, result, request, files] {
        try {
          const ActingAs owner(owners_.rightsOf(files.owner));
          const std::string& path = request.isError ? files.error : files.output;
          *result = stream::Reply::ok(stream::readFilePiece(path, request.offset, request.length).encode());
        } catch (const Error& failure) {
          *result = stream::Reply::refusal(fmt::format("on {}: {}", agent_, failure.what()));
        }
      },
      [this, id, result] { reply(id, *result); });
}

void OutputFiles::reply(std::uint64_t id, const stream::Reply& reply) {
  const auto connection = connections_.find(id);
  if (connection == connections_.end()) return;
  connection->second.busy = false;
  connection->second.client->send(reply.encode());
}

}  // namespace gangway::relay
