#include "core/model/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 2> distributionNames{"block", "cyclic"};
constexpr std::array<std::string_view, 3> spreadNames{"packed", "sockets", "numa"};
constexpr std::array<std::string_view, 3> bindNames{"cores", "threads", "none"};

template <class Choice, class Names>
bool takeChoice(Choice& choice, const Names& names, std::string_view word) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return equalIgnoringCase(name, word) || equalIgnoringCase(name, std::string(word) + "s");
  });
  if (found != names.end()) choice = static_cast<Choice>(found - names.begin());
  return found != names.end();
}

template <class Choice, class Names>
Choice choiceNamed(const Names& names, std::string_view word) {
  Choice choice{};
  if (takeChoice(choice, names, word)) return choice;
  throw Error(fmt::format("\"{:.40}\" is not known here; choose one of {}", word, fmt::join(names, ", ")));
}

}  // namespace

Mapping::Distribution Mapping::distributionNamed(std::string_view word) {
  return choiceNamed<Distribution>(distributionNames, word);
}

Mapping::Spread Mapping::spreadNamed(std::string_view word) {
  return choiceNamed<Spread>(spreadNames, word);
}

Mapping::Bind Mapping::bindNamed(std::string_view word) {
  return choiceNamed<Bind>(bindNames, word);
}

Mapping Mapping::parse(std::string_view text) {
  Mapping mapping;
  for (const std::string& word : split(text, ", ")) {
    if (word == "local") {
      mapping.localMemory = true;
    } else if (word == "show") {
      mapping.show = true;
    } else if (!takeChoice(mapping.distribution, distributionNames, word) &&
               !takeChoice(mapping.spread, spreadNames, word) && !takeChoice(mapping.bind, bindNames, word)) {
      throw Error(fmt::format("a rank mapping has no word \"{:.40}\"; use {}, {}, {}, local and show", word,
                              fmt::join(distributionNames, ", "), fmt::join(spreadNames, ", "),
                              fmt::join(bindNames, ", ")));
    }
  }
  return mapping;
}

std::string Mapping::text() const {
  std::vector<std::string> words;
  const auto add = [&words](auto choice, const auto& names) {
    if (const auto index = static_cast<std::size_t>(choice); index > 0) words.emplace_back(names.at(index));
  };
  add(distribution, distributionNames);
  add(spread, spreadNames);
  add(bind, bindNames);
  if (localMemory) words.emplace_back("local");
  if (show) words.emplace_back("show");
  return join(words, ",");
}

}  // namespace gangway
