// What the submit host must remember between a job's sessions, so that a repeated, late or cut one does no
// harm: the latest attempt, how much of each growing output has come from each node, and which rank wrote
// which file. It is a small JSON file for each job that needs one, and outlives the agent. Safe to use from
// many threads.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "agents/transfer/arrival.hpp"
#include "core/text/quantities.hpp"

namespace gangway::transfer {

// Lets one thread at a time hold each key.
class Turns {
 public:
  class Turn {
   public:
    Turn(Turns& turns, std::string key);
    Turn(const Turn&) = delete;
    ~Turn();

   private:
    Turns& turns_;
    std::string key_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<std::string> taken_;
};

// Its methods throw Error. They write the job's files with the calling thread's rights, and their records
// with the agent's own.
class Ledger {
 public:
  explicit Ledger(std::string directory);

  // From now on, what earlier attempts of the job send is dropped.
  void begin(const Origin& origin);

  // Gives the files their names. Where ranks of a gang return the same file, the lowest rank's stands.
  void commit(const Deliver& delivery, Arrival& arrival);

  // Gives where the node's share now ends. An attempt's first append empties the file. Every byte is written
  // once, also if the agent dies in the middle.
  std::int64_t append(const Append& part);

  std::optional<bool> finished(const Origin& origin);

  // Where an evicted attempt's files wait for the next.
  std::string keptDirectory(JobId job) const;

  // Nothing tells the submit host that a job has left the queue, so what is unused for long is deleted.
  void forgetOlderThan(Duration records, Duration keptFiles);

 private:
  struct Record;
  // Nothing if a later attempt has begun.
  std::optional<Record> load(const Origin& origin) const;
  void save(const Origin& origin, const Record& record) const;
  std::string pathOf(JobId job) const;

  std::string directory_;
  Turns turns_;
};

}  // namespace gangway::transfer
