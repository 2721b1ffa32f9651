// Reading jobs: the queue, the history, a summary, and one job whole.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

// A page ends when it is full, or has taken long enough to be felt by scheduling.
class Page {
 public:
  explicit Page(const Request& request) : attributes_(split(request.parameter("attributes"), ", ")) {
    if (const std::string text = request.parameter("limit"); !text.empty()) {
      const auto limit = parseInteger(text);
      if (!limit || *limit < 1) throw Error(fmt::format("limit \"{}\" must be a whole number from 1", text));
      limit_ = std::min(limit_, static_cast<std::size_t>(*limit));
    }
  }

  void add(const classad::Ad& ad) {
    json job = attributes_.empty() ? classad::toJson(ad) : json::object();
    for (const std::string& name : attributes_) {
      if (const classad::Expr* expr = ad.find(name)) job[name] = classad::toJson(*expr);
    }
    for (const json& value : job)
      bytes_ += value.is_string() ? value.get_ref<const std::string&>().size() : 0;
    jobs_.push_back(std::move(job));
  }

  // Never before the first job has been looked at, so that paging always gets on.
  bool over() {
    constexpr std::size_t mostBytes = std::size_t{8} << 20;
    return std::exchange(begun_, true) &&
           (jobs_.size() >= limit_ || bytes_ > mostBytes || timeSinceBoot() > deadline_);
  }

  json finish(const json& next) { return {{"jobs", std::move(jobs_)}, {"next", next}}; }

 private:
  std::vector<std::string> attributes_;
  std::size_t limit_ = 1000;
  Duration deadline_ = timeSinceBoot() + std::chrono::milliseconds(250);
  json jobs_ = json::array();
  std::size_t bytes_ = 0;
  bool begun_ = false;
};

// A cursor is two numbers: a cluster or a position in the history, and a job's number.
std::pair<std::int64_t, ProcId> parseCursor(const std::string& text) {
  const auto parts = split(text, ".");
  const auto first = parts.size() == 2 ? parseInteger(parts[0]) : std::nullopt;
  const auto second = parts.size() == 2 ? parseInteger(parts[1]) : std::nullopt;
  if (first < 0 || second < 0 || second > maxClusterRows) {
    throw Error(fmt::format(R"(after "{}" is not a cursor; pass the "next" of the page before)", text));
  }
  return {*first, static_cast<ProcId>(*second)};
}

json listQueue(const Request& request, const Queue& queue, Time now) {
  const Selection selection = Selection::ofQuery(request);
  Page page(request);
  JobId next;
  if (const std::string after = request.parameter("after"); !after.empty()) {
    const auto [cluster, proc] = parseCursor(after);
    next = {ClusterId{static_cast<std::uint32_t>(cluster)}, proc};
  }
  while (const auto jobs = selection.from(queue.jobs(), next)) {
    const bool byRow = selection.differsByRow(*jobs);
    for (next = jobs->range.front(); next.proc < jobs->range.end(); ++next.proc) {
      if (page.over()) return page.finish(next.text());
      const classad::Ad ad = queue.jobAd(jobs->part(next.proc));
      if (selection.admits(ad, now)) {
        page.add(ad);
      } else if (!byRow) {
        next.proc = jobs->range.end() - 1;
      }
    }
  }
  return page.finish(nullptr);
}

json listHistory(const Request& request, History& history, Time now) {
  const Selection selection = Selection::ofQuery(request);
  Page page(request);
  const std::string after = request.parameter("after");
  const auto cursor =
      after.empty() ? std::pair(std::numeric_limits<std::int64_t>::max(), ProcId{0}) : parseCursor(after);
  std::vector<ClusterId> clusters;
  clusters.reserve(selection.names.size());
  for (const JobName& name : selection.names) clusters.push_back(name.cluster);

  json next;
  history.scan(cursor.first, clusters, selection.owner, [&](History::Position position, const Span& jobs) {
    const bool byRow = selection.differsByRow(jobs);
    for (const JobRange range : selection.named(jobs.range)) {
      const ProcId first = std::max(range.first, position == cursor.first ? cursor.second : 0);
      for (ProcId proc = first; proc < range.end(); ++proc) {
        if (page.over()) {
          next = fmt::format("{}.{}", position, proc);
          return false;
        }
        const classad::Ad ad = jobs.ad(proc);
        if (selection.admits(ad, now)) {
          page.add(ad);
        } else if (!byRow) {
          return true;
        }
      }
    }
    return true;
  });
  return page.finish(next);
}

json summarize(const Request& request, const Queue& queue) {
  const Selection selection = Selection::ofQuery(request);
  json clusters = json::array();
  JobId next;
  while (const auto first = selection.from(queue.jobs(), next)) {
    next = {first->range.cluster, maxClusterRows};
    const JobTable::Entry& entry = queue.jobs().clusters().at(first->range.cluster);
    const JobCounts& counts = entry.counts;
    clusters.push_back({{"cluster", number(entry.cluster->id)},
                        {"jobs", entry.cluster->jobs()},
                        {"idle", counts.idle},
                        {"running", counts.running},
                        {"held", counts.held},
                        {"removing", counts.removing},
                        {"done", entry.cluster->jobs() - counts.total()}});
    clusters.back()["ad"] = classad::toJson(queue.jobAd(first->part(first->range.first)));
  }
  return {{"clusters", std::move(clusters)}};
}

json describe(const Span& job, const classad::Ad& ad) {
  json slots = json::array();
  for (const Slot& slot : job.state->attempt ? job.state->attempt->placement : Placement()) {
    slots.push_back({{"rank", slot.rank},
                     {"part", slot.part},
                     {"node", slot.node},
                     {"cpus", slot.cpus},
                     {"gpus", slot.gpus},
                     {"memory", slot.memory.count}});
  }
  json parts = json::array();
  for (ProcId row = 0; job.cluster->isGang() && row < job.cluster->rows; ++row) {
    parts.push_back(classad::toJson(job.ad(row)));
  }
  return {{"job", classad::toJson(ad)}, {"slots", std::move(slots)}, {"parts", std::move(parts)}};
}

}  // namespace

void addListingRoutes(Api& api) {
  const Engine& engine = api.engine();
  api.get("/v1/jobs",
          [&engine](const Request& request) { return listQueue(request, engine.queue(), engine.now()); });
  api.get("/v1/summary", [&engine](const Request& request) { return summarize(request, engine.queue()); });
  api.add("GET", "/v1/history", [&api](Request request, const Reply& reply) {
    api.answerFromHistory(reply, [request = std::move(request), now = api.engine().now()](History& history) {
      return listHistory(request, history, now);
    });
  });
  api.add("GET", "/v1/jobs/{id}", [&api](const Request& request, const Reply& reply) {
    const JobId id = rangeOf(JobName::parse(request.name)).front();
    const Queue& queue = api.engine().queue();
    if (const auto job = queue.jobs().find(id))
      return reply(responseOf([&] { return describe(*job, queue.jobAd(*job)); }));
    api.answerFromHistory(reply, [id](History& history) {
      const auto job = history.find(id);
      if (!job) throw noSuchJob({id.cluster, id.proc});
      return describe(*job, job->ad());
    });
  });
}

}  // namespace gangway
