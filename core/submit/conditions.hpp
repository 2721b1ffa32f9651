// if, elif, else and endif.
#pragma once

#include <string_view>
#include <vector>

#include "core/submit/macros.hpp"

namespace gangway::submit {

class Conditions {
 public:
  explicit Conditions(Macros& macros) : macros_(macros) {}

  // Acts on the line if `keyword`, in lower case, is one of the four. Throws Error.
  bool handle(std::string_view keyword, std::string_view rest, const Place& place);
  // Whether the lines at hand count.
  bool active() const { return open_.empty() || open_.back().active; }
  // Throws PlacedError if an `if` is still open.
  void finish() const;

 private:
  struct Branch {
    Place place;
    bool active = false;
    // No later branch can count.
    bool settled = false;
    bool inElse = false;
  };

  bool holds(std::string_view condition, const Place& place);

  Macros& macros_;
  std::vector<Branch> open_;
};

}  // namespace gangway::submit
