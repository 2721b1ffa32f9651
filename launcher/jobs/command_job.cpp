#include "launcher/jobs/command_job.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "core/attributes/job.hpp"
#include "core/model/command.hpp"
#include "core/process/resource_limits.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway {
namespace {

constexpr int notFound = 127;
constexpr int notRunnable = 126;

bool isRunnable(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

std::string findProgram(const std::string& name, const std::string& directory) {
  const auto absolute = [&](std::string_view path) {
    if (path.starts_with("./")) path.remove_prefix(2);
    return path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", directory, path);
  };
  const bool present = ::access(name.c_str(), F_OK) == 0;
  if (present && !isRunnable(name) && (name.ends_with(".sub") || name.ends_with(".submit"))) {
    throw ProgramError(
        fmt::format(R"({0} looks like a submit file; queue it with "gangway submit {0}")", name),
        notRunnable);
  }
  if (name.find('/') != std::string::npos) {
    if (isRunnable(name)) return absolute(name);
    if (::access(name.c_str(), F_OK) != 0)
      throw ProgramError(systemError("cannot run " + name).what(), notFound);
    throw ProgramError(fmt::format("cannot run {0}: it is not an executable file; if it is a program, run "
                                   "\"chmod +x {0}\"",
                                   name),
                       notRunnable);
  }
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "/usr/bin:/bin", ":")) {
    const std::string candidate = fmt::format("{}/{}", folder, name);
    if (isRunnable(candidate)) return absolute(candidate);
  }
  std::string remedy = "check the name, or give its path";
  if (name.find_first_of(" =") != std::string::npos)
    remedy = "no shell reads the command, so put \"sh -c\" or \"env\" before it";
  if (isRunnable(name)) remedy = "did you mean \"./" + name + "\"?";
  throw ProgramError(fmt::format("cannot run \"{}\": no such program is on your PATH; {}", name, remedy),
                     notFound);
}

// The node would take "$$(" for the start of one of its attributes.
std::string literally(std::string text) {
  return replaceAll(std::move(text), "$$(", "$$(DOLLARDOLLAR)(");
}

// Each node has its own, with the libraries that go with it.
bool isInstalled(const std::string& program) {
  constexpr std::array folders{"/usr/", "/bin/", "/sbin/", "/opt/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return program.starts_with(folder); });
}

bool fitsInList(const std::string& path) {
  return path.find_first_of(",\n") == std::string::npos && trim(path) == path;
}

bool namesFileBelowHere(const std::string& word) {
  struct stat facts{};
  return !word.starts_with('/') && fitsInList(word) && std::ranges::count(split(word, "/"), "..") == 0 &&
         ::stat(word.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && ::access(word.c_str(), R_OK) == 0;
}

void listInputs(classad::Ad& ad, const CommandJob& job, const std::string& program) {
  std::vector<std::string> files;
  for (const std::string& path : job.files) {
    if (::access(path.c_str(), R_OK) != 0) throw systemError("--send: cannot read " + path);
    if (!fitsInList(path))
      throw Error("--send: \"" + path + "\" cannot be listed; name its directory instead");
    files.push_back(path);
  }
  std::copy_if(job.command.begin() + 1, job.command.end(), std::back_inserter(files), namesFileBelowHere);
  if (isInstalled(program)) ad.set(attr::transferExecutable, false);
  if (files.empty()) return;
  ad.set(attr::transferInput, literally(join(files, ",")));
  ad.set(attr::preserveRelativePaths, true);
  ad.set(attr::transferListsOptional, true);
}

std::string gangCommands(const CommandJob& job) {
  const std::int64_t slots = job.slots ? *job.slots : *job.nodes;
  std::string text = fmt::format(
      "universe = parallel\nmachine_count = {}\n+ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\n", slots);
  if (!job.nodes) return text;
  const std::int64_t nodes = *job.nodes;
  if (slots < nodes)
    throw UsageError(
        fmt::format("-n {} is the total, and too few for {} nodes; raise -n or lower -N", slots, nodes));
  if (slots % nodes != 0) return text + fmt::format("+NodeCount = {}\n", nodes);
  return text + fmt::format("slots_per_node = {}\n", slots / nodes);
}

// Only numbers go into it; the user's words bypass the submit language, which would expand them.
std::string submitText(const CommandJob& job) {
  std::string text = "executable = /bin/true\ngetenv = true\n";
  if (!job.mayTravel) text += "should_transfer_files = NO\n";
  if (job.isGang()) text += gangCommands(job);
  if (job.cpus) text += fmt::format("request_cpus = {}\n", *job.cpus);
  if (job.memory) text += fmt::format("request_memory = {}\n", job.memory->count);
  if (job.gpus) text += fmt::format("request_gpus = {}\n", *job.gpus);
  return text + "queue\n";
}

}  // namespace

bool CommandJob::startsMpirun() const {
  if (command.empty()) return false;
  const std::string file = command.front().substr(command.front().rfind('/') + 1);
  // Such as mpirun.openmpi.
  const std::string name = file.substr(0, file.find('.'));
  return name == "mpirun" || name == "mpiexec";
}

std::vector<std::string> argumentsThatStayBehind(const CommandJob& job) {
  std::error_code failure;
  const std::string here = std::filesystem::current_path(failure);
  std::vector<std::string> warnings;
  for (const std::string& word : std::span(job.command).subspan(1)) {
    const auto isSent = [&](const std::string& path) {
      return std::filesystem::equivalent(path, word, failure);
    };
    if (here.size() > 1 && word.find(here + "/") != std::string::npos) {
      warnings.push_back(
          fmt::format("\"{:.200}\" meant a place on the node; write the path relative to {}", word, here));
    } else if (!word.starts_with('/') && std::filesystem::is_directory(word, failure) &&
               std::ranges::none_of(job.files, isSent)) {
      warnings.push_back(
          fmt::format("the directory {0} was not sent; add --send {0} if the job reads it", word));
    }
  }
  return warnings;
}

Cluster clusterOf(const CommandJob& job, const classad::Ad& extra) {
  if (job.command.empty()) throw UsageError("no command to run; give one after \"--\"");
  submit::Options options = callerOptions();
  options.checkFiles = false;
  Cluster cluster = submit::expand({"the command line", submitText(job)}, options).cluster;

  classad::Ad ad = *cluster.common;
  const std::string program = findProgram(job.command.front(), options.directory);
  ad.set(attr::cmd, program);
  if (job.mayTravel) listInputs(ad, job, program);
  ad.set(attr::arguments, literally(joinWords({job.command.begin() + 1, job.command.end()})));
  if (job.timeLimit)
    ad.set(attr::maxRuntime, std::chrono::ceil<std::chrono::seconds>(*job.timeLimit).count());
  passOnResourceLimits(ad);
  if (job.exclusive) ad.set(attr::exclusive, true);
  if (job.name) ad.set(attr::jobBatchName, *job.name);
  if (job.requirements) {
    checkExpression("--constraint", *job.requirements);
    const classad::Expr* implied = ad.find(attr::requirements);
    ad.set(attr::requirements,
           classad::Expr::parse(fmt::format("({}) && ({})", classad::Expr::parse(*job.requirements).text(),
                                            implied != nullptr ? implied->text() : "true")));
  }
  ad.merge(extra);
  cluster.id = {};
  cluster.common = std::make_shared<const classad::Ad>(std::move(ad));
  return cluster;
}

}  // namespace gangway
