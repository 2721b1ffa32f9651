// Reading jobs: the queue, the history, a summary, and one job whole. The loop only picks the spans of a
// page, which are immutable; constraints and JSON are worked out on another thread, so no listing stalls
// scheduling.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/json.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/gang_watch.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t mostJobsInPage = 1000;
// What the loop looks at for one page.
constexpr std::size_t mostSpansInPage = 2000;

std::size_t limitOf(const Request& request, std::size_t most) {
  const std::string text = request.parameter("limit");
  if (text.empty()) return most;
  const auto limit = parseInteger(text);
  if (!limit || *limit < 1) throw Error(fmt::format("limit \"{}\" must be a whole number from 1", text));
  return std::min(most, static_cast<std::size_t>(*limit));
}

bool flagOf(const Request& request, const std::string& name) {
  const std::string text = request.parameter(name);
  if (text.empty() || text == "false" || text == "true") return text == "true";
  throw Error(fmt::format("{} \"{}\" must be true or false", name, text));
}

// Whether consecutive jobs in one state are to be listed as one, with their count.
bool folds(const Request& request) {
  return flagOf(request, "fold") || flagOf(request, "count");
}

json chosenOf(const classad::Ad& ad, const std::vector<std::string>& attributes, const Caller& reader) {
  if (hasHiddenFindings(ad, reader)) return chosenOf(asReadBy(ad, reader), attributes, reader);
  json job = attributes.empty() ? classad::toJson(ad) : json::object();
  for (const std::string& name : attributes) {
    if (const classad::Expr* expr = ad.find(name)) job[name] = classad::toJson(*expr);
  }
  return job;
}

// A page ends when it is full, or has kept its thread from others for long enough.
class Page {
 public:
  explicit Page(const Request& request)
      : reader_(request.caller),
        attributes_(split(request.parameter("attributes"), ", ")),
        limit_(limitOf(request, mostJobsInPage)),
        onlyCounts_(flagOf(request, "count")) {}

  // Such a page is given numbers by count(), and no ads.
  bool onlyCounts() const { return onlyCounts_; }
  void count(std::uint32_t jobs) { count_ += jobs; }

  void add(const classad::Ad& ad) {
    json job = chosenOf(ad, attributes_, reader_);
    for (const json& value : job)
      bytes_ += value.is_string() ? value.get_ref<const std::string&>().size() : 0;
    jobs_.push_back(std::move(job));
  }

  // Never before the first job has been looked at, so that paging always gets on.
  bool over() {
    constexpr std::size_t mostBytes = std::size_t{8} << 20;
    constexpr std::size_t mostWork = 4 * reserveSteps;
    return std::exchange(begun_, true) && (jobs_.size() >= limit_ || bytes_ > mostBytes ||
                                           meter_.work() > mostWork || timeSinceBoot() > deadline_);
  }

  json finish(const json& next) {
    json answer{{"jobs", std::move(jobs_)}, {"next", next}};
    if (onlyCounts_) answer["count"] = count_;
    return answer;
  }

 private:
  Caller reader_;
  std::vector<std::string> attributes_;
  std::size_t limit_;
  bool onlyCounts_;
  std::int64_t count_ = 0;
  Duration deadline_ = timeSinceBoot() + std::chrono::milliseconds(250);
  classad::WorkMeter meter_;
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

JobId firstJobOf(const Request& request) {
  const std::string after = request.parameter("after");
  if (after.empty()) return {};
  const auto [cluster, proc] = parseCursor(after);
  return {ClusterId{static_cast<std::uint32_t>(cluster)}, proc};
}

// Some of the queue as it was at one moment.
struct Excerpt {
  struct Entry {
    Span jobs;
    LiveFacts live;
    // The counts of the whole cluster.
    JobCounts counts;

    classad::Ad ad(ProcId proc) const { return live.ad(jobs, proc); }
  };

  Selection selection;
  std::vector<Entry> entries;
  // Where the selection goes on, if it does.
  std::optional<JobId> rest;

  json next() const { return rest ? json(rest->text()) : json(); }
};

Excerpt excerptOfJobs(const Request& request, const Queue& queue, Time now) {
  Excerpt excerpt{Selection::ofQuery(request)};
  const Selection& selection = excerpt.selection;
  const std::size_t limit = limitOf(request, mostJobsInPage);
  const bool fold = folds(request);
  const std::string wanted = request.parameter("kept");
  if (!wanted.empty() && wanted != "also" && wanted != "only")
    throw Error(fmt::format("kept \"{}\" must be also or only", wanted));
  const JobTable& table = queue.jobs();
  const JobId first = firstJobOf(request);
  auto queued = wanted == "only" ? std::nullopt : selection.from(table, first);
  auto kept = wanted.empty() ? std::nullopt : selection.from(table.kept(), first);
  for (std::size_t count = 0; queued || kept;) {
    const bool isKept = !queued || (kept && kept->range.front() < queued->range.front());
    const Span jobs = *(isKept ? kept : queued);
    if (excerpt.entries.size() == mostSpansInPage || (count >= limit && !selection.constraint)) {
      excerpt.rest = jobs.range.front();
      break;
    }
    excerpt.entries.push_back({jobs, queue.liveFacts(jobs, now)});
    count += fold ? 1 : jobs.range.count;
    const JobId next{jobs.range.cluster, jobs.range.end()};
    (isKept ? kept : queued) = isKept ? selection.from(table.kept(), next) : selection.from(table, next);
  }
  return excerpt;
}

// A job that has ended is listed while its leave_in_queue holds. One that is too costly to evaluate does not.
class Keeping {
 public:
  explicit Keeping(Time now) : now_(now) {}

  bool differsByRow(const Span& jobs) {
    return jobs.state->ended() && jobs.range.count > 1 &&
           affordably(jobs, [&] { return jobInputsOf(attr::leaveJobInQueue, jobs, jobs.ad()).onRow; });
  }

  bool admits(const Span& jobs, const classad::Ad& ad) {
    if (!jobs.state->ended()) return true;
    return !KeptJobs::isTooOld(jobs, now_) &&
           affordably(jobs, [&] { return ad.get(attr::leaveJobInQueue, {.now = now_}).isTrue(); });
  }

 private:
  template <class Question>
  bool affordably(const Span& jobs, Question question) {
    bool answer = false;
    return !allowances_.run(jobs.range.cluster, stepsPerJob, now_, [&] { answer = question(); }) && answer;
  }

  Time now_;
  Allowances allowances_;
};

json listQueue(const Request& request, const Excerpt& excerpt, Time now) {
  const bool fold = folds(request);
  Page page(request);
  Keeping keeping(now);
  // How many jobs each ad of a folded page stands for.
  std::vector<std::uint32_t> counts;
  const auto finish = [&](const json& next) {
    json answer = page.finish(next);
    if (fold && !page.onlyCounts()) answer["counts"] = counts;
    return answer;
  };
  for (const Excerpt::Entry& entry : excerpt.entries) {
    const JobRange range = entry.jobs.range;
    const bool byRow = excerpt.selection.differsByRow(entry.jobs, now) || keeping.differsByRow(entry.jobs);
    bool admitted = false;
    for (JobId job = range.front(); job.proc < range.end(); ++job.proc) {
      if (page.over()) return finish(job.text());
      const classad::Ad ad = entry.ad(job.proc);
      const bool follows =
          std::exchange(admitted, keeping.admits(entry.jobs, ad) && excerpt.selection.admits(ad, now));
      if (admitted && page.onlyCounts()) {
        page.count(byRow ? 1 : range.count);
      } else if (admitted && fold && follows) {
        ++counts.back();
      } else if (admitted) {
        page.add(ad);
        counts.push_back(byRow ? 1 : range.count);
      }
      if (!byRow && (fold || !admitted)) break;
    }
  }
  return finish(excerpt.next());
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
    const bool byRow = selection.differsByRow(jobs, now);
    for (const JobRange range : selection.named(jobs.range)) {
      const ProcId first = std::max(range.first, position == cursor.first ? cursor.second : 0);
      for (ProcId proc = first; proc < range.end(); ++proc) {
        if (page.over()) {
          next = fmt::format("{}.{}", position, proc);
          return false;
        }
        const classad::Ad ad = jobs.ad(proc);
        if (!selection.admits(ad, now)) {
          if (!byRow) return true;
        } else if (page.onlyCounts()) {
          page.count(byRow ? 1 : range.end() - proc);
          if (!byRow) break;
        } else {
          page.add(ad);
        }
      }
    }
    return true;
  });
  return page.finish(next);
}

// The first span of each cluster.
Excerpt excerptOfClusters(const Request& request, const Queue& queue, Time now) {
  Excerpt excerpt{Selection::ofQuery(request)};
  const std::size_t limit = limitOf(request, SIZE_MAX);
  for (JobId next = firstJobOf(request); const auto first = excerpt.selection.from(queue.jobs(), next);) {
    if (excerpt.entries.size() == limit) {
      excerpt.rest = first->range.front();
      break;
    }
    next = {first->range.cluster, maxClusterRows};
    excerpt.entries.push_back(
        {*first, queue.liveFacts(*first, now), queue.jobs().clusters().at(next.cluster).counts});
  }
  return excerpt;
}

json summarize(const Request& request, const Excerpt& excerpt, Time /*now*/) {
  const auto attributes = split(request.parameter("attributes"), ", ");
  json clusters = json::array();
  for (const Excerpt::Entry& entry : excerpt.entries) {
    const Cluster& cluster = *entry.jobs.cluster;
    json& row = clusters.emplace_back();
    row["cluster"] = number(cluster.id);
    row["jobs"] = cluster.jobs();
    row["idle"] = entry.counts.idle;
    row["running"] = entry.counts.running;
    row["held"] = entry.counts.held;
    row["removing"] = entry.counts.removing;
    row["done"] = cluster.jobs() - entry.counts.total();
    row["ad"] = chosenOf(entry.ad(entry.jobs.range.first), attributes, request.caller);
  }
  json answer;
  answer["clusters"] = std::move(clusters);
  answer["next"] = excerpt.next();
  return answer;
}

void addExcerptRoute(Api& api, std::string path, Excerpt (*pick)(const Request&, const Queue&, Time),
                     json (*show)(const Request&, const Excerpt&, Time)) {
  api.add("GET", std::move(path), [&api, pick, show](const Request& request, const Reply& reply) {
    const auto excerpt =
        std::make_shared<const Excerpt>(pick(request, api.engine().queue(), api.engine().now()));
    api.answerOffLoop(request.caller.user, reply, [excerpt, show, request, now = api.engine().now()] {
      return show(request, *excerpt, now);
    });
  });
}

json describe(const Span& job, const classad::Ad& ad, const Caller& reader) {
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
  for (ProcId row = 0; job.cluster->hasParts() && row < job.cluster->rows; ++row) {
    parts.push_back(chosenOf(job.ad(row), {}, reader));
  }
  return {{"job", chosenOf(ad, {}, reader)}, {"slots", std::move(slots)}, {"parts", std::move(parts)}};
}

}  // namespace

void addListingRoutes(Api& api) {
  addExcerptRoute(api, "/v1/jobs", excerptOfJobs, listQueue);
  addExcerptRoute(api, "/v1/summary", excerptOfClusters, summarize);
  const auto historyTurns = std::make_shared<ThreadTurns>();
  api.add("GET", "/v1/history", [&api, historyTurns](const Request& request, const Reply& reply) {
    historyTurns->run(request.caller.user, [&api, request, reply](const std::function<void()>& ended) {
      const Reply replyAndEnd([reply, ended](HttpResponse response) {
        ended();
        reply(std::move(response));
      });
      api.answerFromHistory(
          replyAndEnd,
          [request, now = api.engine().now()](History& history) {
            return listHistory(request, history, now);
          },
          true);
    });
  });
  api.add("GET", "/v1/jobs/{id}", [&api](const Request& request, const Reply& reply) {
    const JobId id = rangeOf(JobName::parse(request.name)).front();
    const Queue& queue = api.engine().queue();
    if (const auto job = queue.jobs().find(id))
      return reply(
          responseOf([&] { return describe(*job, queue.jobAd(*job, api.engine().now()), request.caller); }));
    api.answerFromHistory(reply, [id, reader = request.caller](History& history) {
      const auto job = history.find(id);
      if (!job) throw noSuchJob({id.cluster, id.proc});
      return describe(*job, job->ad(), reader);
    });
  });
}

}  // namespace gangway
