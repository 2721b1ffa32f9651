// The submits of a trial, the same for the same options. Each is a real submit file, expanded as `gangway
// submit` would.
#pragma once

#include <cstdint>

#include "agents/loadgen/options.hpp"
#include "core/wire/messages.hpp"

namespace gangway::loadgen {

// What the jobs' requirements read.
AdText attributesOfNode(std::int64_t number);

// The misfits' come first. After them, gangs are spread evenly among the single jobs.
std::int64_t misfitSubmits(const Options& options);
std::int64_t allSubmits(const Options& options);
wire::Call submitCall(const Options& options, std::int64_t number);

}  // namespace gangway::loadgen
