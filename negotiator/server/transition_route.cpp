// GET /v1/transitions: the changes of jobs' states that follow a cursor. They are read from the store, so a
// client never sees one that a crash could undo, and its cursor outlasts a restart. A request that finds none
// is kept until a commit has one for it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <list>
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::int64_t mostTransitionsInPage = 1000;
constexpr std::int64_t usualFollowSeconds = 30;
constexpr std::int64_t longestFollowSeconds = 600;

std::int64_t boundedParameter(const Request& request, const char* name, std::int64_t least, std::int64_t most,
                              std::int64_t usual) {
  const std::string text = request.parameter(name);
  const auto value = text.empty() ? usual : parseInteger(text);
  if (!value || *value < least)
    throw Error(fmt::format("{} \"{:.100}\" must be a whole number from {}", name, text, least));
  return std::min(*value, most);
}

const char* wordFor(JobStatus status) {
  constexpr std::array words{"idle", "running", "removed", "completed", "held"};
  return words.at(static_cast<std::size_t>(status) - 1);
}

json describeTransition(const StoredTransition& transition, JobRange jobs) {
  json shown{{"time", static_cast<double>(unixMilliseconds(transition.time)) / 1000},
             {"kind", nameOf(transition.kind)},
             {"cluster", number(jobs.cluster)},
             {"first", jobs.first},
             {"count", jobs.count},
             {"owner", transition.owner},
             {"from", transition.from ? json(wordFor(*transition.from)) : json()},
             {"to", wordFor(transition.status)},
             {"placed", transition.placed},
             {"ended", transition.ended},
             {"attempts", transition.attempts}};
  if (!transition.reason.empty()) shown["reason"] = transition.reason;
  if (transition.kind == Transition::Kind::held) shown["hold_code"] = transition.code;
  if (transition.kind == Transition::Kind::completed)
    shown[transition.code < 0 ? "exit_signal" : "exit_code"] = std::abs(transition.code);
  return shown;
}

// What one reading of the store has found.
struct TransitionPage {
  std::uint64_t next = 0;
  // Whether the store had more after `next`.
  bool more = false;
  bool empty = true;
  HttpResponse response;
};

struct Follower {
  Follower(Loop& loop, const Request& request, Reply itsReply)
      : user(request.caller.user),
        selection(Selection::ofQuery(request)),
        limit(boundedParameter(request, "limit", 1, mostTransitionsInPage, mostTransitionsInPage)),
        reply(std::move(itsReply)),
        timeout(loop) {
    if (selection.constraint) throw Error(R"(transitions take no constraint; select by "ids" or "owner")");
    const std::string after = request.parameter("after");
    fromOldest = after == "oldest";
    if (after.empty() || fromOldest) return;
    const auto given = parseInteger(after);
    if (given < 0)
      throw Error(
          fmt::format(R"(after "{:.100}" is not a cursor; pass the "next" of the answer before)", after));
    cursor = static_cast<std::uint64_t>(*given);
  }

  // The parts of `jobs` that it follows.
  std::vector<JobRange> followed(JobRange jobs, const std::string& owner) const {
    return selection.owner.empty() || selection.owner == owner ? selection.named(jobs)
                                                               : std::vector<JobRange>();
  }

  // On the reading thread.
  json read(History& history, TransitionPage& page) const {
    const auto after = fromOldest && !cursor ? history.transitions(std::nullopt).dropped : cursor;
    const History::Transitions found = history.transitions(after);
    page.next = after.value_or(found.last);
    if (page.next < found.dropped || page.next > found.last) {
      throw ApiError(
          ErrorCode::noLongerKept,
          fmt::format("the transitions after the cursor {} are not kept, or it is of another store; ask "
                      "without \"after\" for a new cursor, and then list the jobs again",
                      page.next));
    }
    json shown = json::array();
    for (const StoredTransition& transition : found.following) {
      if (std::ssize(shown) >= limit) break;
      for (const JobRange jobs : followed(transition.jobs, transition.owner))
        shown.push_back(describeTransition(transition, jobs));
      page.next = transition.number;
    }
    page.more = page.next < found.last;
    page.empty = shown.empty();
    return {{"transitions", std::move(shown)}, {"next", std::to_string(page.next)}};
  }

  std::string user;
  Selection selection;
  std::int64_t limit;
  Reply reply;
  // Absent if it asks only for the present cursor, or for the oldest transition.
  std::optional<std::uint64_t> cursor;
  bool fromOldest = false;
  // Whether it will still wait for a transition.
  bool patient = false;
  Timer timeout;
};

class Followers {
 public:
  explicit Followers(Engine& engine) : engine_(engine) {}

  void add(const Request& request, const Reply& reply) {
    const auto follower = std::make_shared<Follower>(engine_.loop(), request, reply);
    const auto seconds = boundedParameter(request, "timeout", 0, longestFollowSeconds, usualFollowSeconds);
    follower->patient = seconds > 0 && (follower->cursor || follower->fromOldest);
    follower->timeout.after(std::chrono::seconds(seconds), [this, weak = std::weak_ptr(follower)] {
      const auto due = weak.lock();
      if (!due) return;
      due->patient = false;
      if (waiting_.remove(due) > 0) read(due);
    });
    read(follower);
  }

  void committed(const std::vector<Transition>& transitions) {
    if (transitions.empty()) return;
    committed_ = transitions.back().number;
    if (waiting_.empty()) return;
    std::vector<std::string> owners;
    owners.reserve(transitions.size());
    for (const Transition& transition : transitions) owners.push_back(ownerOf(*transition.jobs.cluster));
    waiting_.remove_if([&](const std::shared_ptr<Follower>& follower) {
      if (!follower->reply.wanted()) return true;
      for (std::size_t at = 0; at < transitions.size(); ++at) {
        if (transitions[at].number <= *follower->cursor ||
            follower->followed(transitions[at].jobs.range, owners[at]).empty())
          continue;
        read(follower);
        return true;
      }
      follower->cursor = std::max(*follower->cursor, committed_);
      return false;
    });
  }

 private:
  static std::string ownerOf(const Cluster& cluster) { return attr::owner.of(*cluster.common); }

  void read(const std::shared_ptr<Follower>& follower) {
    turns_.run(follower->user, [this, follower](const std::function<void()>& ended) {
      const auto page = std::make_shared<TransitionPage>();
      // The follower has a timer, so only the loop may let go of it.
      engine_.readHistorySoon(
          [page, &reader = *follower](History& history) {
            page->response = responseOf([&] { return reader.read(history, *page); });
          },
          [this, follower, page, ended] {
            ended();
            goOn(follower, std::move(*page));
          });
    });
  }

  void goOn(const std::shared_ptr<Follower>& follower, TransitionPage page) {
    if (page.response.status != 200 || !page.empty || !follower->patient || !follower->reply.wanted())
      return follower->reply(std::move(page.response));
    follower->cursor = page.next;
    // A commit may have passed while it read.
    if (page.more || committed_ > page.next) return read(follower);
    waiting_.push_back(follower);
  }

  Engine& engine_;
  ThreadTurns turns_;
  // Each has a cursor, after which nothing that is stored concerns it.
  std::list<std::shared_ptr<Follower>> waiting_;
  // The last transition that this negotiator has stored.
  std::uint64_t committed_ = 0;
};

}  // namespace

void addTransitionRoute(Api& api) {
  const auto followers = std::make_shared<Followers>(api.engine());
  api.engine().observeCommits(
      [followers](const Changes& changes, auto /*took*/) { followers->committed(changes.transitions); });
  api.add("GET", "/v1/transitions",
          [followers](const Request& request, const Reply& reply) { followers->add(request, reply); });
}

}  // namespace gangway
