// Why a process could not start, in words that name the cause and the remedy.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/model/progress.hpp"

namespace gangway {

enum class StartStep : std::uint8_t { cgroup, privateTmp, user, directory, input, output, binding, program };

// `firstBytes` is how the program's file begins, if it could be read.
Fault startFault(StartStep step, int errorNumber, std::string_view path, std::string_view firstBytes = {});

}  // namespace gangway
