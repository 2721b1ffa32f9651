#include "launcher/jobs/command_job.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "core/attributes/containers.hpp"
#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_usage.hpp"
#include "core/model/container_image.hpp"
#include "core/process/environment.hpp"
#include "core/process/resource_limits.hpp"
#include "core/submit/container_rules.hpp"
#include "core/submit/file_sizes.hpp"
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

}  // namespace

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

bool namesFileBelowHere(const std::string& word) {
  struct stat facts{};
  return !word.starts_with('/') && submit::fitsInFileList(word) &&
         std::ranges::count(split(word, "/"), "..") == 0 && ::stat(word.c_str(), &facts) == 0 &&
         S_ISREG(facts.st_mode) && ::access(word.c_str(), R_OK) == 0;
}

namespace {

void checkImage(submit::JobSpec& job) {
  const std::string& image = *job.container;
  if (image.find("://") != std::string::npos || image.starts_with("/cvmfs/")) return;
  if (::access(image.c_str(), R_OK) != 0) {
    throw Error(fmt::format("{}; give a SIF file or a directory, or begin a registry's image with docker://",
                            systemError("--container: cannot read " + image).what()));
  }
  job.attributes.set(attr::containerImageStamp, imageStampOf(image));
}

}  // namespace

bool startsMpirun(const submit::JobSpec& job) {
  if (job.command.empty()) return false;
  const std::string file = std::filesystem::path(job.command.front()).filename();
  // Such as mpirun.openmpi.
  const std::string name = file.substr(0, file.find('.'));
  return name == "mpirun" || name == "mpiexec";
}

std::vector<std::string> argumentsThatStayBehind(const submit::JobSpec& job) {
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

Cluster clusterOf(submit::JobSpec job, ClusterId id) {
  if (job.command.empty()) throw UsageError("no command to run; give one after \"--\"");
  if (job.nodes && job.slots && job.slots < job.nodes) {
    throw UsageError(fmt::format("-n {} is the total, and too few for {} nodes; raise -n or lower -N",
                                 *job.slots, *job.nodes));
  }
  if (job.constraint) checkExpression("--constraint", *job.constraint);
  submit::Options caller = callerOptions();
  job.directory = caller.directory;
  Environment environment(caller.environment);
  environment.add(job.environment);
  job.environment = environment.entries();
  if (job.container) checkImage(job);
  // In a container, only a program that is named by its path and is no system's own is this host's.
  const std::string& program = job.command.front();
  if (!job.hasScript() &&
      (!job.container || (program.find('/') != std::string::npos && !submit::isInstalledProgram(program) &&
                          (!program.starts_with('/') || isRunnable(program)))))
    job.command.front() = findProgram(program, job.directory);
  else
    job.attributes.set(attr::transferExecutable, false);
  passOnResourceLimits(job.attributes);
  if (!job.mayTravel) job.files.clear();
  for (const std::string& path : job.files) {
    if (::access(path.c_str(), R_OK) != 0) throw systemError("--send: cannot read " + path);
  }
  if (job.mayTravel)
    std::copy_if(job.command.begin() + 1, job.command.end(), std::back_inserter(job.files),
                 namesFileBelowHere);
  // A spec's builder looks at no file.
  for (const auto& [name, value] : submit::FileSizes().attributesOf(job.command.front(), true, job.files))
    job.attributes.set(name, value);
  return submit::buildCluster(job, id);
}

}  // namespace gangway
