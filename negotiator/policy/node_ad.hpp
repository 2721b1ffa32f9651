// A node's ClassAds, with HTCondor's attribute names and units.
#pragma once

#include "core/model/node_offer.hpp"
#include "negotiator/policy/node.hpp"

namespace gangway::policy {

// What jobs are matched against. Throws Error.
classad::Ad idleAd(const NodeOffer& offer, const Topology& topology, const std::string& leafSwitch);

// The same with what is free now. `resources` names Amounts::named.
classad::Ad currentAd(const Node& node, const std::vector<std::string>& resources);

// What `require_gpus` is evaluated in.
classad::Ad gpuAd(const Node& node, const Gpu& gpu);

}  // namespace gangway::policy
