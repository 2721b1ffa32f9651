// Gives arriving outputs their names, so that none destroys another.
//
// For each cluster it remembers which job or rank wrote each file. Say that ranks 2, 0 and 1 of a gang return
// different files named "sum", in that order. Rank 2's becomes "sum". Rank 0's then takes that name, and rank
// 2's moves to "sum.rank2". Rank 1's becomes "sum.rank1". So the lowest has the name, whoever comes first.
//
// Each line of CLUSTER.names has the first 64 bits of a path's SHA-256, the job, the rank and the attempt,
// which is 0 for a file that several jobs returned alike.
//
// Safe to use from many threads. Its methods block, and throw Error. They touch the job's files with the
// calling thread's rights, and their own records with the agent's.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/turns.hpp"

namespace gangway::transfer {

class OutputNames {
 public:
  static constexpr std::string_view suffix = ".names";

  explicit OutputNames(std::string records) : records_(std::move(records)) {}

  struct Placed {
    std::string path;
    // In words, if this or an earlier file had to take another name.
    std::string note;
    std::string identity;
  };
  // With `keepsOthers`, a file of that name that the cluster did not write is moved aside too, unless the job
  // was given it.
  Placed place(const Origin& origin, const Draft& draft, bool keepsOthers);

  // Tells the file that is at `path` now from any other, wherever it is moved. Empty if there is none.
  static std::string identityOf(const std::string& path);
  // Where the file that the rank once returned to `path` is now; nothing if another has replaced it. One that
  // its user has changed since is still the rank's.
  std::optional<std::string> find(JobId job, std::uint32_t rank, const std::string& path,
                                  const std::string& identity);

  // While it lives, no other thread places or appends to that file.
  class Lock {
   public:
    Lock(OutputNames& names, const Origin& origin, const std::string& path);

    // For a file that is appended to: the job of the cluster that wrote it first. If none has, this one does.
    std::optional<ProcId> claim();

   private:
    OutputNames& names_;
    const Origin& origin_;
    std::string path_;
    Turns::Turn turn_;
  };

  // Puts what is known of the cluster on the disk.
  void sync(ClusterId cluster) const;
  void forget(ClusterId cluster);

 private:
  struct Writer {
    ProcId proc = 0;
    std::uint32_t rank = 0;
    // 0 if other jobs have returned the same contents, so that the file is theirs too.
    std::uint32_t attempt = 0;
  };
  // By the hash of a file's path.
  using Writers = std::unordered_map<std::uint64_t, Writer>;

  // The caller has the turn at `path`.
  Placed placeAt(const std::string& path, const Origin& origin, const Draft& draft, bool keepsOthers);
  std::string pathOf(ClusterId cluster) const;
  // The caller holds mutex_.
  Writers& writersOf(ClusterId cluster);
  std::optional<Writer> writerOf(ClusterId cluster, const std::string& path);
  void remember(ClusterId cluster, const std::string& path, Writer writer);

  std::string records_;
  Turns paths_;
  std::mutex mutex_;
  std::map<ClusterId, Writers> clusters_;
};

}  // namespace gangway::transfer
