// For the targets that link allocations.cpp, which replaces operator new.
#pragma once

#include <cstddef>

// The most that this thread has asked for at once. A target resets it.
extern thread_local std::size_t largestAllocation;
