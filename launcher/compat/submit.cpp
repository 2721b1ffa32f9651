// condor_submit.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/interactive.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway::compat {
namespace {

struct Request {
  gangway::submit::Options options = callerOptions();
  std::optional<std::string> file;
  // Where a dry run writes its ads.
  std::optional<std::string> dryRun;
  std::int64_t mostJobs = 0;
  bool interactive = false;
  bool terse = false;
  bool verbose = false;
};

void addWord(Request& request, const std::string& word, bool isFile) {
  if (!isFile && word.find('=') != std::string::npos) {
    request.options.prelude.push_back(word);
  } else if (request.file) {
    throw UsageError("\"" + word + "\" is a second submit file; submit one at a time");
  } else {
    request.file = word;
  }
}

Request requestOf(Flags& flags) {
  Request request;
  gangway::submit::Options& options = request.options;
  while (!flags.done()) {
    if (const bool isFile = flags.flag("file", 2); isFile || !flags.atFlag()) {
      addWord(request, flags.value(), isFile);
    } else if (flags.flag("append", 1)) {
      const std::string line = flags.value();
      if (equalIgnoringCase(line.substr(0, line.find_first_of(" \t")), "queue")) {
        options.queue = line.substr(std::string_view("queue").size());
      } else {
        options.appended.push_back(line);
      }
    } else if (flags.flag("queue", 1)) {
      options.queue = "";
      while (!flags.done() && !flags.atFlag()) options.queue->append(" ").append(flags.value());
    } else if (flags.flag("batch-name", 1)) {
      options.appended.push_back("batch_name = " + flags.value());
    } else if (flags.flag("dry-run", 3)) {
      request.dryRun = flags.value();
      options.lenient = true;
    } else if (flags.flag("disable", 1)) {
      options.lenient = true;
    } else if (flags.flag("maxjobs", 3)) {
      request.mostJobs = flags.count();
    } else if (flags.flag("terse", 3)) {
      request.terse = true;
    } else if (flags.flag("verbose", 1)) {
      request.verbose = true;
    } else if (flags.flag("allow-crlf-script", 5)) {
      options.prelude.emplace_back("allow_crlf_script = true");
    } else if (flags.flag("interactive", 1)) {
      request.interactive = true;
    } else if (!flags.flag("single-cluster", 2) && !flags.flag("factory", 2) && !flags.flag("unused", 1)) {
      flags.other();
    }
  }
  return request;
}

std::string adsOf(const Cluster& cluster) {
  std::string text;
  for (ProcId row = 0; row < cluster.rows; ++row) text += longForm(dryRunAd(cluster, row));
  return text;
}

int dryRun(const Request& request, const gangway::submit::Source& source) {
  gangway::submit::Expansion expansion = gangway::submit::expand(source, request.options);
  expansion.cluster.id = request.options.clusterId;
  for (const std::string& warning : expansion.warnings) printWarning(warning);
  printLine("Dry-Run job(s)");
  if (*request.dryRun == "-") {
    print(printableLines(adsOf(expansion.cluster)));
  } else if (!writeAll(openFile(*request.dryRun, O_WRONLY | O_CREAT | O_TRUNC).get(),
                       adsOf(expansion.cluster))) {
    throw systemError("cannot write " + *request.dryRun);
  }
  printLine(fmt::format("{} job(s) dry-run to cluster {}.", expansion.cluster.jobs(),
                        number(expansion.cluster.id)));
  return 0;
}

// Keeps back what is written to standard error while it lives. Nextflow reads both streams of -terse as one,
// and takes the first word for the job's id, so no warning and no note of a wait may come before that.
class ErrorsHeldBack {
 public:
  ErrorsHeldBack()
      : held_(::memfd_create("errors", MFD_CLOEXEC)), real_(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    if (!held_ || !real_ || ::dup2(held_.get(), STDERR_FILENO) < 0)
      throw systemError("cannot keep back warnings");
  }
  ErrorsHeldBack(const ErrorsHeldBack&) = delete;
  ErrorsHeldBack& operator=(const ErrorsHeldBack&) = delete;
  ~ErrorsHeldBack() {
    ::dup2(real_.get(), STDERR_FILENO);
    ::lseek(held_.get(), 0, SEEK_SET);
    std::array<char, 4096> buffer{};
    for (bool more = true; more;) {
      const ssize_t count = ::read(held_.get(), buffer.data(), buffer.size());
      more = count > 0 && writeAll(STDERR_FILENO, {buffer.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  Descriptor held_;
  Descriptor real_;
};

}  // namespace

int submit(Flags& flags) {
  const Request request = requestOf(flags);
  if (request.interactive && !request.dryRun) return submitInteractively(request.file, request.options);
  std::optional<ErrorsHeldBack> errors;
  if (request.terse && !isTerminal(Output::error)) errors.emplace();
  const gangway::submit::Source source = readSubmitFile(request.file.value_or("-"));
  if (request.dryRun) return dryRun(request, source);
  Cluster shown;
  const Submitted submitted = submitFile(Client(), source, request.options, [&](const Cluster& cluster) {
    if (request.mostJobs > 0 && cluster.jobs() > request.mostJobs) {
      throw Error(fmt::format("{} would queue {} jobs, and -maxjobs allows {}; nothing was queued",
                              source.name, cluster.jobs(), request.mostJobs));
    }
    if (request.verbose) shown = cluster;
  });
  for (const std::string& warning : submitted.warnings) printWarning(warning);
  const std::uint32_t id = number(submitted.cluster);
  shown.id = submitted.cluster;
  if (request.terse) {
    printLine(fmt::format("{0}.0 - {0}.{1}", id, submitted.jobs - 1));
    flushOutput();
    return 0;
  }
  printLine("Submitting job(s)" +
            std::string(static_cast<std::size_t>(std::min<std::int64_t>(submitted.jobs, 60)), '.'));
  for (ProcId row = 0; row < shown.rows; ++row)
    print(fmt::format("** Proc {}.{}:\n{}", id, row, printableLines(longForm(dryRunAd(shown, row)))));
  printLine(fmt::format("{} job(s) submitted to cluster {}.", submitted.jobs, id));
  return 0;
}

}  // namespace gangway::compat
