// One line of a DAG file, read word by word. What finds a mistake throws submit::PlacedError, which shows the
// line and the word.
#pragma once

#include <climits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/submit/diagnostics.hpp"
#include "core/submit/lines.hpp"

namespace gangway::dag {

// Whether `word` is `keyword`, in any letter case and with - for _.
bool isKeyword(std::string_view word, std::string_view keyword);

class Statement {
 public:
  // The next line that is neither blank nor a comment, joined with its continuations.
  static std::optional<Statement> next(submit::Lines& lines);

  bool done();
  // The next word. Quotes keep blanks in it, and within them a backslash keeps the next character. `what` is
  // for the message if there is none, such as "a node's name".
  std::string word(std::string_view what);
  // The same without its quotes.
  std::string path(std::string_view what);
  int integer(std::string_view what, int least = INT_MIN, int most = INT_MAX);
  // Takes the next word if it is `keyword`.
  bool take(std::string_view keyword);
  // NAME="VALUE", with or without blanks around the equals sign.
  std::pair<std::string, std::string> assignment();
  // All that is left, as it stands.
  std::string rest(std::string_view what);
  // Refuses a further word, which may have been meant for one of `keywords`.
  void finish(const std::vector<std::string>& keywords = {});

  // At the word that was read last.
  [[noreturn]] void fail(std::string_view cause) const;
  const submit::Place& place() const { return place_; }
  // For messages: how the command is written.
  void expect(std::string_view usage) { usage_ = usage; }
  // Goes on with what follows an inline description's end.
  void continueWith(submit::Place place);

 private:
  explicit Statement(submit::Place place) : place_(std::move(place)) {}
  std::string scan(std::string_view what, bool keepQuotes);

  submit::Place place_;
  std::string_view usage_;
  std::size_t wordAt_ = 0;
  std::size_t at_ = 0;
};

}  // namespace gangway::dag
