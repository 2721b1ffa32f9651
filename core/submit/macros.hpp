// The variables of a submit file, commands included, and their expansion. A value is parsed once, and
// expanded when it is used. Each expansion notes whether it read anything that differs from job to job, which
// lets the rest be worked out once for a whole queue statement.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/submit/diagnostics.hpp"
#include "core/submit/expand.hpp"
#include "core/submit/vocabulary.hpp"

namespace gangway::submit {

struct Macro;

// A stretch of a value.
struct Piece {
  enum class Kind { literal, reference, function };

  Kind kind = Kind::literal;
  // The literal, or the function's name.
  std::string text;
  // Null if the reference's name itself holds macros.
  Macro* macro = nullptr;
  // The reference's name, or the function's arguments.
  std::vector<Piece> inner;
  // What follows the colon of $(name:default).
  std::vector<Piece> fallback;
};

struct Definition {
  std::string text;
  // Empty if `text` is all there is to it.
  std::vector<Piece> pieces;
  // Points at the value.
  Place place;
  // The value differs from job to job.
  bool varies = false;
  bool builtIn = false;
};

struct Macro {
  // As first defined. The name of `+Attr` is `MY.Attr`.
  std::string name;
  const Term* term = nullptr;
  std::optional<Definition> definition;
  // Another spelling of this command that the file has used.
  Macro* alias = nullptr;
  bool used = false;
  // Set on the command line, where it holds against the file.
  bool pinned = false;
  // The file refers to it, and so means a variable of its own rather than the command of that name.
  bool isVariable = false;
  bool expanding = false;
  // A reference without a default has found it undefined.
  bool missed = false;

  bool hasValue() const { return definition && !definition->text.empty(); }
};

// Lets a map find names in any letter case without copying them.
struct IgnoringCase {
  std::size_t operator()(std::string_view name) const;
  bool operator()(std::string_view a, std::string_view b) const;
};

class Macros {
 public:
  Macros(const Options& options, const std::string& fileName);
  Macros(const Macros&) = delete;
  Macros& operator=(const Macros&) = delete;

  // Makes an undefined one if need be. It never moves.
  Macro& named(std::string_view name);
  // Null unless it is defined, if only as empty.
  Macro* find(std::string_view name);
  // The command under any of its spellings; null unless it has a value.
  Macro* command(std::string_view name);
  // In the order of their first mention.
  std::deque<Macro>& all() { return macros_; }

  // A reference to the macro itself stands for its value so far.
  Macro& define(std::string_view name, std::string_view text, Place place);
  // Gives a defined macro the value that it has for the next job.
  void assign(Macro& macro, std::string_view text);

  // Trimmed. Both throw PlacedError.
  std::string value(Macro& macro);
  std::string expand(std::string_view text, const Place& place);

  // For the macro functions: the value of the macro `name`, or `name` itself if there is none. Throws Error.
  std::string valueOrSelf(std::string_view name);
  const Options& options() const { return options_; }

  // Set by every expansion that read something which differs from job to job; the caller clears it.
  bool varied = false;
  // Set once $(Cluster) has been read.
  bool usesClusterId = false;

 private:
  std::vector<Piece> parse(std::string_view text, std::size_t depth);
  Piece parseReference(std::string_view body, std::size_t depth);
  void append(std::string& out, Macro& macro);
  void append(std::string& out, const std::vector<Piece>& pieces);
  void appendReference(std::string& out, const Piece& piece);

  const Options& options_;
  std::deque<Macro> macros_;
  // The keys view the macros' names.
  std::unordered_map<std::string_view, Macro*, IgnoringCase, IgnoringCase> byName_;
  Macro* cluster_ = nullptr;
  std::size_t depth_ = 0;
  std::size_t references_ = 0;
};

// Letters, digits, underscores and dots.
bool isMacroName(std::string_view name);

}  // namespace gangway::submit
