// gangway logs: a job's standard output and error, read from the files that it names. Those that lie
// on another submit host are read there, through the two agents.
#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/config/host_config.hpp"
#include "core/model/cluster.hpp"
#include "core/model/output_places.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/job_link.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/jobs/following.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/waiting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

// Before its first attempt, a job that leaves the choice open is counted on only where the admin has named
// its host's file system.
bool writesInPlace(const classad::Ad& job) {
  if (job.find(attr::inPlace) != nullptr) return attr::inPlace.of(job);
  const std::string mode = upperCase(attr::shouldTransferFiles.of(job));
  if (mode != "IF_NEEDED") return mode != "YES";
  return attr::fileSystemDomain.of(job) != attr::submitHost.of(job);
}

// Writes on another host raise no event here.
constexpr int lookAgainMilliseconds = 500;

struct LogFile {
  JobId job;
  bool isError;
  GrowingFile file;
};

class LogFiles {
 public:
  LogFiles(const Client& client, const std::vector<std::string>& ids, std::optional<std::int64_t> rank,
           Retries retries)
      : client_(client), rank_(rank), retries_(retries) {
    if (loadHostConfig(client.home()).joined()) caller_ = client.get("/v1/caller", {}, Retries::brief);
    const Time asked = currentTime();
    for (const std::string& id : ids) {
      const std::size_t before = jobs_;
      // In this order, a job that ends meanwhile is found twice and not never.
      for (const bool history : {false, true}) {
        forEachJob(client,
                   {{{id}},
                    history,
                    {attr::clusterId, attr::procId, attr::jobUniverse, attr::iwd, attr::out, attr::err,
                     attr::owner, attr::submitHost, attr::fileSystemDomain, attr::inPlace, attr::numJobStarts,
                     attr::shouldTransferFiles, attr::outputDirectory, attr::transferOutputRemaps,
                     attr::relayStreams, attr::batchJob, attr::allRemoteHosts}},
                   [&](const classad::Ad& job) { addJob(job); });
      }
      if (jobs_ == before)
        throw Error(fmt::format("there is no job {}; \"gangway q\" and \"gangway history\" list them", id));
    }
    if (files.empty()) throw Error(whyNone(ids.front()));
    // What such a file holds was left by an earlier job.
    for (LogFile& log : files) {
      if (!started_.contains(log.file.path())) log.file.disregardIfOlderThan(asked);
    }
    std::ranges::stable_sort(files, {}, &LogFile::job);
  }

  std::vector<LogFile> files;

 private:
  void checkOwner(const classad::Ad& job) const {
    const std::string id = idOf(job).text();
    const std::string owner = textOf(job, attr::owner);
    if (owner != caller_.at("user").get<std::string>() && !caller_.at("admin").get<bool>())
      throw Error(fmt::format("job {} belongs to {}; only they and admins may read its output", id,
                              printable(owner)));
  }

  bool answers(RepeatableRequests& link, const std::string& host, JobId job) {
    if (const auto known = answering_.find(host); known != answering_.end()) return known->second;
    try {
      link.ask(stream::ReadRequest::verb, stream::ReadRequest{job}.encode(), Retries::once);
      return answering_[host] = true;
    } catch (const Error&) {
      return answering_[host] = false;
    }
  }

  // Empty if this host has the job's files.
  GrowingFile::Reader remoteReader(const classad::Ad& job, std::uint32_t rank, bool isError,
                                   const std::string& path) {
    const std::string host = textOf(job, attr::submitHost);
    if (caller_.is_null() || host == caller_.at("host").get<std::string>()) return {};
    auto& link = hosts_[host];
    if (!link)
      link =
          std::make_shared<RepeatableRequests>(client_.home(), LinkTarget{.job = idOf(job), .files = true});
    // A file of the same name here may be another, so it stands in only while the submit host is away.
    if (writesInPlace(job) && ::access(path.c_str(), R_OK) == 0 && !answers(*link, host, idOf(job)))
      return {};
    return
        [link, retries = retries_, id = idOf(job), rank, isError](std::int64_t offset, std::int64_t length) {
          const stream::ReadRequest request{id, rank, isError, offset, length};
          return stream::FilePiece::decode(link->ask(stream::ReadRequest::verb, request.encode(), retries));
        };
  }

  void addJob(const classad::Ad& job) {
    if (!caller_.is_null()) checkOwner(job);
    ++jobs_;
    if (!isGang(job) || attr::batchJob.of(job)) return addRank(job, job, 0);
    const JobDetail detail = describeJob(client_, idOf(job));
    std::uint32_t rank = 0;
    for (const classad::Ad& part : detail.parts) {
      const std::int64_t slots =
          detail.parts.size() == 1 ? slotsOf(detail.ad) : countOf(part, attr::maxHosts);
      for (std::int64_t slot = 0; slot < slots; ++slot) addRank(job, part, rank++);
    }
  }

  void addRank(const classad::Ad& job, const classad::Ad& part, std::uint32_t rank) {
    if (rank_ && rank != *rank_) return;
    rankFound_ = true;
    for (const bool isError : {false, true}) {
      const std::string path = streamFile(part, isError ? attr::err : attr::out, rank);
      if (countOf(job, attr::numJobStarts) > 0) started_.insert(path);
      if (attr::relayStreams.of(job)) {
        foreground_ = true;
      } else if (path != "/dev/null" && paths_.insert(path).second) {
        files.push_back({idOf(job), isError, GrowingFile(path, remoteReader(job, rank, isError, path))});
      }
    }
  }

  std::string whyNone(const std::string& id) const {
    if (!rankFound_) return fmt::format("job {} has no rank {}; ranks count from 0", id, rank_.value_or(0));
    if (foreground_)
      return fmt::format("job {} was started by \"gangway run\", which shows its output and keeps none", id);
    return fmt::format(
        "job {} keeps no output; name files with \"output =\" and \"error =\" in its submit file", id);
  }

  const Client& client_;
  // Null in a local pool.
  nlohmann::json caller_;
  std::optional<std::int64_t> rank_;
  Retries retries_;
  std::map<std::string, std::shared_ptr<RepeatableRequests>> hosts_;
  std::map<std::string, bool> answering_;
  std::set<std::string> paths_;
  // The files that are named by a job which has started.
  std::set<std::string> started_;
  std::size_t jobs_ = 0;
  bool rankFound_ = false;
  bool foreground_ = false;
};

// Where a stream has several files, a heading on standard error says which one follows.
class LogPrinter {
 public:
  explicit LogPrinter(std::vector<LogFile>& files) : files_(files) {
    const auto errors = std::ranges::count(files, true, &LogFile::isError);
    headings_ = errors > 1 || std::ssize(files) - errors > 1;
  }

  void copyNews() {
    for (LogFile& log : files_) {
      if (!log.file.hasNews()) continue;
      if (headings_ && std::exchange(last_, &log) != &log) {
        std::fputs((paint(Colour::dim, "==> " + log.file.path() + " <==", Output::error) + "\n").c_str(),
                   stderr);
      }
      log.file.copyNews(log.isError ? STDERR_FILENO : STDOUT_FILENO);
    }
  }

 private:
  std::vector<LogFile>& files_;
  bool headings_;
  const LogFile* last_ = nullptr;
};

Outcome follow(const Client& client, const std::vector<std::string>& ids, std::vector<LogFile>& files) {
  FileEvents events;
  for (const LogFile& log : files) {
    events.watch(log.file.path().substr(0, log.file.path().rfind('/') + 1), IN_MODIFY | IN_MOVED_TO);
  }
  PendingOutcome pending(client, ids);
  LogPrinter printer(files);
  std::array<pollfd, 2> waits{{{events.descriptor(), POLLIN}, {pending.descriptor(), POLLIN}}};
  printer.copyNews();
  while (waits[1].revents == 0) {
    ::poll(waits.data(), waits.size(), lookAgainMilliseconds);
    events.discard();
    printer.copyNews();
  }
  return pending.take();
}

void printAsJson(std::vector<LogFile>& files) {
  JsonArrayPrinter printer;
  for (LogFile& log : files) {
    nlohmann::json text;
    if (log.file.exists()) text = log.file.hasNews() ? log.file.takeNews() : "";
    printer.add({{"job", log.job.text()},
                 {"stream", log.isError ? "error" : "output"},
                 {"path", log.file.path()},
                 {"text", text}});
  }
  printer.close();
}

}  // namespace

int logs(CommandLine& line) {
  std::vector<std::string> ids;
  std::optional<std::int64_t> rank;
  bool following = false;
  bool json = false;
  line.argument("JOB", ids, "a cluster such as 12, or one job such as 12.3");
  line.flag("-f,--follow", following, "go on showing output until the jobs have ended");
  line.option("--rank", "RANK", rank, "only the files of this rank of a parallel job", 0, maxGangSlots);
  line.json(json);
  line.note("A job's output goes to standard output, and its errors to standard error, byte for byte.");
  line.example("gangway logs -f 12", "watch a job from before it starts until it ends");
  line.example("gangway logs 12.3 2>/dev/null", "only its standard output");
  line.parse();
  if (ids.empty()) throw UsageError("no job is named; give an id such as 12 or 12.3");
  if (following && json) throw UsageError("--follow streams, and --json prints once; give one of them");
  checkIds(ids);

  const Client client;
  std::vector<LogFile> files =
      LogFiles(client, ids, rank, following ? Retries::endless : Retries::brief).files;
  if (json) {
    printAsJson(files);
  } else if (following) {
    const Outcome outcome = follow(client, ids, files);
    // A file that is named after its node is known only once the job has one.
    if (std::ranges::any_of(
            files, [](const LogFile& log) { return log.file.path().find("$$(") != std::string::npos; })) {
      std::set<std::string> shown;
      for (const LogFile& log : files) shown.insert(log.file.path());
      files = LogFiles(client, ids, rank, Retries::brief).files;
      std::erase_if(files, [&shown](const LogFile& log) { return shown.contains(log.file.path()); });
      LogPrinter(files).copyNews();
    }
    reportTrouble(outcome);
  } else if (std::ranges::none_of(files, &GrowingFile::exists, &LogFile::file)) {
    printNote(
        fmt::format("the job has not written {}; if it has not ended, \"gangway logs -f {}\" waits for it",
                    files.front().file.path(), ids.front()));
  } else {
    LogPrinter(files).copyNews();
  }
  return 0;
}

}  // namespace gangway::verbs
