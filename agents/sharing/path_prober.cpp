#include "agents/sharing/path_prober.hpp"

#include <fcntl.h>
#include <poll.h>

#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "agents/sharing/markers.hpp"
#include "agents/sharing/sighting.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::sharing {
namespace {

using Marker = wire::Look::Marker;

// Bounds the threads that one user's hung mounts can keep. Further looks wait their turn.
constexpr std::size_t maxLooksOfOneOwner = 256;
constexpr Duration confirmationTimeout = std::chrono::seconds(30);
constexpr Duration confirmationLife = std::chrono::seconds(1);

wire::Seen carryOut(const wire::Look& look, const OwnerRules& owners, const Markers& markers) {
  wire::Seen seen{look.id};
  if (look.action == Marker::remove) {
    if (markers.remove(look.marker)) seen.marker = look.marker;
    return seen;
  }
  Rights rights;
  try {
    rights = owners.rightsOf(look.owner);
  } catch (const Error&) {
    // Such a user sees nothing here. The job's start meets the same error, and is held with it.
    seen.sightings.resize(look.paths.size());
    return seen;
  }
  std::string directory;
  {
    const ActingAs acting(rights);
    for (const std::string& path : look.paths) {
      Sight sight = sightOf(path);
      seen.sightings.push_back(std::move(sight.sighting));
      directory = std::move(sight.directory);
    }
    // Nobody has asked for this name before, so no cache holds that it is missing.
    if (look.action == Marker::find && isMarkerName(look.marker) && fileExists(directory + "/" + look.marker))
      seen.marker = look.marker;
  }
  if (look.action == Marker::put && !directory.empty()) seen.marker = markers.put(look.owner, directory);
  return seen;
}

}  // namespace

// What the threads use. It outlives the PathProber while any of them does.
struct PathProber::Shared {
  OwnerRules owners;
  Markers markers;
  // Null once the PathProber has gone. Only the loop's thread changes it, under the mutex.
  Loop* loop;
  std::mutex mutex;
};

PathProber::PathProber(Loop& loop, const std::string& directory, OwnerRules owners, Send send)
    : loop_(loop),
      send_(std::move(send)),
      shared_(new Shared{owners, Markers(directory + "/markers", std::move(owners)), &loop}),
      mountTable_(openFile("/proc/self/mountinfo", O_RDONLY)) {
  removeMarkers();
}

PathProber::~PathProber() {
  const std::lock_guard lock(shared_->mutex);
  shared_->loop = nullptr;
}

void PathProber::start(wire::Look look, Send then) {
  const std::string owner = look.owner;
  Line& line = lines_[owner];
  if (line.looking >= maxLooksOfOneOwner) {
    line.waiting.emplace_back(std::move(look), std::move(then));
    return;
  }
  ++line.looking;
  const auto end = [this, shared = shared_, owner, then = std::move(then)](const wire::Seen& seen) {
    if (shared->loop == nullptr) return;
    startNext(owner);
    then(seen);
  };
  const std::uint64_t id = look.id;
  try {
    std::thread([shared = shared_, look = std::move(look), end] {
      wire::Seen seen{look.id};
      try {
        seen = carryOut(look, shared->owners, shared->markers);
      } catch (const std::exception& failure) {
        seen.problem = failure.what();
      }
      const std::lock_guard lock(shared->mutex);
      if (shared->loop != nullptr) shared->loop->post([end, seen = std::move(seen)] { end(seen); });
    }).detach();
  } catch (const std::system_error& failure) {
    loop_.post([end, seen = wire::Seen{.id = id, .problem = failure.what()}] { end(seen); });
  }
}

void PathProber::startNext(const std::string& owner) {
  Line& line = lines_.at(owner);
  --line.looking;
  if (line.waiting.empty()) return;
  auto [look, then] = std::move(line.waiting.front());
  line.waiting.pop_front();
  start(std::move(look), std::move(then));
}

void PathProber::answer(wire::Look look) {
  const bool puts = look.action == Marker::put;
  start(std::move(look), [this, puts, askedAt = losses_](const wire::Seen& seen) {
    // Another negotiator may have given the number to another question.
    if (askedAt == losses_) return send_(seen);
    if (puts && !seen.marker.empty()) removeMarker(seen.marker);
  });
}

void PathProber::negotiatorLost() {
  ++losses_;
  for (auto& [owner, line] : lines_)
    std::erase_if(line.waiting, [](const auto& entry) { return entry.first.id != 0; });
  removeMarkers();
}

void PathProber::removeMarker(const std::string& name) {
  start({.action = Marker::remove, .marker = name}, [](const wire::Seen& seen) {
    if (!seen.problem.empty()) logWarning("{}", seen.problem);
  });
}

void PathProber::removeMarkers() {
  for (const std::string& name : shared_->markers.names()) removeMarker(name);
}

void PathProber::confirm(AttemptId attempt, const std::string& owner,
                         const std::map<std::string, std::string>& mounts, const Done& done) {
  if (mounts.empty()) return done(std::nullopt);
  forgetStaleConfirmations();
  if (const auto known = confirmed_.find(attempt.job.cluster);
      known != confirmed_.end() && known->second.mounts == mounts)
    return done(std::nullopt);
  wire::Look look{.owner = owner};
  for (const auto& [path, mount] : mounts) look.paths.push_back(path);
  Confirmation& confirmation = confirmations_.try_emplace(attempt, loop_, done).first->second;
  confirmation.giveUp.after(confirmationTimeout, [this, attempt, path = look.paths.front()] {
    conclude(attempt, nodeFault("the file system of " + path + " does not answer"));
  });
  const Duration until = timeSinceBoot() + confirmationLife;
  start(std::move(look), [this, attempt, mounts, until, changes = mountChanges_](const wire::Seen& seen) {
    if (!seen.problem.empty()) return conclude(attempt, nodeFault(seen.problem));
    auto sighting = seen.sightings.begin();
    for (const auto& [path, mount] : mounts) {
      if ((sighting++)->mount != mount)
        return conclude(attempt, nodeFault("the shared file system of " + path + " is no longer mounted"));
    }
    if (changes == mountChanges_) confirmed_[attempt.job.cluster] = {mounts, until};
    conclude(attempt, std::nullopt);
  });
}

void PathProber::forgetStaleConfirmations() {
  pollfd table{mountTable_.get(), POLLPRI};
  const bool changed = ::poll(&table, 1, 0) != 0;
  if (changed) ++mountChanges_;
  std::erase_if(confirmed_, [&, now = timeSinceBoot()](const auto& entry) {
    return changed || entry.second.until <= now;
  });
}

void PathProber::abandon(AttemptId attempt) {
  conclude(attempt, Fault{.reason = "it was stopped before it started"});
}

void PathProber::conclude(AttemptId attempt, std::optional<Fault> fault) {
  if (const auto ended = confirmations_.extract(attempt)) ended.mapped().done(std::move(fault));
}

}  // namespace gangway::sharing
