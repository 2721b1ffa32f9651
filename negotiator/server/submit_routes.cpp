// Queueing clusters, and asking when one would start.
#include <list>
#include <nlohmann/json.hpp>

#include "core/model/cluster_json.hpp"
#include "negotiator/server/estimator.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxTokenBytes = 200;

struct Submission {
  Request request;
  Cluster cluster;
  std::string token;
  HttpResponse reading;
  std::optional<std::string> lackOfRoom;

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

// A cluster that is queued, and whose user is yet to be told.
struct Untold {
  Submitted done;
  Reply reply;
};

// False while its nodes are being asked whether they see its directory.
bool tell(Engine& engine, Untold& untold) {
  Submitted& done = untold.done;
  const Sharing& sharing = engine.queue().sharing();
  if (sharing.isSurveying(done.cluster)) return false;
  if (auto warning = sharing.warningOf(done.cluster)) done.warnings.push_back(*std::move(warning));
  const HttpResponse response = responseOf([&]() -> json {
    return {{"cluster", number(done.cluster)}, {"jobs", done.jobs}, {"warnings", done.warnings}};
  });
  engine.whenStored([reply = untold.reply, response] { reply(response); });
  return true;
}

void enqueue(Api& api, Submission& submission, const Reply& reply, std::list<Untold>& waiting) {
  Engine& engine = api.engine();
  const Caller& caller = submission.request.caller;
  if (submission.reading.status != 200) return reply(submission.reading);
  Untold untold{{}, reply};
  const HttpResponse response = responseOf([&]() -> json {
    if (!engine.queue().hasReceipt(caller, submission.token)) {
      if (const auto& failure = engine.storeFailure() ? engine.storeFailure() : submission.lackOfRoom)
        throw Refused(507, "no job can be queued now: " + *failure);
    }
    try {
      untold.done =
          engine.change().submit(std::move(submission.cluster), caller, submission.token, engine.now());
      return {};
    } catch (const UnreservedId& failure) {
      throw Refused(409, failure.what());
    } catch (const TooManyJobs& failure) {
      throw Refused(429, failure.what());
    }
  });
  if (response.status != 200) return reply(response);
  if (!tell(engine, untold)) waiting.push_back(std::move(untold));
}

void askEstimate(const Api& api, Submission& submission, const Reply& reply, Estimator& estimator) {
  if (submission.reading.status != 200) return reply(submission.reading);
  const Caller& caller = submission.request.caller;
  const HttpResponse response = responseOf([&] {
    try {
      api.engine().queue().applySiteRules(submission.cluster, caller);
    } catch (const TooManyJobs& failure) {
      throw Refused(429, failure.what());
    }
    return json();
  });
  if (response.status != 200) return reply(response);
  estimator.ask(std::move(submission.cluster), caller, reply);
}

}  // namespace

void addSubmitRoutes(Api& api) {
  Engine& engine = api.engine();
  api.add("POST", "/v1/cluster-ids", [&engine](const Request& request, const Reply& reply) {
    reply(responseOf([&] { return json{{"cluster", number(engine.change().reserveId(request.caller))}}; }));
  });
  const auto waiting = std::make_shared<std::list<Untold>>();
  engine.observe(
      [&engine, waiting] { waiting->remove_if([&](Untold& untold) { return tell(engine, untold); }); });
  api.add("POST", "/v1/clusters", [&api, &engine, waiting](Request request, const Reply& reply) {
    const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
    engine.offload(
        [&engine, submission] {
          submission->lackOfRoom = engine.lackOfRoom(submission->request.body.size());
          submission->read();
        },
        [&api, submission, reply, waiting] {
          api.loopTurns().run(submission->request.caller.user, [&api, submission, reply, waiting] {
            enqueue(api, *submission, reply, *waiting);
          });
        });
  });
  const auto estimator = std::make_shared<Estimator>(engine);
  api.add("POST", "/v1/estimates", [&api, &engine, estimator](Request request, const Reply& reply) {
    const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
    engine.offload(
        [submission] { submission->read(); },
        [&api, submission, reply, &asked = *estimator] { askEstimate(api, *submission, reply, asked); });
  });
}

}  // namespace gangway
