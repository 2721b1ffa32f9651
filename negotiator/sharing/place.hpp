// The inside of Sights::Place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/sharing/sights.hpp"

namespace gangway::sharing {

struct Sights::Place {
  // One host's latest word.
  struct Report {
    // When the question was put that this answers, and the one that is still open.
    std::optional<Time> asked;
    std::optional<Time> awaitedSince;
    // One for each path, unless there is trouble.
    std::vector<wire::Sighting> sightings;
    std::string problem;
    Time problemTime{};

    void fail(const std::string& why, Time now) {
      problem = why;
      problemTime = now;
    }
  };

  // One marker, from when it is ordered until it is gone. Only then do its results count: a node that does
  // not find it proves nothing, unless it was there all along.
  struct Trial {
    struct Witness {
      // The proof that waits for it.
      std::string pairing;
      std::uint64_t question = 0;
      std::optional<bool> found;
      // The pairing as it was when the node looked, which differs if a mount has changed meanwhile.
      std::string proven;
    };

    std::size_t path = 0;
    // What the hosts have last been asked to do, and when.
    wire::Look::Marker step = wire::Look::Marker::put;
    Time since;
    std::string marker;
    std::map<std::string, Witness> nodes;
    std::size_t unanswered = 0;
  };

  Subject subject;
  Time used;
  // By host: the submit host, and nodes.
  std::map<std::string, Report> reports;
  std::optional<Trial> trial;
};

}  // namespace gangway::sharing
