// Finds out whether a node sees a job's paths as the job's submit host does. It does no I/O: questions go to
// the agents, and their answers come back through hear(). Nothing is stored, since asking again is cheap.
//
// Both hosts say on which mount, and where in it, each path lies. Say that /home/alice/run is
// "/home/alice/run" of the submit host's root disk, and "/alice/run" of the node's NFS mount. Without their
// common end, that leaves a *pairing*: the disk's "/home" and the mount's root. If those two are one
// directory, then so is every path with the same pairing, and if not, none is. So one marker, which the
// submit host makes and the node looks for, settles all of /home. /tmp, on the same disk of the submit host,
// has another pairing.
//
// Each owner has proofs of their own, so that no user can mislead another's jobs.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/text/quantities.hpp"
#include "core/wire/pending_requests.hpp"
#include "core/wire/sharing.hpp"
#include "negotiator/sharing/job_paths.hpp"

namespace gangway::sharing {

// After this long, a host that has not answered counts as stuck.
inline constexpr Duration answerTimeout = std::chrono::seconds(5);

struct Finding {
  enum class Kind : std::uint8_t {
    awaited,   // ask again after the next answer, or in a second
    stuck,     // the same, but it may take for ever
    shared,    // the node sees the job's directory and its listed inputs
    unshared,  // it does not
  };

  Kind kind = Kind::awaited;
  // If shared: the uses of the other paths that the node does not see.
  std::set<JobPath::Use> unseen;
  // If shared: the node's mount of each shared directory that the job writes to.
  std::map<std::string, std::string> mounts;
  // If stuck: the node or the submit host, and why.
  std::string host;
  std::string reason;
};

class Sights {
 public:
  struct Subject {
    std::string submitHost;
    std::string owner;
    std::vector<JobPath> paths;

    auto operator<=>(const Subject&) const = default;
  };
  // What the hosts have said of one subject.
  struct Place;
  // A host that was last asked before this time is asked again.
  struct Freshness {
    Time submitHost;
    Time node;
  };
  // False if the host is away.
  using Send = std::function<bool(const std::string& host, wire::Look look)>;

  explicit Sights(Send send) : send_(std::move(send)) {}

  std::shared_ptr<Place> placeOf(Subject subject, Time now);
  // Asks the hosts for whatever it lacks.
  Finding find(const std::shared_ptr<Place>& place, const std::string& node, Freshness freshness, Time now);

  void hear(const std::string& host, wire::Seen seen, Time now);
  // What the host has said so far may no longer hold.
  void doubt(const std::string& host, Time now) { doubts_[host] = now; }
  // The host has gone, and will answer no question that it has been given.
  void lose(const std::string& host, Time now);

  // Gives up on nodes that do not look for a marker, and forgets what is unused. Call it every second while
  // isProving(), and otherwise whenever convenient.
  void advance(Time now);
  bool isProving() const { return !proving_.empty(); }

 private:
  struct Question {
    std::string host;
    std::shared_ptr<Place> place;
    wire::Look::Marker action{};
  };
  // The proof of one pairing. Without `same`, it is being made.
  struct Proof {
    std::optional<bool> same;
    Time time;
  };

  std::optional<std::uint64_t> ask(const std::string& host, const std::shared_ptr<Place>& place,
                                   wire::Look::Marker action);
  // Nothing once the host's report is fresh.
  std::optional<Finding> awaitReport(const std::shared_ptr<Place>& place, const std::string& host, Time since,
                                     Time now);
  Finding::Kind compare(const std::shared_ptr<Place>& place, const std::string& node, std::size_t path,
                        Time now);
  std::string pairingOf(const Place& place, const std::string& node, std::size_t path) const;

  // The steps of a trial with a marker.
  void markerPut(const std::shared_ptr<Place>& place, const wire::Seen& seen, Time now);
  void markerSought(const std::shared_ptr<Place>& place, const std::string& node, const wire::Seen& seen,
                    Time now);
  void removeMarker(const std::shared_ptr<Place>& place, Time now);
  void markerRemoved(const std::shared_ptr<Place>& place, const wire::Seen& seen, Time now);
  void endTrial(const std::shared_ptr<Place>& place);

  Send send_;
  std::map<Subject, std::shared_ptr<Place>> places_;
  PendingRequests<Question> questions_;
  std::map<std::string, Time> doubts_;
  // By node, and then by pairing.
  std::map<std::string, std::map<std::string, Proof>> proofs_;
  // The places that have a marker.
  std::vector<std::shared_ptr<Place>> proving_;
  Time sweptAt_{};
};

}  // namespace gangway::sharing
