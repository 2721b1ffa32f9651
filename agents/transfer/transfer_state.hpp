// What the submit host must remember between a job's sessions, so that a repeated, late or cut one does no
// harm: the latest attempt, how much of each growing output has come from each node, and what earlier
// attempts have returned. It is a few small files for each job that needs them, and outlives the agent. Safe
// to use from many threads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/transfer/output_names.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// All methods throw Error. They write the job's files with the calling thread's rights, and their own records
// with the agent's.
class TransferState {
 public:
  explicit TransferState(std::string directory);

  const std::string& directory() const { return directory_; }

  // From now on, what earlier attempts of the job send is dropped.
  void begin(const Origin& origin);

  // Gives the files their names, and puts them on the disk.
  Receipt commit(const TransferPlan& plan, const Deliver& delivery, FileReceiver& receiver);

  // Gives where the node's share now ends. An attempt's first append empties the file, unless other jobs or
  // earlier attempts write to it too. Every byte is written once, also if the agent dies in the middle.
  std::int64_t append(const TransferPlan& plan, const Console& console, const Append& part);

  // Where an evicted attempt's files wait for the next.
  std::string keptDirectory(JobId job) const;
  // What the rank has returned in the earlier attempts of a job that asks for no transfer.
  std::vector<Source> returnedBy(JobId job, std::uint32_t rank);

  // The jobs, and whole clusters, of which anything is stored.
  std::vector<JobRange> subjects() const;
  void forget(JobRange subject);

 private:
  struct Record;
  // Nothing if a later attempt has begun.
  std::optional<Record> load(const Origin& origin) const;
  void save(const Origin& origin, const Record& record) const;
  std::string pathOf(JobId job, std::string_view suffix) const;
  Descriptor openGrowing(const TransferPlan& plan, const Console& console, OutputNames::Lock& lock,
                         bool isFirst);

  std::string directory_;
  OutputNames names_;
  Turns turns_;
};

}  // namespace gangway::transfer
