#include "agents/sandbox/containers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "agents/sandbox/own_paths.hpp"
#include "core/attributes/containers.hpp"
#include "core/attributes/job.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/container_image.hpp"
#include "core/text/error.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

constexpr const char* stoppedEarly = "it was stopped before it started";

struct ImageSource {
  enum class Kind : std::uint8_t { directory, file, registry, submitHost };

  Kind kind{};
  // A URL, or an absolute path of the node or the submit host.
  std::string location;
  // In the cache; empty for a directory, which is used as it is.
  std::string key;
};

// With the owner's rights.
ImageSource findImage(const Sandbox& sandbox) {
  using Kind = ImageSource::Kind;
  const wire::Start& order = *sandbox.order;
  const SlotSetup& first = sandbox.slots.front();
  const std::string written = imageOf(*first.job);
  if (std::ranges::any_of(sandbox.slots, [&](const SlotSetup& one) { return imageOf(*one.job) != written; }))
    throw Error("the parts of the gang name different images; give all the same one");
  const std::string name = fillIn(written, *first.job, adFromText(order.machine), first.slot.rank);
  const auto keyOf = [&](const std::string& what) {
    return fmt::format("{}-{:016x}", sandbox.owner ? sandbox.owner->uid : ::geteuid(), stableHash(what));
  };
  if (isRegistryImage(name)) return {Kind::registry, name, keyOf(name)};

  const std::string path = (std::filesystem::path(first.command.directory) / name).lexically_normal();
  const std::string stamp = imageStampOf(path);
  std::error_code unseen;
  if (std::filesystem::is_directory(path, unseen)) return {Kind::directory, path};
  const bool travels = !order.inPlace && !attr::containerImageFullPath.of(*first.job).empty();
  const std::string submitted = attr::containerImageStamp.of(*first.job);
  if (!stamp.empty() && (!travels || stamp == submitted))
    return {Kind::file, path, keyOf(path + "\n" + stamp)};
  if (!travels)
    throw Error("this node does not have it; put it on a shared drive, or name it with container_image");
  // Without a stamp, nothing tells whether another cluster's file of that name is the same.
  const std::string version = submitted.empty()
                                  ? fmt::format("{} {}", order.submitAgent, number(order.attempt.job.cluster))
                                  : submitted;
  return {Kind::submitHost, path, keyOf(path + "\n" + version)};
}

void addGpuOptions(ContainerPlan& plan, const Site& site, const Slot& slot) {
  std::vector<GpuVendor> offered;
  for (const GpuCard& card : site.gpuCards) {
    if (card.offered) offered.push_back(card.vendor);
  }
  // They bring the driver's libraries. The devices are there anyway, and the cgroup guards them.
  for (const auto& [vendor, option] : {std::pair{GpuVendor::nvidia, "--nv"}, {GpuVendor::amd, "--rocm"}}) {
    const auto matches = [&, wanted = vendor](std::uint32_t gpu) {
      return gpu < offered.size() && offered[gpu] == wanted;
    };
    if (std::ranges::any_of(slot.gpus, matches)) plan.options.emplace_back(option);
  }
}

// With the owner's rights, once the inputs are staged.
void planContainer(const Site& site, const Sandbox& sandbox, SlotSetup& setup, const std::string& image) {
  const classad::Ad& job = *setup.job;
  ContainerPlan plan{
      .apptainer = site.apptainer,
      .image = image,
      .shared = poolPathsOf(site, sandbox),
      .targetDirectory = attr::containerTargetDir.of(job),
      .environment = {pathForApptainer(site.apptainer), "APPTAINERENV_APPEND_PATH=" + site.compat},
      .usesEntryPoint = attr::wantDocker.of(job) && !attr::dockerOverrideEntrypoint.of(job)};
  const auto share = [&plan](const std::string& path) {
    const bool exists = ::faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) == 0;
    if (exists) plan.shared.push_back(path);
    return exists;
  };
  share(setup.command.directory);
  for (const std::string& path : inputsInPlace(sandbox, setup)) share(path);
  // A program that is not the job's own is the image's.
  const std::string written = attr::cmd.of(job);
  const bool isOwn = attr::transferExecutable.of(job) || !written.starts_with('/');
  if (written.empty() ||
      (isOwn && !share(setup.command.executable) && written.find('/') == std::string::npos))
    setup.command.executable = written;
  // What the job states holds against the image, which holds against what the job inherits.
  for (const std::string& entry : setup.command.environment) {
    if (!entry.starts_with("APPTAINER") && !entry.starts_with("HOME="))
      plan.environment.push_back("APPTAINERENV_" + entry);
  }
  for (const std::string& bind : split(attr::singularityBind.of(job), ", "))
    plan.options.push_back("--bind=" + bind);
  addGpuOptions(plan, site, setup.slot);
  setup.container = std::move(plan);
}

}  // namespace

struct Containers::Task {
  std::shared_ptr<Sandbox> sandbox;
  StageIn stageIn;
  Done done;
  ImageSource source;
  bool cached = false;
  std::atomic<bool> abandoned = false;
  std::thread thread;

  AttemptId attempt() const { return sandbox->order->attempt; }

  // The transfer has left the file in the first slot's scratch directory.
  std::string sentCopy() const { return sandbox->slots.front().scratch + "/" + sentImageName; }
};

Containers::~Containers() {
  for (const auto& [attempt, task] : tasks_) task->abandoned = true;
  for (const auto& [attempt, task] : tasks_) {
    if (task->thread.joinable()) task->thread.join();
  }
}

void Containers::prepare(const std::shared_ptr<Sandbox>& sandbox, StageIn stageIn, Done done) {
  const auto hasImage = [](const SlotSetup& setup) { return !imageOf(*setup.job).empty(); };
  if (std::ranges::none_of(sandbox->slots, hasImage)) return stageIn(done);
  if (site_.apptainer.empty()) {
    return done(Fault{.reason = "the job names a container, and this node can run none; add "
                                "TARGET.HasContainer to its requirements"});
  }
  const auto task = tasks_[sandbox->order->attempt] = std::make_shared<Task>();
  task->sandbox = sandbox;
  task->stageIn = std::move(stageIn);
  task->done = std::move(done);
  step(
      task,
      [task] {
        const ActingAs acting(task->sandbox->owner);
        task->source = findImage(*task->sandbox);
      },
      [this, task] { task->source.key.empty() ? stageAndUnpack(task) : queueUp(task); });
}

void Containers::step(const SharedTask& task, std::function<void()> work, std::function<void()> next) {
  const auto faultOf = [task](const std::exception& failure) {
    return Fault{.reason = fmt::format("cannot use the image {:.300}: {}",
                                       imageOf(*task->sandbox->slots.front().job), failure.what())};
  };
  const auto resume = [this, task, next = std::move(next)](const std::optional<Fault>& fault) {
    task->thread.join();
    if (task->abandoned) return finish(task, Fault{.reason = stoppedEarly});
    fault ? finish(task, fault) : next();
  };
  try {
    task->thread = std::thread([this, work = std::move(work), faultOf, resume] {
      std::optional<Fault> fault;
      try {
        work();
      } catch (const std::exception& failure) {
        fault = faultOf(failure);
      }
      loop_.post([resume, fault] { resume(fault); });
    });
  } catch (const std::system_error& failure) {
    finish(task, faultOf(failure));
  }
}

void Containers::queueUp(const SharedTask& task) {
  std::deque<SharedTask>& line = turns_[task->source.key];
  line.push_back(task);
  if (line.size() == 1) takeTurn(task);
}

void Containers::takeTurn(const SharedTask& task) {
  const ImageSource& source = task->source;
  const bool mayChange =
      source.kind == ImageSource::Kind::registry && source.location.find("@sha256:") == std::string::npos;
  step(
      task,
      [this, task, mayChange] { task->cached = cache_.claim(task->source.key, task->attempt(), mayChange); },
      [this, task] {
        if (task->cached) endTurn(task);
        stageAndUnpack(task);
      });
}

void Containers::endTurn(const SharedTask& task) {
  const auto line = turns_.find(task->source.key);
  if (line == turns_.end()) return;
  const bool wasFirst = line->second.front() == task;
  std::erase(line->second, task);
  if (line->second.empty()) {
    turns_.erase(line);
  } else if (wasFirst) {
    takeTurn(SharedTask(line->second.front()));
  }
}

void Containers::stageAndUnpack(const SharedTask& task) {
  const bool unpacks = !task->source.key.empty() && !task->cached;
  const bool sent = unpacks && task->source.kind == ImageSource::Kind::submitHost;
  task->sandbox->hasImage = !sent;
  const auto work = [this, task, unpacks, sent] {
    Sandbox& sandbox = *task->sandbox;
    const ImageSource& source = task->source;
    if (unpacks) {
      if (std::error_code unseen; sent && std::filesystem::is_directory(task->sentCopy(), unseen))
        throw Error("this node does not see that directory; make a SIF file of it with \"apptainer build\"");
      std::vector<std::string> environment = sandbox.order->inherited;
      std::ranges::copy(sandbox.slots.front().command.environment, std::back_inserter(environment));
      cache_.fill(source.key, {.source = sent ? task->sentCopy() : source.location,
                               .user = sandbox.owner,
                               .environment = std::move(environment),
                               .whyStop = [task] {
                                 return task->abandoned ? std::optional<std::string>(stoppedEarly)
                                                        : std::nullopt;
                               }});
    }
    const ActingAs acting(sandbox.owner);
    if (sent) ::unlink(task->sentCopy().c_str());
    for (SlotSetup& setup : sandbox.slots)
      planContainer(site_, sandbox, setup, source.key.empty() ? source.location : cache_.rootOf(source.key));
  };
  task->stageIn([this, task, work](std::optional<Fault> fault) {
    if (!fault && task->abandoned) fault = Fault{.reason = stoppedEarly};
    if (fault) return finish(task, std::move(fault));
    step(task, work, [this, task] { finish(task, std::nullopt); });
  });
}

void Containers::finish(const SharedTask& task, std::optional<Fault> fault) {
  endTurn(task);
  tasks_.erase(task->attempt());
  task->done(std::move(fault));
}

void Containers::abandon(AttemptId attempt) {
  const auto found = tasks_.find(attempt);
  if (found == tasks_.end()) return;
  const SharedTask task = found->second;
  task->abandoned = true;
  if (task->thread.joinable()) return;
  // One that only waits for its turn has nothing under way that would end it.
  const auto line = turns_.find(task->source.key);
  if (line != turns_.end() && line->second.front() != task && std::ranges::count(line->second, task) > 0)
    finish(task, Fault{.reason = stoppedEarly});
}

}  // namespace gangway::agent
