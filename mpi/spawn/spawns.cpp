#include "mpi/spawn/spawns.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>
#include <tuple>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {
namespace {

// Open MPI hands on all its variables, also those in which it has noted its own place.
bool describesParent(const std::string& entry) {
  constexpr std::array prefixes{"OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_APP_CTX", "PMIX_"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return entry.starts_with(prefix); });
}

// As mpirun finds it: on the PATH, and then in the directory.
std::string programToSpawn(const std::string& name, const std::string& directory,
                           const Environment& environment) {
  const bool bare = name.find('/') == std::string::npos;
  for (const std::string& folder : split((bare ? environment.find("PATH").value_or("") : "") + ":.", ":")) {
    const std::filesystem::path path = (std::filesystem::path(directory) / folder / name).lexically_normal();
    std::error_code failure;
    if (::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, failure)) return path;
  }
  throw Error(fmt::format("no program {:.200} is on the PATH or in {}; give its path", name, directory));
}

steps::StepRequest requestToSpawn(const GangPlan& plan, std::uint32_t rank, pid_t process, SpawnCall call) {
  if (call.programs.empty()) throw Error("no program is named");
  const std::string folder = fmt::format("/proc/{}/", process);
  Environment environment(split(readFile(folder + "environ"), std::string_view("\0", 1)));
  std::erase_if(call.environment, describesParent);
  environment.add(call.environment);
  std::error_code failure;
  const std::string directory = std::filesystem::read_symlink(folder + "cwd", failure) / call.directory;
  const ProcessPlan& parent = plan.ranks.front().process;
  steps::StepRequest request{.directory = directory,
                             .environment = environment.entries(),
                             .umask = parent.umask,
                             .limits = parent.limits,
                             .ranks = 0,
                             // The universe is counted in these.
                             .cpus = plan.step > 0 ? plan.cpusPerSlot : 1,
                             .nodeList = std::move(call.hosts),
                             .shareGpus = plan.step == 0,
                             .parent = steps::Parent{plan.name, rank, std::move(call.keys)}};
  for (steps::Program& program : call.programs) {
    program.command.at(0) = programToSpawn(program.command.at(0), directory, environment);
    *request.ranks += program.ranks;
  }
  request.command = std::move(call.programs.front().command);
  request.others.assign(call.programs.begin() + 1, call.programs.end());
  return request;
}

std::shared_ptr<Descriptor> streamOfProcess(pid_t process, int stream) {
  return std::make_shared<Descriptor>(
      openOutput(fmt::format("/proc/{}/fd/{}", process, stream).c_str(), true));
}

}  // namespace

void Spawns::start(std::uint32_t rank, pid_t process, const SpawnCall& call, const NameService::Done& done) {
  const auto output = streamOfProcess(process, STDOUT_FILENO);
  const auto error = streamOfProcess(process, STDERR_FILENO);
  const auto say = [error](std::string_view text) {
    std::ignore = writeAll(error->get(), fmt::format("gangway: MPI_Comm_spawn: {}\n", text));
  };
  // On the thread too, since a large request is taken only while the loop runs.
  const auto follow = [this, &loop = loop_, calls = std::weak_ptr(calls_), rank, done, output, error, say](
                          const std::shared_ptr<steps::Call>& step, const steps::StepRequest& request) {
    bool started = false;
    int status = 1;
    try {
      step->send(request);
      const steps::Ended end =
          step->follow({.onWaiting = [&](const std::string& reason) { say("waiting, as " + reason); },
                        .onStarted =
                            [&](const steps::Started& start) {
                              started = true;
                              loop.post([calls, done, name = start.name] {
                                if (!calls.expired()) done(name);
                              });
                            },
                        .onOutput =
                            [&](const steps::RankOutput& piece) {
                              std::ignore = writeAll((piece.error ? error : output)->get(), piece.bytes);
                            }});
      status = end.status;
      if (!end.reason.empty()) say(end.reason);
    } catch (const Error& failure) {
      if (!started) say(failure.what());
    }
    loop.post([this, calls, step, rank, done, started, status] {
      if (calls.expired()) return;
      calls_->erase(step.get());
      if (!started) done(std::nullopt);
      onEnd_(rank, started ? status : 0);
    });
  };
  try {
    steps::StepRequest request = requestToSpawn(plan_, rank, process, call);
    const auto step = std::make_shared<steps::Call>(gangSocket(plan_));
    (*calls_)[step.get()] = step;
    std::thread(follow, step, std::move(request)).detach();
  } catch (const Error& failure) {
    say(failure.what());
    done(std::nullopt);
  }
}

void Spawns::stop() {
  for (const auto& [address, call] : *calls_) call->hangUp();
}

}  // namespace gangway::mpi
