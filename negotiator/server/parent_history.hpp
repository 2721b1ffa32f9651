// What a submit with dependencies needs of the history: whether its parents exist, and which have failed.
#pragma once

#include <functional>
#include <vector>

#include "core/model/dependency.hpp"
#include "negotiator/server/api.hpp"

namespace gangway {

// Tells the queue of the parents' earlier failures and calls `submit`, or else replies with the refusal.
void afterReadingParents(Engine& engine, const Cluster& child, const Reply& reply,
                         std::function<void()> submit);

}  // namespace gangway
