// Ads to and from the form in which they cross the wire.
#pragma once

#include "core/classad/ad.hpp"
#include "core/model/node_offer.hpp"

namespace gangway {

AdText toText(const classad::Ad& ad);
// Throws Error.
classad::Ad adFromText(const AdText& text);

// The same for a job, whose defaults both ends know, so that they need not be sent.
AdText jobToText(const classad::Ad& job);
classad::Ad jobFromText(const AdText& text);

}  // namespace gangway
