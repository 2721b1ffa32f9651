#include "core/submit/macros.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/os/system.hpp"
#include "core/submit/host.hpp"
#include "core/submit/limits.hpp"
#include "core/submit/macro_functions.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

[[noreturn]] void tooDeep() {
  throw Error(fmt::format("macros are nested more than {} deep; define them more directly", maxNesting));
}

[[noreturn]] void tooLong() {
  throw Error("the value grows past 1 MiB as its macros are expanded; put long data in a file of its own");
}

// Where the bracket that opens at `open` closes.
std::size_t closing(std::string_view text, std::size_t open) {
  std::size_t depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at;
  }
  return std::string::npos;
}

// `text` with each $(name) and $(name:default) replaced by what `macro` holds now.
std::string withOwnValue(std::string_view text, const Macro& macro) {
  std::string result;
  for (std::size_t start = text.find("$("); start != std::string::npos; start = text.find("$(")) {
    const std::size_t after = start + 2 + macro.name.size();
    const bool own = after < text.size() && (text[after] == ')' || text[after] == ':') &&
                     (start == 0 || text[start - 1] != '$') &&
                     equalIgnoringCase(text.substr(start + 2, macro.name.size()), macro.name);
    if (!own) {
      result += text.substr(0, start + 2);
      text.remove_prefix(start + 2);
      continue;
    }
    const std::size_t end = closing(text, start + 1);
    if (end == std::string::npos) break;
    result += text.substr(0, start);
    if (macro.hasValue()) {
      result += macro.definition->text;
    } else if (end > after) {
      result += text.substr(after + 1, end - after - 1);
    }
    if (result.size() > maxValueBytes) tooLong();
    text.remove_prefix(end + 1);
  }
  return result += text;
}

}  // namespace

std::size_t IgnoringCase::operator()(std::string_view name) const {
  return classad::nameHash(name);
}

bool IgnoringCase::operator()(std::string_view a, std::string_view b) const {
  return a == b || equalIgnoringCase(a, b);
}

bool isMacroName(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(),
                                      [](char c) { return classad::isNameCharacter(c) || c == '.'; });
}

Macros::Macros(const Options& options, const std::string& fileName) : options_(options) {
  const Time now = currentTime();
  const std::string date = formatTime(now);
  const std::pair<std::string_view, std::string> values[] = {
      {"DOLLAR", "$"},
      {"SUBMIT_FILE", fileName},
      {"SUBMIT_TIME", std::to_string(unixSeconds(now))},
      {"YEAR", date.substr(0, 4)},
      {"MONTH", date.substr(5, 2)},
      {"DAY", date.substr(8, 2)},
      {"ARCH", architecture()},
      {"OPSYS", "LINUX"},
      {"IsLinux", "1"},
      {"IsWindows", "0"},
      {"ClusterId", std::to_string(number(options.clusterId))},
      {"ProcId", "0"},
      {"Step", "0"},
      {"ItemIndex", "0"},
      {"Node", ""}};
  for (const auto& [name, text] : values) named(name).definition = Definition{.text = text, .builtIn = true};
  for (const std::string_view name : {"ProcId", "Step", "ItemIndex"}) named(name).definition->varies = true;
  cluster_ = &named("ClusterId");
  const std::pair<std::string_view, std::string_view> synonyms[] = {{"Cluster", "$(ClusterId)"},
                                                                    {"Process", "$(ProcId)"},
                                                                    {"Row", "$(ItemIndex)"},
                                                                    {"JobId", "$(ClusterId).$(ProcId)"}};
  for (const auto& [name, text] : synonyms) {
    named(name).definition = Definition{.text = std::string(text), .pieces = parse(text, 0), .builtIn = true};
  }
}

Macro& Macros::named(std::string_view name) {
  if (const auto found = byName_.find(name); found != byName_.end()) return *found->second;
  if (macros_.size() >= maxMacros) {
    throw Error(
        fmt::format("there are more than {} macros; list what differs after queue ... from", maxMacros));
  }
  Macro& macro = macros_.emplace_back(Macro{.name = std::string(name), .term = findTerm(name)});
  byName_.emplace(macro.name, &macro);
  return macro;
}

Macro* Macros::find(std::string_view name) {
  const auto found = byName_.find(name);
  return found != byName_.end() && found->second->definition ? found->second : nullptr;
}

Macro* Macros::command(std::string_view name) {
  const auto found = byName_.find(name);
  if (found == byName_.end()) return nullptr;
  for (Macro* macro : {found->second, found->second->alias}) {
    if (macro == nullptr || !macro->definition) continue;
    macro->used = true;
    varied = varied || macro->definition->varies;
    if (macro->hasValue()) return macro;
  }
  return nullptr;
}

Macro& Macros::define(std::string_view name, std::string_view text, Place place) {
  Macro& macro = named(name);
  std::string own = withOwnValue(text, macro);
  if (macro.pinned && own == text) return macro;
  // Only the letter case can change, so the index's view of the name stays valid.
  if (!macro.definition) std::copy(name.begin(), name.end(), macro.name.begin());
  macro.definition = Definition{.place = std::move(place)};
  assign(macro, own);
  if (macro.term != nullptr && macro.term->isHonoured() && !equalIgnoringCase(name, macro.term->name())) {
    named(macro.term->name()).alias = &macro;
  }
  return macro;
}

void Macros::assign(Macro& macro, std::string_view text) {
  Definition& definition = *macro.definition;
  definition.text = text;
  definition.pieces.clear();
  if (text.find('$') != std::string::npos) definition.pieces = parse(text, 0);
}

std::vector<Piece> Macros::parse(std::string_view text, std::size_t depth) {
  if (depth > maxNesting) tooDeep();
  std::vector<Piece> pieces;
  const auto literal = [&](std::size_t count) {
    if (pieces.empty() || pieces.back().kind != Piece::Kind::literal) pieces.emplace_back();
    pieces.back().text += text.substr(0, count);
    text.remove_prefix(count);
  };
  while (!text.empty()) {
    if (text.front() != '$' || text.starts_with("$$")) {
      // $$(name) is for the node to fill in.
      literal(text.front() == '$' ? 2 : std::min(text.find('$'), text.size()));
      continue;
    }
    std::size_t open = 1;
    while (open < text.size() && classad::isNameCharacter(text[open])) ++open;
    const std::string_view function = text.substr(1, open - 1);
    if (open == text.size() || text[open] != '(' || (!function.empty() && !isMacroFunction(function))) {
      literal(open);
      continue;
    }
    const std::size_t end = closing(text, open);
    if (end == std::string::npos) {
      literal(text.size());
      continue;
    }
    const std::string_view body = text.substr(open + 1, end - open - 1);
    const std::string_view name = body.substr(0, body.find_first_of(":$"));
    if (!function.empty()) {
      pieces.push_back({Piece::Kind::function, std::string(function), nullptr, parse(body, depth + 1)});
    } else if (isMacroName(name) || body.starts_with('$')) {
      pieces.push_back(parseReference(body, depth));
    } else {
      // Such as a shell's $(date +%s).
      literal(2);
      for (Piece& piece : parse(body, depth + 1)) pieces.push_back(std::move(piece));
      text.remove_prefix(body.size());
      continue;
    }
    text.remove_prefix(end + 1);
  }
  return pieces;
}

Piece Macros::parseReference(std::string_view body, std::size_t depth) {
  std::size_t colon = 0;
  while (colon < body.size() && body[colon] != ':')
    colon = (body[colon] == '(' ? closing(body, colon) : colon) + 1;
  const std::string_view name = body.substr(0, colon);
  Piece piece{.kind = Piece::Kind::reference};
  if (isMacroName(name)) {
    piece.macro = &named(name);
  } else {
    piece.inner = parse(name, depth + 1);
  }
  if (colon >= body.size()) return piece;
  piece.fallback = parse(body.substr(colon + 1), depth + 1);
  // An empty default is one too.
  if (piece.fallback.empty()) piece.fallback.emplace_back();
  return piece;
}

void Macros::append(std::string& out, Macro& macro) {
  macro.used = true;
  Definition& definition = *macro.definition;
  varied = varied || definition.varies;
  if (&macro == cluster_ && definition.builtIn) usesClusterId = true;
  if (definition.pieces.empty()) {
    out += definition.text;
    return;
  }
  if (macro.expanding)
    throw Error(fmt::format("$({}) is defined in terms of itself; break the circle", macro.name));
  macro.expanding = true;
  append(out, definition.pieces);
  macro.expanding = false;
}

void Macros::appendReference(std::string& out, const Piece& piece) {
  Macro* macro = piece.macro;
  if (macro == nullptr) {
    std::string name;
    append(name, piece.inner);
    macro = find(name);
  }
  // $(request_memory) also finds RequestMemory.
  if (macro != nullptr && !macro->definition && macro->alias != nullptr &&
      macro->term->name().starts_with("request_"))
    macro = macro->alias;
  if (macro != nullptr && macro->definition) append(out, *macro);
  if (macro != nullptr && !macro->definition && piece.fallback.empty()) macro->missed = true;
  if (macro == nullptr || !macro->hasValue()) append(out, piece.fallback);
}

void Macros::append(std::string& out, const std::vector<Piece>& pieces) {
  if (++depth_ > maxNesting) tooDeep();
  for (const Piece& piece : pieces) {
    if (piece.kind == Piece::Kind::literal) {
      out += piece.text;
    } else if (++references_ > maxReferences) {
      throw Error(fmt::format("the value takes more than {} macro expansions; define it more directly",
                              maxReferences));
    } else if (piece.kind == Piece::Kind::reference) {
      appendReference(out, piece);
    } else {
      std::string arguments;
      append(arguments, piece.inner);
      references_ += arguments.size() / 256;
      out += applyMacroFunction(piece.text, arguments, *this);
    }
    if (out.size() > maxValueBytes) tooLong();
  }
  --depth_;
}

std::string Macros::valueOrSelf(std::string_view name) {
  Macro* macro = find(name);
  if (macro == nullptr) return std::string(name);
  std::string out;
  append(out, *macro);
  references_ += out.size() / 256;
  return out;
}

std::string Macros::value(Macro& macro) {
  references_ = 0;
  std::string out;
  try {
    append(out, macro);
  } catch (const Error& error) {
    throw PlacedError(macro.definition->place, error.what());
  }
  const std::string_view trimmed = trim(out);
  if (trimmed.size() == out.size()) return out;
  return std::string(trimmed);
}

std::string Macros::expand(std::string_view text, const Place& place) {
  Macro unnamed{.definition = Definition{.place = place}};
  assign(unnamed, text);
  return value(unnamed);
}

}  // namespace gangway::submit
