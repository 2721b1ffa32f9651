// The part of Sights that settles a pairing with a marker: the submit host puts it, nodes look for it, and
// the submit host removes it.
#include "negotiator/sharing/place.hpp"

namespace gangway::sharing {

void Sights::markerPut(const std::shared_ptr<Place>& place, const wire::Seen& seen, Time now) {
  Place::Trial& trial = *place->trial;
  Place::Report& home = place->reports.at(place->subject.submitHost);
  if (!seen.problem.empty()) {
    home.fail(seen.problem, now);
    return endTrial(place);
  }
  // The mounts may have changed since the first look.
  wire::Sighting& sighting = home.sightings.at(trial.path) = seen.sightings.front();
  if (seen.marker.empty()) {
    // As under a full quota. The directory is then judged like one that is read-only.
    sighting.writable = false;
    return endTrial(place);
  }
  trial.marker = seen.marker;
  trial.step = wire::Look::Marker::find;
  trial.since = now;
  for (auto& [node, witness] : trial.nodes) {
    witness.question = ask(node, place, trial.step).value_or(0);
    if (witness.question != 0) ++trial.unanswered;
  }
  if (trial.unanswered == 0) removeMarker(place, now);
}

void Sights::markerSought(const std::shared_ptr<Place>& place, const std::string& node,
                          const wire::Seen& seen, Time now) {
  if (!place->trial || place->trial->step != wire::Look::Marker::find) return;
  Place::Trial& trial = *place->trial;
  const auto witness = trial.nodes.find(node);
  if (witness == trial.nodes.end() || witness->second.question != seen.id) return;
  Place::Report& there = place->reports.at(node);
  if (seen.problem.empty()) {
    const wire::Sighting& sighting = there.sightings.at(trial.path) = seen.sightings.front();
    // Otherwise it has looked in a directory that is not the marker's counterpart.
    if (sighting.rest == place->reports.at(place->subject.submitHost).sightings.at(trial.path).rest) {
      witness->second.found = seen.marker == trial.marker;
      witness->second.proven = pairingOf(*place, node, trial.path);
    }
  } else {
    there.fail(seen.problem, now);
  }
  if (--trial.unanswered == 0) removeMarker(place, now);
}

void Sights::removeMarker(const std::shared_ptr<Place>& place, Time now) {
  place->trial->step = wire::Look::Marker::remove;
  place->trial->since = now;
  if (!ask(place->subject.submitHost, place, wire::Look::Marker::remove)) endTrial(place);
}

void Sights::markerRemoved(const std::shared_ptr<Place>& place, const wire::Seen& seen, Time now) {
  const bool intact = seen.marker == place->trial->marker;
  for (const auto& [node, witness] : place->trial->nodes) {
    if (!witness.found) continue;
    if (*witness.found || intact) {
      proofs_[node][witness.proven] = {witness.found, now};
    } else {
      place->reports.at(place->subject.submitHost)
          .fail(seen.problem.empty() ? "something deleted Gangway's marker file there" : seen.problem, now);
    }
  }
  endTrial(place);
}

void Sights::endTrial(const std::shared_ptr<Place>& place) {
  for (const auto& [node, witness] : place->trial->nodes) {
    auto& proofs = proofs_[node];
    if (const auto proof = proofs.find(witness.pairing); proof != proofs.end() && !proof->second.same)
      proofs.erase(proof);
  }
  place->trial.reset();
  std::erase(proving_, place);
}

}  // namespace gangway::sharing
