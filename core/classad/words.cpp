#include "core/classad/words.hpp"

#include <algorithm>

#include "core/classad/characters.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {

using classad::isSpace;

std::vector<std::string> splitWords(std::string_view text) {
  std::vector<std::string> words;
  bool inWord = false;
  bool inQuotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (!inQuotes && isSpace(c)) {
      inWord = false;
      continue;
    }
    if (!inWord) words.emplace_back();
    inWord = true;
    if (c != '\'') {
      words.back() += c;
    } else if (inQuotes && text.substr(at).starts_with("''")) {
      words.back() += text[at++];
    } else {
      inQuotes = !inQuotes;
    }
  }
  if (inQuotes)
    throw Error("a single quote is not closed; close it, or write '' inside quotes for the character itself");
  return words;
}

std::string joinWords(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty()) text += ' ';
    if (!word.empty() &&
        std::none_of(word.begin(), word.end(), [](char c) { return c == '\'' || isSpace(c); })) {
      text += word;
    } else {
      text.append("'").append(replaceAll(word, "'", "''")).append("'");
    }
  }
  return text;
}

}  // namespace gangway
