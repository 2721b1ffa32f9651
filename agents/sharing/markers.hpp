// The short-lived files by which a submit host proves that a node sees its directory. Each is noted on the
// agent's own disk before it is made, so that none is left behind even if the host loses power. Everything
// blocks, and is safe on many threads.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/process/owner_rules.hpp"

namespace gangway::sharing {

class Markers {
 public:
  // The notes are kept in the directory `notes`.
  Markers(std::string notes, OwnerRules owners) : notes_(std::move(notes)), owners_(std::move(owners)) {}

  // Gives the new marker's name, or "" if the owner cannot make a file there. Throws Error.
  std::string put(const std::string& owner, const std::string& directory) const;
  // Whether it was still there. Throws Error, and then keeps its note.
  bool remove(const std::string& name) const;
  // The names of the markers that have been put and not removed, also by an earlier agent.
  std::vector<std::string> names() const;

 private:
  std::string notes_;
  OwnerRules owners_;
};

// Whether it is a name that put() gives, and so leads out of no directory.
bool isMarkerName(const std::string& name);

}  // namespace gangway::sharing
