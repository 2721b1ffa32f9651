// Where each rank of a job runs or ran, in the terms of its node's hardware.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/survey/survey.hpp"

namespace gangway {

struct RankPlace {
  std::uint32_t rank = 0;
  std::string node;
  std::string switchName;
  // Logical numbers as lstopo shows them, sorted.
  std::vector<std::uint32_t> packages;
  std::vector<std::uint32_t> numa;
  std::vector<std::uint32_t> cores;
  // The operating system's numbers, sorted.
  std::vector<std::uint32_t> threads;
  // As in CUDA_VISIBLE_DEVICES.
  std::vector<std::string> gpus;
  MiB memory;
  // False if the node is gone or no longer has these CPUs; then only `cores` is known.
  bool known = true;
};

// For the answer of GET /v1/jobs/ID. A job that started before its node's hardware changed is mapped onto the
// earlier hardware.
std::vector<RankPlace> mapRanks(const nlohmann::json& job, const Survey& survey);

nlohmann::json toJson(const std::vector<RankPlace>& places);

// "0-3,8" for sorted numbers.
std::string foldNumbers(const std::vector<std::uint32_t>& numbers);

}  // namespace gangway
