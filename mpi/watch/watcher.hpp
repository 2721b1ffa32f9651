// A job shell's watch over its ranks (docs/inspecting.md). Every node's answers questions about its own
// processes, on a thread that is made when the first one comes. The first node's also asks them: by itself
// now and then, to find what is wrong, and for `gangway inspect`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/transport/worker.hpp"
#include "mpi/entry/entrance.hpp"
#include "mpi/watch/survey_tree.hpp"

namespace gangway::watch {

class Sampler;

class Watcher {
 public:
  struct Handlers {
    // To the Watcher of another node.
    mpi::Send send;
    std::function<std::vector<mpi::RankProcess>()> running;
    // report() has changed.
    std::function<void()> onChange;
  };

  // For a gang. `plan` outlives it.
  Watcher(Loop& loop, const mpi::GangPlan& plan, Handlers handlers);
  // For a single job, whose process is `pid`. It only answers `gangway inspect`.
  Watcher(Loop& loop, const std::string& node, pid_t pid);
  ~Watcher();

  void serve(mpi::Entrance& entrance);
  // The ranks have been started.
  void start();
  // A rank of any step has spoken to the PMIx or PMI server here.
  void connected() { connected_ = true; }
  // Throws Error on a message that makes no sense.
  void receive(mpi::NodeIndex from, std::string_view message) { tree_.receive(from, message); }
  // Both note where the ranks are, unless that has just been done, and block for two seconds at most. Call
  // the first when a rank has failed, and the second before the ranks get a signal to stop.
  void rankFailed();
  void stopping();
  // Every rank here has ended. `cleanly`: each of itself, and with status 0.
  void finish(bool cleanly);

  const WatchReport& report() const { return report_; }

 private:
  // Runs `work` on the sampling thread, and `then` on the loop.
  void sample(std::function<void(Sampler&, const std::vector<mpi::RankProcess>&)> work,
              std::function<void()> then = {});
  void look(const Question& question, const std::function<void(inspection::NodeView)>& done);
  void inspect(const inspection::InspectRequest& request, const mpi::Entrance::Answer& answer);
  // Passes on only a survey that every node has answered, and only while the watch lasts.
  void survey(const Question& question, std::function<void(const SurveyTree::Views&)> then);

  Duration interval() const { return terms_.noticeAfter / 6; }
  Duration age() const;
  void watchForHang();
  void judgeStillness(Duration still);
  void watchForWaste(Duration pause);
  void judgeWaste(const SurveyTree::Views& nodes);
  void profile();
  void takeStacks();
  void setFinding(GangFinding::Kind kind, std::optional<GangFinding> finding);

  Loop& loop_;
  // Null for a single job.
  const mpi::GangPlan* plan_ = nullptr;
  std::vector<std::string> nodes_;
  WatchTerms terms_;
  Handlers handlers_;
  SurveyTree tree_;
  WatchReport report_;
  std::optional<Duration> startedAt_;
  std::optional<Duration> stacksTakenAt_;
  bool connected_ = false;
  bool over_ = false;
  // The stillness at which the stacks are next looked at.
  Duration nextJudgement_{};
  // What the survey before has found. Most findings need two in a row.
  std::set<GangFinding::Kind> suspected_;
  inspection::Shares profiled_;
  int inspections_ = 0;
  Timer hangTimer_;
  Timer wasteTimer_;
  Timer profileTimer_;
  std::unique_ptr<Sampler> sampler_;
  // After the sampler, so that its thread has ended before that goes.
  std::optional<Worker> worker_;
};

}  // namespace gangway::watch
