// Mails a cluster's owner when it begins, first fails and ends (docs/job-policy.md). However many jobs
// it has, each of the three is one mail at most, and a failure that the last mail will count has none of its
// own.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "negotiator/queue/event_outbox.hpp"
#include "negotiator/queue/job_table.hpp"

namespace gangway {

class MailNotices {
 public:
  MailNotices(const Facts& stored, const JobTable& table, EventOutbox& outbox);

  // After the table has the change.
  void add(const Transition& transition);
  void takeChanges(Changes& changes);

 private:
  // What has become of a cluster so far. It is stored as a fact.
  struct Tally {
    bool toldOfBegin = false;
    bool toldOfFailure = false;
    std::int64_t succeeded = 0;
    std::int64_t failed = 0;
    std::int64_t removed = 0;
    std::string firstFailure;
  };

  void send(const Transition& transition, const std::string& subject, const std::string& news);
  void sendEnd(const Transition& transition, const Tally& tally);

  const JobTable& table_;
  EventOutbox& outbox_;
  std::map<ClusterId, Tally> tallies_;
  std::set<ClusterId> touched_;
};

}  // namespace gangway
