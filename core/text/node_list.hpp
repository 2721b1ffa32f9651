// Lists of nodes as admins write them: "node[001-096],gpu[1,3],login".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

inline constexpr std::size_t maxNodeListNames = 100'000;

// The names in the order written. Commas and white space separate; a name may hold several brackets.
// Throws Error, also for more than maxNodeListNames.
std::vector<std::string> expandNodeList(std::string_view list);

// Sorted, with each name once; expandNodeList() gives the same names back.
std::string foldNodeList(std::vector<std::string> names);

// Orders the last numbers of like names by value: node2 before node10.
bool nodeNameLess(std::string_view a, std::string_view b);

}  // namespace gangway
