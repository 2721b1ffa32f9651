// The `queue` statement in all its forms, down to the items that it lists.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/submit/expand.hpp"
#include "core/submit/lines.hpp"

namespace gangway::submit {

struct Item {
  // The item's place in the whole list, before any slice.
  std::size_t index = 0;
  std::string text;
};

struct QueueStatement {
  // Jobs for each item.
  std::size_t count = 1;
  std::vector<std::string> variables;
  // A statement without a list has one empty item.
  std::vector<Item> items;
  // Items are rows of a Table.
  bool isTable = false;
  // The variables are a table's headings.
  bool hasHeader = false;
  std::vector<std::string> warnings;

  // One value for each variable; the last takes the rest of the item.
  void splitItem(std::string_view item, std::vector<std::string>& values) const;
};

// `arguments` is what follows the word, macros expanded. A list in brackets goes on in `lines`. Throws Error.
QueueStatement readQueueStatement(std::string_view arguments, Lines& lines, const Options& options);

}  // namespace gangway::submit
