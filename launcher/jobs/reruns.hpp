// A foreground job must not simply be requeued: the input that it has read is gone, and its output has been
// shown. So the pool holds it instead, and its `gangway run` releases it only if neither has happened.
#pragma once

#include <string>

#include "core/classad/ad.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

void holdInsteadOfRerunning(classad::Ad& job);
bool isHeldInsteadOfRerun(const classad::Ad& job);

// Both are for a job that is so held. Throws Error.
void allowRerun(const Client& client, const classad::Ad& job);
std::string whyNoRerun(const classad::Ad& job);

}  // namespace gangway
