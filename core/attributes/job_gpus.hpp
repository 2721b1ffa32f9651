// The names of the attributes with which a job bounds the properties of its GPUs. RequireGPUs refers to them.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

inline constexpr Real gpusMinCapability{"GPUsMinCapability"};
inline constexpr Real gpusMaxCapability{"GPUsMaxCapability"};
inline constexpr Integer gpusMinMemory{"GPUsMinMemory"};
inline constexpr Integer gpusMinRuntime{"GPUsMinRuntime"};

}  // namespace gangway::attr
