#include "launcher/scale/runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_watch.hpp"
#include "core/model/command.hpp"
#include "core/model/output_places.hpp"
#include "core/os/files.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/display/status_line.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/scale/metric.hpp"
#include "launcher/scale/report.hpp"

namespace gangway::scale {
namespace {

// How much of the end of a run's output --metric reads.
constexpr off_t metricWindowBytes = off_t{16} << 20;
// Run times come in milliseconds, and a ratio needs more than none.
constexpr double shortestSeconds = 0.001;
// Tells a pending job from one with the same id in a pool that was made anew.

std::string endOf(const std::string& path) {
  const auto file = openFile(path, O_RDONLY);
  const off_t size = std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
  const off_t wanted = std::min(size, metricWindowBytes);
  std::string text(static_cast<std::size_t>(wanted), '\0');
  if (wanted > 0 && ::pread(file.get(), text.data(), text.size(), size - wanted) != wanted) {
    throw systemError("cannot read " + path);
  }
  return text;
}

// Throws Error with the reason why the run has no figure.
double metricOf(const Metric& metric, const classad::Ad& job) {
  for (const attr::Name stream : {attr::out, attr::err}) {
    const auto figure = metric.lastIn(endOf(streamFile(job, stream, 0)));
    if (!figure) continue;
    if (*figure <= 0)
      throw Error(fmt::format("--metric found {}, and only a figure above 0 can be compared", *figure));
    return *figure;
  }
  throw Error("--metric found no number in " + streamFile(job, attr::out, 0));
}

class Runner {
 public:
  Runner(const Client& client, const StudyPlan& plan, const std::string& requirement, const SubmitRun& submit,
         Journal& journal)
      : client_(client), plan_(plan), requirement_(requirement), submit_(submit), journal_(journal) {
    if (plan.metric) metric_.emplace(*plan.metric);
  }

  void run() {
    if (!pendingJobIsOurs()) journal_.setPending("");
    if (!journal_.runs().empty()) {
      printNote(fmt::format("resuming after run {} of {}; --fresh starts over", journal_.runs().size(),
                            order_.size()));
    }
    while (journal_.runs().size() < order_.size()) {
      const auto nodes = order_[journal_.runs().size()];
      const auto step = fmt::format("run {} of {} on {}", journal_.runs().size() + 1, order_.size(),
                                    counted(nodes, "node"));
      const auto job = startRun(nodes, step);
      const auto outcome = awaitJobs(client_, {job});
      const std::scoped_lock lock(mutex_);
      const auto ended = measure(job, nodes, outcome);
      if (outcome.held > 0) remove(job, "it failed in a scaling study");
      journal_.add(ended);
      if (isTerminal(Output::error)) continue;
      printNote(
          fmt::format("{}: {}", step,
                      ended.failure.empty() ? formatFigure(ended.figure) + (metric_ ? "" : "s") : "failed"));
    }
  }

  // From another thread. The lock is never given back, so the removed job is not recorded as a failure.
  [[noreturn]] void interrupt(int signal) {
    mutex_.lock();
    status_.clear();
    try {
      const auto job = journal_.pendingJob();
      if (!job.empty()) remove(job, "its scaling study was interrupted");
      journal_.setPending("");
    } catch (const Error& error) {
      printWarning(error.what());
    }
    printNote(fmt::format("interrupted after run {} of {}; the same command resumes the study",
                          journal_.runs().size(), order_.size()));
    ::_exit(128 + signal);
  }

 private:
  JobDetail describe(const std::string& job) const {
    return describeJob(client_, {JobName::parse(job).cluster, 0}, Retries::brief);
  }

  void remove(const std::string& job, const std::string& reason) const {
    changeJobs(client_, {.action = "remove", .selection = {.ids = {job}}, .reason = reason});
  }

  bool pendingJobIsOurs() const {
    if (journal_.pendingJob().empty()) return false;
    try {
      const auto ad = describe(journal_.pendingJob()).ad;
      return ad.get(attr::scaleRun).string() == journal_.outputPath("out") &&
             ad.get(attr::jobStatus).integer() != static_cast<int>(JobStatus::removed);
    } catch (const ApiError& error) {
      if (error.code != ErrorCode::notFound) throw;
      return false;
    }
  }

  void adjust(Cluster& cluster) const {
    const auto row = cluster.ad(0);
    auto common = std::make_shared<classad::Ad>(*cluster.common);
    common->set(attr::exclusive, true);
    if (common->find(attr::measureMpiTime) == nullptr) common->set(attr::measureMpiTime, true);
    common->set(attr::parallelShutdownPolicy, "WAIT_FOR_ALL");
    common->set(attr::scaleRun, journal_.outputPath("out"));
    const auto* own = row.find(attr::requirements);
    common->set(attr::requirements,
                classad::Expr::parse(own != nullptr ? fmt::format("({}) && {}", own->text(), requirement_)
                                                    : requirement_));
    for (const attr::Name stream : {attr::out, attr::err}) {
      if (jobFile(row, stream, 0) == "/dev/null") common->set(stream, journal_.outputPath(lowerCase(stream)));
    }
    cluster.common = std::move(common);
  }

  std::string startRun(std::int64_t nodes, const std::string& step) {
    const std::scoped_lock lock(mutex_);
    if (journal_.pendingJob().empty()) {
      const auto submitted = submit_(nodes, [this](Cluster& cluster) { adjust(cluster); });
      journal_.setPending(JobId{submitted.cluster, 0}.text());
      for (const auto& warning : submitted.warnings) {
        if (!warned_.insert(warning).second) continue;
        status_.clear();
        printWarning(warning);
      }
    }
    status_.show(fmt::format("{} {} (job {})", progressBar(std::ssize(journal_.runs()), std::ssize(order_)),
                             step, journal_.pendingJob()));
    return journal_.pendingJob();
  }

  Run measure(const std::string& job, std::int64_t nodes, const Outcome& outcome) const {
    const auto detail = describe(job);
    const auto seconds = [&](std::string_view name) { return detail.ad.get(name).number().value_or(0); };
    Run run{.nodes = nodes,
            .job = job,
            .figure = std::max(seconds(attr::runSeconds), shortestSeconds),
            .runSeconds = seconds(attr::runSeconds),
            .queueSeconds = seconds(attr::queueSeconds),
            .launchSeconds = seconds(attr::launchSeconds),
            .nodeNames = foldNodeList(detail.nodes),
            .mpiShare = detail.ad.get(attr::mpiTimeShare).number()};
    if (!outcome.allSucceeded()) {
      run.failure = troubleOf(detail.ad);
    } else if (metric_) {
      try {
        run.figure = metricOf(*metric_, detail.ad);
      } catch (const Error& error) {
        run.failure = fmt::format("job {} has no figure: {}", job, error.what());
      }
    }
    return run;
  }

  const Client& client_;
  const StudyPlan& plan_;
  const std::string& requirement_;
  const SubmitRun& submit_;
  const std::vector<std::int64_t> order_ = runOrder(plan_);
  std::optional<Metric> metric_;
  std::set<std::string> warned_;
  // Guards changes to the journal, and the status line.
  std::mutex mutex_;
  Journal& journal_;
  StatusLine status_;
};

// Hands the ending signals to a runner for as long as it lives. SIGUSR1 only wakes its thread to finish.
class Interruptions {
 public:
  explicit Interruptions(Runner& runner) {
    ::sigaddset(&signals_, SIGUSR1);
    ::pthread_sigmask(SIG_BLOCK, &signals_, &before_);
    thread_ = std::thread([this, &runner] {
      int signal = 0;
      if (::sigwait(&signals_, &signal) == 0 && signal != SIGUSR1) runner.interrupt(signal);
    });
  }

  ~Interruptions() {
    ::pthread_kill(thread_.native_handle(), SIGUSR1);
    thread_.join();
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t signals_ = endingSignals();
  sigset_t before_{};
  std::thread thread_;
};

}  // namespace

void runStudy(const Client& client, const StudyPlan& plan, const std::string& requirement,
              const SubmitRun& submit, Journal& journal) {
  Runner runner(client, plan, requirement, submit, journal);
  const Interruptions interruptions(runner);
  runner.run();
}

}  // namespace gangway::scale
