// Queueing clusters.
#include <nlohmann/json.hpp>

#include "core/model/cluster_json.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxTokenBytes = 200;
// A body up to this size is read faster than a thread could be woken for it.
constexpr std::size_t smallBodyBytes = std::size_t{64} << 10;

struct Submission {
  Request request;
  Cluster cluster;
  std::string token;
  HttpResponse reading;

  void read() {
    reading = responseOf([this] {
      json body = request.json();
      cluster = clusterFromJson(body["cluster"]);
      token = body.value("token", "");
      if (token.size() > maxTokenBytes)
        throw Error(fmt::format("a token has at most {} bytes", maxTokenBytes));
      return json();
    });
  }
};

void enqueue(Engine& engine, Submission& submission, const Reply& reply) {
  if (submission.reading.status != 200) return reply(submission.reading);
  const HttpResponse response = responseOf([&]() -> json {
    if (const auto& failure = engine.storeFailure())
      throw Refused(507, "no job can be queued now: " + *failure);
    try {
      const Submitted done = engine.change().submit(std::move(submission.cluster), submission.request.caller,
                                                    submission.token, engine.now());
      return {{"cluster", number(done.cluster)}, {"jobs", done.jobs}, {"warnings", done.warnings}};
    } catch (const UnreservedId& failure) {
      throw Refused(409, failure.what());
    }
  });
  if (response.status != 200) return reply(response);
  engine.whenStored([reply, response] { reply(response); });
}

}  // namespace

void addSubmitRoutes(Api& api) {
  Engine& engine = api.engine();
  api.add("POST", "/v1/cluster-ids", [&engine](const Request& request, const Reply& reply) {
    reply(responseOf([&] { return json{{"cluster", number(engine.change().reserveId(request.caller))}}; }));
  });
  api.add("POST", "/v1/clusters", [&engine](Request request, const Reply& reply) {
    const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
    const auto then = [&engine, submission, reply] { enqueue(engine, *submission, reply); };
    if (submission->request.body.size() > smallBodyBytes)
      return engine.offload([submission] { submission->read(); }, then);
    submission->read();
    then();
  });
}

}  // namespace gangway
