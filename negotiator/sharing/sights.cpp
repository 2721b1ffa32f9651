#include "negotiator/sharing/sights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string_view>

#include "negotiator/sharing/place.hpp"

namespace gangway::sharing {
namespace {

using Kind = Finding::Kind;

// Before a host that could not tell is asked again.
constexpr Duration problemPause = std::chrono::seconds(30);
constexpr Duration placeLifetime = std::chrono::minutes(1);
// A mount's name can pass to another mount, though hardly so that the inode of its root stays the same.
constexpr Duration proofLifetime = std::chrono::hours(24);
constexpr std::size_t longestProblem = 500;

Finding stuckOn(const std::string& host, std::string reason) {
  return {.kind = Kind::stuck, .host = host, .reason = std::move(reason)};
}

Finding silent(const std::string& host) {
  return stuckOn(host, "the file system does not answer");
}

Kind sharedIf(bool same) {
  return same ? Kind::shared : Kind::unshared;
}

}  // namespace

std::shared_ptr<Sights::Place> Sights::placeOf(Subject subject, Time now) {
  std::shared_ptr<Place>& place = places_[subject];
  if (!place) place = std::make_shared<Place>(Place{std::move(subject)});
  place->used = now;
  return place;
}

std::optional<std::uint64_t> Sights::ask(const std::string& host, const std::shared_ptr<Place>& place,
                                         wire::Look::Marker action) {
  const std::uint64_t id = questions_.add(Question{host, place, action});
  wire::Look look{.id = id, .owner = place->subject.owner, .action = action};
  if (action == wire::Look::Marker::none) {
    for (const JobPath& each : place->subject.paths) look.paths.push_back(each.path);
  } else {
    look.paths = {place->subject.paths.at(place->trial->path).path};
    look.marker = place->trial->marker;
  }
  if (send_(host, std::move(look))) return id;
  questions_.take(id);
  return std::nullopt;
}

std::optional<Finding> Sights::awaitReport(const std::shared_ptr<Place>& place, const std::string& host,
                                           Time since, Time now) {
  Place::Report& report = place->reports[host];
  if (const auto doubt = doubts_.find(host); doubt != doubts_.end())
    since = std::max(since, doubt->second + Duration(1));
  const bool troubled = !report.problem.empty();
  if (report.asked >= since && !(troubled && now >= report.problemTime + problemPause))
    return troubled ? std::optional(stuckOn(host, report.problem)) : std::nullopt;
  if (!report.awaitedSince) {
    if (!ask(host, place, wire::Look::Marker::none)) return stuckOn(host, "its agent is away");
    // An answer to this must satisfy the caller, also in the millisecond of a doubt.
    report.awaitedSince = std::max(now, since);
  }
  if (troubled) return stuckOn(host, report.problem);
  return now >= *report.awaitedSince + answerTimeout ? silent(host) : Finding{};
}

std::string Sights::pairingOf(const Place& place, const std::string& node, std::size_t path) const {
  const wire::Sighting& home = place.reports.at(place.subject.submitHost).sightings.at(path);
  const wire::Sighting& there = place.reports.at(node).sightings.at(path);
  std::string ours = home.directory + home.rest;
  std::string theirs = there.directory + there.rest;
  for (std::size_t slash = ours.rfind('/');
       slash != std::string::npos && theirs.ends_with(std::string_view(ours).substr(slash));
       slash = ours.rfind('/')) {
    theirs.resize(theirs.size() - (ours.size() - slash));
    ours.resize(slash);
  }
  // A submit host that has been away may have other mounts under the old names, so its proofs start anew.
  const auto returned = doubts_.find(place.subject.submitHost);
  // No path holds a null character.
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}", '\0', place.subject.submitHost,
                     returned == doubts_.end() ? 0 : unixMilliseconds(returned->second), place.subject.owner,
                     home.mount, ours, there.mount, theirs);
}

Finding::Kind Sights::compare(const std::shared_ptr<Place>& place, const std::string& node, std::size_t path,
                              Time now) {
  const wire::Sighting& home = place->reports.at(place->subject.submitHost).sightings.at(path);
  const wire::Sighting& there = place->reports.at(node).sightings.at(path);
  const bool alike = home.exists && home.stamp == there.stamp;
  if (home.mount.empty() || there.mount.empty()) return Kind::unshared;
  const JobPath& wanted = place->subject.paths.at(path);
  if (wanted.isWritten()) {
    // It is mounted read-only there, or for another user.
    if (home.writable && !there.writable) return Kind::unshared;
  } else if (alike || (wanted.use == JobPath::Use::executable && home.installed && there.installed)) {
    return Kind::shared;
  }

  std::string pairing = pairingOf(*place, node, path);
  auto& proofs = proofs_[node];
  if (const auto proof = proofs.find(pairing); proof != proofs.end()) {
    if (proof->second.same) return sharedIf(*proof->second.same);
    // Each of a trial's three steps may take its time.
    return now >= proof->second.time + 3 * answerTimeout ? Kind::stuck : Kind::awaited;
  }
  if (home.rest != there.rest || home.exists != there.exists) return Kind::unshared;
  if (!home.writable) return sharedIf(alike);

  auto& trial = place->trial;
  if (!trial) {
    trial = {.path = path, .since = now};
    proving_.push_back(place);
    if (!ask(place->subject.submitHost, place, wire::Look::Marker::put)) {
      endTrial(place);
      return Kind::stuck;
    }
  }
  if (trial->path == path && trial->step == wire::Look::Marker::put && !trial->nodes.contains(node)) {
    proofs[pairing] = {.time = now};
    trial->nodes[node] = {std::move(pairing)};
  }
  return now >= trial->since + 2 * answerTimeout ? Kind::stuck : Kind::awaited;
}

Finding Sights::find(const std::shared_ptr<Place>& place, const std::string& node, Freshness freshness,
                     Time now) {
  const Subject& subject = place->subject;
  const auto home = awaitReport(place, subject.submitHost, freshness.submitHost, now);
  const auto there = awaitReport(place, node, freshness.node, now);
  if (home && (!there || home->kind == Kind::stuck)) return *home;
  if (there) return *there;

  Finding finding{Kind::shared};
  for (std::size_t at = 0; at < subject.paths.size(); ++at) {
    const JobPath& path = subject.paths[at];
    const Kind kind = compare(place, node, at, now);
    if (kind == Kind::stuck) return silent(subject.submitHost);
    if (kind == Kind::awaited || (kind == Kind::unshared && path.use <= JobPath::Use::listedInput))
      return {kind};
    if (kind == Kind::unshared) {
      finding.unseen.insert(path.use);
    } else if (path.isWritten()) {
      finding.mounts[path.path] = place->reports.at(node).sightings.at(at).mount;
    }
  }
  return finding;
}

void Sights::hear(const std::string& host, wire::Seen seen, Time now) {
  using Marker = wire::Look::Marker;
  const Question* asked = questions_.find(seen.id);
  if (asked == nullptr || asked->host != host) return;
  const Question question = std::move(questions_.take(seen.id).mapped());
  const std::shared_ptr<Place>& place = question.place;
  const std::size_t expected = question.action == Marker::none ? place->subject.paths.size() : 1;
  if (seen.problem.empty() && question.action != Marker::remove && seen.sightings.size() != expected)
    seen.problem = "its agent's answer makes no sense";
  seen.problem.resize(std::min(seen.problem.size(), longestProblem));

  if (question.action == Marker::put) return markerPut(place, seen, now);
  if (question.action == Marker::find) return markerSought(place, host, seen, now);
  if (question.action == Marker::remove) return markerRemoved(place, seen, now);
  Place::Report& report = place->reports[host];
  report.asked = std::exchange(report.awaitedSince, std::nullopt);
  report.fail(seen.problem, now);
  if (seen.problem.empty()) report.sightings = std::move(seen.sightings);
}

void Sights::lose(const std::string& host, Time now) {
  doubt(host, now);
  // It may come back with other mounts under the old names.
  proofs_.erase(host);
  // A submit host removes its markers by itself.
  for (const auto& place : std::vector(proving_)) {
    if (place->subject.submitHost == host) endTrial(place);
  }
  for (const auto& [id, question] :
       questions_.takeIf([&](const Question& asked) { return asked.host == host; })) {
    if (question.action == wire::Look::Marker::none) question.place->reports[host].awaitedSince.reset();
    if (question.action == wire::Look::Marker::find)
      markerSought(question.place, host, {.id = id, .problem = "its agent went away"}, now);
  }
}

void Sights::advance(Time now) {
  for (const auto& place : std::vector(proving_)) {
    const Place::Trial& trial = *place->trial;
    if (trial.step != wire::Look::Marker::find || now < trial.since + answerTimeout) continue;
    for (const auto& [node, witness] : trial.nodes) {
      if (questions_.find(witness.question) != nullptr) place->reports[node].fail(silent(node).reason, now);
    }
    removeMarker(place, now);
  }
  if (now < sweptAt_ + placeLifetime) return;
  sweptAt_ = now;
  std::erase_if(places_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && now >= entry.second->used + placeLifetime;
  });
  for (auto& [node, proofs] : proofs_) {
    std::erase_if(proofs, [&](const auto& entry) {
      return entry.second.same.has_value() && now >= entry.second.time + proofLifetime;
    });
  }
}

}  // namespace gangway::sharing
