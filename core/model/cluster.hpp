// What one submit queues: an ad common to all its rows, plus columns of the values that differ. In the
// vanilla universe each row is a job. In the parallel universe the rows are the parts of one gang, which is
// job 0; a part has MaxHosts slots, and ranks are numbered through the parts in order. Batch jobs are the
// exception: each row is a gang of one part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"

namespace gangway {

inline constexpr std::uint32_t maxClusterRows = 1'000'000;
inline constexpr std::uint32_t maxGangSlots = 65'536;
inline constexpr std::size_t maxScriptBytes = std::size_t{4} << 20;

struct Column {
  std::string name;
  // An expression's text for each row; empty where the row lacks the attribute.
  std::vector<std::string> values;
};

struct Cluster {
  // Where it came from, as the negotiator knows it. No submit can state it, and no expression reads it.
  struct Origin {
    // The agent that has its files and writes its logs.
    std::string agent;
    bool byAdmin = false;
    // Whether its jobs start only while that agent is connected.
    bool needsAgent = false;
  };

  ClusterId id{};
  std::uint32_t rows = 0;
  // Never null. The negotiator adds ClusterId, Owner, QDate and SubmitHost.
  std::shared_ptr<const classad::Ad> common;
  std::vector<Column> columns;

  // Environments stay outside the ads, where no constraint or listing reaches them.
  // NAME=value entries taken from the submitter by `getenv`.
  std::vector<std::string> inherited;
  // The `environment` command, as words in the syntax of the Arguments attribute: none, one for all rows, or
  // one for each row.
  std::vector<std::string> environments;

  // The text of a batch script, which may hold secrets as an environment does.
  std::string script;

  Origin origin;

  // Whether its jobs are gangs, and whether its rows are the parts of one.
  bool isGang() const;
  bool hasParts() const;
  std::uint32_t jobs() const { return hasParts() ? 1 : rows; }
  // The rows of one job.
  std::uint32_t parts() const { return hasParts() ? rows : 1; }

  // The row's values and its ProcId, over `common`.
  classad::Ad ad(ProcId row) const;
  // The row's entry in `environments`, or nothing.
  std::string environment(ProcId row) const;
  bool varies(std::string_view attribute) const;
};

}  // namespace gangway
