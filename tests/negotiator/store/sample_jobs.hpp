// A directory for a test's stores, and jobs to put in them.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <string>

#include "core/model/ad_text.hpp"
#include "core/os/files.hpp"
#include "negotiator/queue/changes.hpp"

namespace gangway {

class SampleJobs : public testing::Test {
 protected:
  SampleJobs() { makeDirectories(directory); }
  ~SampleJobs() override { removeTree(directory); }

  static std::shared_ptr<Cluster> clusterOf(std::uint32_t id, std::uint32_t rows) {
    return std::make_shared<Cluster>(Cluster{.id = ClusterId{id},
                                             .rows = rows,
                                             .common = std::make_shared<classad::Ad>(jobFromText(
                                                 {{"Cmd", R"("caf\351")"}, {"Rank", "Memory / 2"}})),
                                             .inherited = {"A=\xFF"}});
  }

  // Each job has 24 random bytes of its own, which no compression saves.
  static std::shared_ptr<Cluster> distinctCluster(std::uint32_t id, std::uint32_t rows) {
    auto made = clusterOf(id, rows);
    std::mt19937_64 random(id);
    Column& column = made->columns.emplace_back(Column{"Arguments"});
    for (std::uint32_t row = 0; row < rows; ++row) {
      column.values.push_back(fmt::format("\"{:x}{:x}{:x}\"", random(), random(), random()));
    }
    return made;
  }

  static Span jobsOf(const std::shared_ptr<Cluster>& of, ProcId first, std::uint32_t count, JobStatus status,
                     const AdText& changes = {}, Duration when = Duration(5)) {
    return {of,
            {of->id, first, count},
            std::make_shared<JobState>(
                JobState{status, Time(when), std::make_shared<classad::Ad>(adFromText(changes))})};
  }

  static Changes submitOf(const std::shared_ptr<Cluster>& of) {
    return {.clusters = {{of, {"user", "token" + std::to_string(number(of->id)), of->id, of->rows}}},
            .spans = {jobsOf(of, 0, of->rows, JobStatus::idle)},
            .counters = Counters{.epoch = 1, .lastCluster = number(of->id)}};
  }

  static Changes removalOf(const std::shared_ptr<Cluster>& of, Duration when = Duration(5)) {
    return {.erased = {{of->id, 0}}, .ended = {jobsOf(of, 0, of->rows, JobStatus::removed, {}, when)}};
  }

  std::string directory = testing::TempDir() + "gangway-store-" + std::to_string(::getpid());
  std::string path = directory + "/queue.db";
  std::shared_ptr<Cluster> cluster = clusterOf(7, 10);
};

}  // namespace gangway
