#include "mpi/watch/watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "core/inspection/judging.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/node_list.hpp"
#include "mpi/watch/sampler.hpp"

namespace gangway::watch {
namespace {

using Depth = Question::Depth;
using Views = SurveyTree::Views;

// The keeper allows a job shell three seconds beyond the grace.
constexpr Duration lastStacksTimeout{2'000};
// A gang without MPI that ends sooner has nothing to show, and should end fast.
constexpr Duration leastAgeForStacks{1'000};
// One failure brings on others, and then the stop. The first stacks are the ones that explain it.
constexpr Duration lifeOfStacks{5'000};
// So many times noticeAfter is long enough for a hang of any kind.
constexpr int patientParts = 4;
// Ranks that stand still through an inspection this long, all waiting for each other, have hung.
constexpr Duration leastInspectedHang{2'500};
// They take turns on one thread.
constexpr int mostInspections = 2;

Allocation allocationOf(const mpi::GangPlan& plan) {
  std::size_t threads = 0;
  for (const mpi::CpuShare& cpu : plan.share.cpus) threads += std::max<std::size_t>(cpu.threads.size(), 1);
  return {plan.nodes.at(plan.self), static_cast<std::uint32_t>(threads),
          static_cast<std::uint32_t>(plan.share.gpus.size())};
}

// The program that a rank runs, also if it is behind env(1).
std::string programOf(const ProcessPlan& process) {
  if (!process.executable.ends_with("/env")) return process.executable;
  for (const std::string& word : process.arguments) {
    if (word.find('/') != std::string::npos && word.find('=') == std::string::npos)
      return word.starts_with('/') ? word : process.directory + "/" + word;
  }
  return process.executable;
}

}  // namespace

Watcher::Watcher(Loop& loop, const mpi::GangPlan& plan, Handlers handlers)
    : loop_(loop),
      plan_(&plan),
      nodes_(plan.nodes),
      terms_(plan.watch),
      handlers_(std::move(handlers)),
      tree_(loop, plan.self, plan.nodes.size(), handlers_.send, std::bind_front(&Watcher::look, this)),
      hangTimer_(loop),
      wasteTimer_(loop),
      profileTimer_(loop) {}

Watcher::Watcher(Loop& loop, const std::string& node, pid_t pid)
    : loop_(loop),
      nodes_{node},
      handlers_{.running = [pid] { return Started{{.pid = pid}}; }},
      tree_(loop, 0, 1, {}, std::bind_front(&Watcher::look, this)),
      hangTimer_(loop),
      wasteTimer_(loop),
      profileTimer_(loop) {}

Watcher::~Watcher() {
  if (sampler_) sampler_->hurry();
}

void Watcher::serve(mpi::Entrance& entrance) {
  entrance.answer(inspection::InspectRequest::verb,
                  [this](const std::string& body, const mpi::Entrance::Answer& answer) {
                    inspect(inspection::InspectRequest::decode(body), answer);
                  });
}

Duration Watcher::age() const {
  return startedAt_ ? timeSinceBoot() - *startedAt_ : Duration{};
}

void Watcher::start() {
  startedAt_ = timeSinceBoot();
  if (terms_.profile) profile();
  if (plan_->self != 0 || terms_.noticeAfter == Duration{}) return;
  watchForHang();
  watchForWaste(terms_.noticeAfter / 15);
}

void Watcher::sample(std::function<void(Sampler&, const Started&)> work, std::function<void()> then) {
  if (!sampler_) {
    sampler_ = std::make_unique<Sampler>(
        plan_ != nullptr ? allocationOf(*plan_) : Allocation{.node = nodes_[0], .ownsProcesses = false});
  }
  if (!worker_) worker_.emplace(loop_);
  worker_->run([this, work = std::move(work), started = handlers_.running()] { work(*sampler_, started); },
               std::move(then));
}

void Watcher::look(const Question& question, const std::function<void(inspection::NodeView)>& done) {
  const auto view = std::make_shared<inspection::NodeView>();
  sample(
      [view, question](Sampler& sampler, const Started& started) {
        *view = question.depth == Depth::glance
                    ? sampler.glance(started, question.span)
                    : sampler.view(started, question.span, question.depth == Depth::stacks);
      },
      [this, view, done] {
        view->connected = connected_;
        done(std::move(*view));
      });
}

void Watcher::survey(const Question& question, std::function<void(const Views&)> then) {
  tree_.ask(question, [this, then = std::move(then)](const Views& nodes) {
    // A look that has failed gives a view without a name.
    const bool whole =
        nodes.size() == nodes_.size() && std::ranges::count(nodes, "", &inspection::NodeView::name) == 0;
    if (!over_) then(whole ? nodes : Views());
  });
}

// While a rank on this node moves, the other nodes are not asked.
void Watcher::watchForHang() {
  hangTimer_.after(interval(), [this] {
    const Question glance{Depth::glance, interval()};
    look(glance, [this, glance](const inspection::NodeView& own) {
      if (over_) return;
      if (nodes_.size() == 1 || (own.still == Duration{} && !own.waits))
        return judgeStillness(inspection::stillnessOf({own}));
      survey(glance, [this](const Views& nodes) {
        nodes.empty() ? watchForHang() : judgeStillness(inspection::stillnessOf(nodes));
      });
    });
  });
}

void Watcher::judgeStillness(Duration still) {
  constexpr auto hung = GangFinding::Kind::hung;
  if (still == Duration{}) {
    nextJudgement_ = {};
    setFinding(hung, std::nullopt);
  }
  if (std::ranges::count(report_.findings, hung, &GangFinding::kind) > 0) {
    if (terms_.stopHungAfter > Duration{} && still >= terms_.stopHungAfter &&
        !std::exchange(report_.stopHung, true))
      handlers_.onChange();
    return watchForHang();
  }
  if (still < std::max(nextJudgement_, terms_.noticeAfter)) return watchForHang();
  const Duration patience = patientParts * terms_.noticeAfter;
  nextJudgement_ = still < patience ? patience : 2 * still;
  survey({Depth::stacks, {}}, [this, still, patience](const Views& nodes) {
    if (nodes.empty()) nextJudgement_ = {};
    auto finding = inspection::findHang(nodes, still, still >= patience);
    if (!finding) return watchForHang();
    setFinding(finding->kind, finding);
    judgeStillness(still);
  });
}

void Watcher::watchForWaste(Duration pause) {
  wasteTimer_.after(pause, [this] {
    survey({Depth::figures, std::min(interval(), Duration(1'000))}, [this](const Views& nodes) {
      if (!nodes.empty()) judgeWaste(nodes);
      // Ever more seldom, but not past the age at which unused nodes count.
      const Duration notice = terms_.noticeAfter;
      Duration next = std::clamp(age() / 2, interval(), (report_.findings.empty() ? 10 : 1) * notice);
      if (age() < 2 * notice) next = std::min(next, 2 * notice - age());
      watchForWaste(suspected_.size() > report_.findings.size() ? interval() : next);
    });
  });
}

void Watcher::judgeWaste(const Views& nodes) {
  using enum GangFinding::Kind;
  std::vector<GangFinding> found = inspection::findWaste(nodes, age(), terms_.noticeAfter);
  const std::set<GangFinding::Kind> before = std::exchange(suspected_, {});
  for (GangFinding& finding : found) {
    const GangFinding::Kind kind = finding.kind;
    suspected_.insert(kind);
    // A burst of threads, as of a build, is no finding; and MPI_Init may be about to connect in every rank.
    const bool needsTwo = kind == oversubscribed || kind == loneCopies;
    if (!needsTwo || before.contains(kind)) setFinding(kind, std::move(finding));
  }
  for (const GangFinding::Kind kind : {oversubscribed, unusedNodes, unusedGpus}) {
    if (!suspected_.contains(kind) && (kind != oversubscribed || !before.contains(kind)))
      setFinding(kind, std::nullopt);
  }
  if (std::ranges::any_of(nodes, &inspection::NodeView::connected)) setFinding(loneCopies, std::nullopt);
}

// A finding keeps its first words while it stands, so that it is logged once.
void Watcher::setFinding(GangFinding::Kind kind, std::optional<GangFinding> finding) {
  const auto standing = std::ranges::find(report_.findings, kind, &GangFinding::kind);
  if ((standing != report_.findings.end()) == finding.has_value()) return;
  if (finding) {
    report_.findings.push_back(*std::move(finding));
  } else {
    report_.findings.erase(standing);
    if (kind == GangFinding::Kind::hung) report_.stopHung = false;
  }
  handlers_.onChange();
}

// A short run needs its samples soon, and a long one few.
void Watcher::profile() {
  profileTimer_.after(std::clamp(age() / 100, Duration(20), Duration(1'000)), [this] {
    const auto shares = std::make_shared<inspection::Shares>();
    sample([shares](Sampler& sampler, const Started& started) { sampler.profile(started, *shares); },
           [this, shares] {
             // A sample stands for the pause before it.
             const auto weight =
                 static_cast<std::uint32_t>(std::clamp<std::int64_t>(age().count() / 2'000, 1, 50));
             profiled_.mpi += weight * shares->mpi;
             profiled_.computing += weight * (shares->total() - shares->mpi);
             if (!over_) profile();
           });
  });
}

void Watcher::inspect(const inspection::InspectRequest& request, const mpi::Entrance::Answer& answer) {
  if (plan_ != nullptr && plan_->self != 0) throw Error("only a gang's first node takes this request");
  if (inspections_ == mostInspections)
    throw Error("the job is being inspected already; try again in a moment");
  ++inspections_;
  const Question question{request.stacks ? Depth::stacks : Depth::figures, request.span};
  tree_.ask(question, [this, request, answer](const Views& nodes) {
    --inspections_;
    inspection::Inspection seen{.ranks = inspection::ranksOfStep(nodes, request.step),
                                .findings = report_.findings};
    std::set<std::string> silent(nodes_.begin(), nodes_.end());
    std::set<std::uint32_t> steps;
    for (const inspection::NodeView& node : nodes) {
      silent.erase(node.name);
      for (const inspection::RankView& rank : node.ranks) steps.insert(rank.step);
      if (!node.problem.empty() && seen.problems.empty())
        seen.problems.push_back(fmt::format("on {}: {}", node.name, node.problem));
    }
    seen.steps.assign(steps.begin(), steps.end());
    if (!silent.empty())
      seen.problems.push_back("no answer from " + foldNodeList({silent.begin(), silent.end()}));
    const Duration still = silent.empty() ? inspection::stillnessOf(nodes) : Duration{};
    if (still >= leastInspectedHang &&
        std::ranges::count(seen.findings, GangFinding::Kind::hung, &GangFinding::kind) == 0) {
      if (auto hang = inspection::findHang(nodes, still, false)) seen.findings.push_back(*std::move(hang));
    }
    answer(stream::Reply::ok(seen.encode()));
  });
}

void Watcher::rankFailed() {
  if (!over_ && connected_) takeStacks();
}

void Watcher::stopping() {
  if (std::exchange(over_, true)) return;
  if (sampler_) sampler_->hurry();
  if (connected_ || age() >= leastAgeForStacks) takeStacks();
}

void Watcher::takeStacks() {
  if (!startedAt_ || terms_.noticeAfter == Duration{} || handlers_.running().empty()) return;
  if (stacksTakenAt_ && timeSinceBoot() < *stacksTakenAt_ + lifeOfStacks) return;
  stacksTakenAt_ = timeSinceBoot();
  const auto promise = std::make_shared<std::promise<std::vector<inspection::RankView>>>();
  auto places = promise->get_future();
  inspection::NodeView view;
  try {
    sample([promise](Sampler& sampler, const Started& started) {
      promise->set_value(sampler.lastPlaces(started));
    });
    if (places.wait_for(lastStacksTimeout) == std::future_status::ready) view.ranks = places.get();
  } catch (const std::exception&) {
    // Ignored: a job at its limit of threads or memory must still be stopped.
  }
  std::vector<StackGroup> groups;
  for (const inspection::RankView& rank : inspection::ranksOfStep({view}))
    groups.push_back({{rank.rank}, rank.place.frames});
  if (!groups.empty()) report_.stacks = mergeStacks(groups);
}

void Watcher::finish(bool cleanly) {
  over_ = true;
  hangTimer_.cancel();
  wasteTimer_.cancel();
  profileTimer_.cancel();
  if (sampler_) sampler_->hurry();
  report_.samples = profiled_.total();
  report_.samplesInMpi = profiled_.mpi;
  if (cleanly) setFinding(GangFinding::Kind::hung, std::nullopt);
  // Copies that end at once are gone before the first survey.
  if (!cleanly || plan_->batch || plan_->self != 0 || plan_->nodeOfRank.size() < 2 || connected_ ||
      terms_.noticeAfter == Duration{})
    return;
  const std::string program = programOf(plan_->ranks.front().process);
  if (Unwinder().linkageOf(program) == MpiLinkage::none) return;
  std::vector<std::uint32_t> ranks(plan_->nodeOfRank.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  setFinding(GangFinding::Kind::loneCopies,
             inspection::loneCopies(std::move(ranks), program.substr(program.rfind('/') + 1)));
}

}  // namespace gangway::watch
