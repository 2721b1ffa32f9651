// What the host knows: clocks, waits, users, randomness.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway {

Time currentTime();

// CLOCK_BOOTTIME: never jumps, and goes on while the machine is suspended. Leases are measured on it.
Duration timeSinceBoot();

// Whether `fd` is ready for poll(2)'s `events`, or has failed, within `timeout`. A signal neither shortens
// nor lengthens the wait.
bool awaitReady(int fd, short events, Duration timeout);

// The login name, or the number where the user has none.
std::string userName(uid_t uid);

std::string hostName();

// From the kernel's generator.
std::uint64_t randomNumber();

// What exec and spawn take: pointers into the words, and then a null one.
std::vector<char*> argvOf(std::vector<std::string>& words);

// Raises the soft limit on open descriptors to the hard one.
void raiseDescriptorLimit();

}  // namespace gangway
