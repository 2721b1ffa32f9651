// Queueing clusters, and asking when one would start.
#include <list>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/attributes/job_dag.hpp"
#include "core/model/cluster_json.hpp"
#include "core/submit/job_spec_json.hpp"
#include "core/text/json_text.hpp"
#include "negotiator/server/estimator.hpp"
#include "negotiator/server/parent_history.hpp"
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

  // Set instead of `cluster`, until an id is reserved for it.
  std::optional<submit::JobSpec> spec;
  // The size of the cluster as it would be sent.
  std::size_t bytes = 0;

  void read() {
    reading = responseOf([this] {
      json body = request.json();
      token = body.value("token", "");
      if (token.size() > maxTokenBytes)
        throw Error(fmt::format("a token has at most {} bytes", maxTokenBytes));
      if (body.contains("spec") && body.contains("cluster"))
        throw Error(R"(the request has both a "spec" and a "cluster"; send one of them)");
      bytes = request.body.size();
      if (body.contains("spec")) {
        spec = submit::jobSpecFromJson(body["spec"]);
      } else {
        cluster = clusterFromJson(body["cluster"]);
      }
      return json();
    });
  }

  bool hasParents() const {
    return reading.status == 200 && !spec && cluster.common->find(attr::dependencies) != nullptr;
  }

  // What a spec makes passes the same checks as a cluster that is sent.
  void build(ClusterId id = {}) {
    if (!spec) return;
    reading = responseOf([&] {
      const json built = toJson(submit::buildCluster(*std::exchange(spec, std::nullopt), id));
      bytes = jsonText(built).size();
      cluster = clusterFromJson(built);
      return json();
    });
  }
};

// A cluster that is queued, and whose user is yet to be told.
struct PendingSubmit {
  Submitted done;
  Reply reply;
};

// False while its nodes are being asked whether they see its directory.
bool tell(Engine& engine, PendingSubmit& pending) {
  Submitted& done = pending.done;
  const Sharing& sharing = engine.queue().sharing();
  if (sharing.isSurveying(done.cluster)) return false;
  if (auto warning = sharing.warningOf(done.cluster)) done.warnings.push_back(*std::move(warning));
  const HttpResponse response = responseOf([&]() -> json {
    return {{"cluster", number(done.cluster)}, {"jobs", done.jobs}, {"warnings", done.warnings}};
  });
  engine.whenStored([reply = pending.reply, response] { reply(response); });
  return true;
}

void enqueue(Api& api, Submission& submission, const Reply& reply, std::list<PendingSubmit>& waiting) {
  Engine& engine = api.engine();
  const Caller& caller = submission.request.caller;
  if (submission.reading.status != 200) return reply(submission.reading);
  PendingSubmit pending{{}, reply};
  const HttpResponse response = responseOf([&]() -> json {
    if (!engine.queue().hasReceipt(caller, submission.token)) {
      if (const auto& failure = engine.storeFailure() ? engine.storeFailure() : submission.lackOfRoom)
        throw ApiError(ErrorCode::storeUnavailable, "no job can be queued now: " + *failure);
    }
    try {
      pending.done =
          engine.change().submit(std::move(submission.cluster), caller, submission.token, engine.now());
      return {};
    } catch (const UnreservedId& failure) {
      throw ApiError(ErrorCode::reservationLost, failure.what());
    } catch (const TooManyJobs& failure) {
      throw ApiError(ErrorCode::tooManyJobs, failure.what());
    } catch (const UserBarred& failure) {
      throw ApiError(ErrorCode::forbidden, failure.what());
    }
  });
  if (response.status != 200) return reply(response);
  if (!tell(engine, pending)) waiting.push_back(std::move(pending));
}

// Runs `prepare` off the loop, and then queues the cluster. A spec that names its cluster's id comes by
// twice.
void submitAfter(Api& api, const std::shared_ptr<Submission>& submission, const Reply& reply,
                 const std::shared_ptr<std::list<PendingSubmit>>& waiting, std::function<void()> prepare) {
  Engine& engine = api.engine();
  const auto queue = [&api, submission, reply, waiting] {
    const auto accept = [&api, submission, reply, waiting] { enqueue(api, *submission, reply, *waiting); };
    if (submission->hasParents())
      return afterReadingParents(api.engine(), submission->cluster, reply, accept);
    if (!submission->spec) return accept();
    ClusterId id{};
    const HttpResponse reserving = responseOf([&] {
      const Caller& caller = submission->request.caller;
      if (!api.engine().queue().hasReceipt(caller, submission->token))
        id = api.engine().change().reserveId(caller);
      return json();
    });
    if (reserving.status != 200) return reply(reserving);
    submitAfter(api, submission, reply, waiting, [submission, id] { submission->build(id); });
  };
  engine.offload(
      [&engine, submission, prepare = std::move(prepare)] {
        prepare();
        submission->lackOfRoom = engine.lackOfRoom(submission->bytes);
      },
      [&api, submission, queue] { api.loopTurns().run(submission->request.caller.user, queue); });
}

void askEstimate(const Api& api, Submission& submission, const Reply& reply, Estimator& estimator) {
  if (submission.reading.status != 200) return reply(submission.reading);
  const Caller& caller = submission.request.caller;
  const HttpResponse response = responseOf([&] {
    try {
      api.engine().queue().applySiteRules(submission.cluster, caller);
    } catch (const TooManyJobs& failure) {
      throw ApiError(ErrorCode::tooManyJobs, failure.what());
    } catch (const UserBarred& failure) {
      throw ApiError(ErrorCode::forbidden, failure.what());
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
  const auto waiting = std::make_shared<std::list<PendingSubmit>>();
  engine.observe([&engine, waiting] {
    waiting->remove_if([&](PendingSubmit& pending) { return tell(engine, pending); });
  });
  api.add("POST", "/v1/clusters", [&api, waiting](Request request, const Reply& reply) {
    const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
    submitAfter(api, submission, reply, waiting, [submission] {
      submission->read();
      if (submission->spec && !submission->spec->needsClusterId()) submission->build();
    });
  });
  const auto estimator = std::make_shared<Estimator>(engine);
  api.add("POST", "/v1/estimates", [&api, &engine, estimator](Request request, const Reply& reply) {
    const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
    engine.offload(
        [submission] {
          submission->read();
          submission->build();
        },
        [&api, submission, reply, &asked = *estimator] { askEstimate(api, *submission, reply, asked); });
  });
}

}  // namespace gangway
