// Decides for each match whether the job runs in place or has its files transferred
// (docs/file-transfer.md).
//
// Where the admin has named the file systems, that is known at once. Otherwise the job keeps its slots, and
// stays idle, until its nodes and its submit host have said what they see; they are asked once for each
// cluster and node, and again after a minute. A job gives its slots back if a host is stuck, or if it is a
// gang that other nodes would serve better. The policy is then steered, so that the next match is another.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/queue/eligibility.hpp"
#include "negotiator/queue/inquiry.hpp"
#include "negotiator/queue/submit_hosts.hpp"

namespace gangway {

class Sharing {
 public:
  struct Parts {
    const JobTable& table;
    const NodeTable& nodeTable;
    SubmitHosts& hosts;
    const Eligibility& eligibility;
    Policy& policy;
    // Is appended to.
    std::vector<AgentOrder>& orders;
  };
  // A match that can start. Its attempt has the placement, and all that concerns files.
  struct Ready {
    Span job;
    Attempt attempt;
  };

  explicit Sharing(Parts parts);

  // Nothing if the job must wait, and then advance() gives it, or it goes back to the policy.
  std::optional<Ready> decide(const Span& job, Placement placement, Time now);
  // Call it before each pass of the policy, and at nextWake().
  std::vector<Ready> advance(Time now);
  std::optional<Time> nextWake() const;
  // Whether the policy has heard anything since the last call.
  bool takeNews() { return std::exchange(news_, false); }

  // Sends a job that waits here back to the policy. False if it does not.
  bool withdraw(JobId job, Time now);
  // Withdraws all jobs and all steering, before the policy is built anew.
  void reset(Time now);

  // Has every node asked about a gang that needs several, so that its user can be told if they share no
  // directory. Once that is over, warningOf() holds until the next advance().
  void submitted(const Span& jobs, Time now);
  bool isSurveying(ClusterId cluster) const;
  std::optional<std::string> warningOf(ClusterId cluster) const;

  void hear(const std::string& agent, wire::Seen seen, Time now);
  void joined(const std::string& node, Time now);
  void disconnected(const std::string& agent, Time now);
  // A start has failed by the node's fault, which may be that a mount has gone.
  void doubt(const std::string& node, Time now) { sights_.doubt(node, now); }

  std::optional<Ineligibility> whyKeptBack(JobId job) const;
  // Whether it holds slots of the policy's while its nodes are asked.
  bool isPending(JobId job) const { return pending_.contains(job); }

 private:
  struct Pending {
    Span job;
    Placement placement;
    Inquiry inquiry;
    // Guide::version at the match.
    std::uint64_t steeredBy = 0;
    bool surveyed = false;
  };

  // Asks all nodes about a gang.
  struct GangInquiry {
    Span gang;
    Inquiry inquiry;
    Time deadline;
  };

  // How one cluster is steered, and why.
  struct Guide {
    NodePreference nodePreference;
    // Rises with each change of `nodePreference`.
    std::uint64_t version = 0;
    std::optional<GangInquiry> survey;
    // Each keeps the jobs from the hosts on which it is stuck.
    std::vector<Inquiry> obstacles;
    std::string whyHalted;
  };

  enum class Next : std::uint8_t { wait, start, withdraw };

  bool send(const std::string& host, wire::Look look);
  Next review(Pending& pending, Time now);
  void giveBack(const Pending& pending, Time now);

  void beginSurvey(const Span& gang, Time unsharedSince, Time now);
  void reviewSurvey(ClusterId cluster, Guide& guide, Time now);
  void reviewObstacles(ClusterId cluster, Guide& guide, Time now);
  void reviewGuides(Time now);
  void steer(ClusterId cluster, Guide& guide, NodePreference nodePreference, Time now);

  Parts parts_;
  sharing::Sights sights_;
  std::map<JobId, Pending> pending_;
  std::map<ClusterId, Guide> guides_;
  std::map<ClusterId, std::string> warnings_;
  // Whether anything has happened that an inquiry may be waiting for.
  bool stirred_ = false;
  // Whether any guide has a survey or an obstacle.
  bool watching_ = false;
  Time reviewedAt_{};
  std::uint64_t lastVersion_ = 0;
  bool news_ = false;
};

}  // namespace gangway
