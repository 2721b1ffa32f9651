#include "core/attributes/table.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "core/text/strings.hpp"

namespace gangway::attr {
namespace {

struct Entry {
  const Facts* facts;
  classad::Value byDefault;
};

struct NameHash {
  std::size_t operator()(std::string_view name) const { return classad::nameHash(name); }
};

struct SameName {
  bool operator()(std::string_view a, std::string_view b) const { return equalIgnoringCase(a, b); }
};

const Entry* entryOf(std::string_view name) {
  static const auto index = [] {
    std::unordered_map<std::string_view, Entry, NameHash, SameName> entries;
    for (const Facts& facts : jobTable()) {
      Entry entry{&facts, {}};
      if (!facts.byDefault.empty())
        entry.byDefault = classad::Ad().evaluate(classad::Expr::parse(facts.byDefault));
      entries.emplace(facts.name, std::move(entry));
    }
    return entries;
  }();
  const auto found = index.find(name);
  return found == index.end() ? nullptr : &found->second;
}

classad::Value defaultOf(std::string_view name) {
  const Entry* entry = entryOf(name);
  return entry == nullptr ? classad::Value() : entry->byDefault;
}

// A job must not give itself more of a named resource than its owner asked for.
Writer writerOf(std::string_view name) {
  constexpr std::string_view request = "request";
  if (const Facts* facts = factsOf(name)) return facts->writer;
  return equalIgnoringCase(name.substr(0, request.size()), request) ? Writer::owner : Writer::job;
}

}  // namespace

bool Name::is(std::string_view other) const {
  return equalIgnoringCase(*this, other);
}

std::string Text::of(const classad::Ad& ad) const {
  if (auto text = ad.get(*this).string()) return *std::move(text);
  return defaultOf(*this).string().value_or("");
}

std::int64_t Integer::of(const classad::Ad& ad) const {
  if (const auto integer = ad.get(*this).integer()) return *integer;
  return defaultOf(*this).integer().value_or(0);
}

double Real::of(const classad::Ad& ad) const {
  if (const auto real = ad.get(*this).number()) return *real;
  return defaultOf(*this).number().value_or(0);
}

bool Flag::of(const classad::Ad& ad) const {
  const classad::Value value = ad.get(*this);
  return value.isUndefined() ? defaultOf(*this).isTrue() : value.isTrue();
}

const Facts* factsOf(std::string_view name) {
  const Entry* entry = entryOf(name);
  return entry == nullptr ? nullptr : entry->facts;
}

bool hasTrait(std::string_view name, Facts::Trait trait) {
  const Facts* facts = factsOf(name);
  return facts != nullptr && facts->has(trait);
}

bool mayWrite(Writer writer, std::string_view name) {
  return writer <= writerOf(name);
}

std::optional<std::string> whyNotWritable(Writer writer, std::string_view name) {
  if (mayWrite(writer, name)) return std::nullopt;
  if (writer == Writer::job) return fmt::format("{} is not for a job to set; choose another name", name);
  if (writerOf(name) == Writer::submit)
    return fmt::format("{} is fixed at submit; remove the job and submit it again", name);
  return fmt::format("{} is kept by the queue, and cannot be edited; choose another name", name);
}

const std::shared_ptr<const classad::Ad>& jobDefaults() {
  static const std::shared_ptr<const classad::Ad> defaults = [] {
    auto ad = std::make_shared<classad::Ad>();
    for (const Facts& facts : jobTable()) {
      if (facts.has(Facts::shown)) ad->set(facts.name, defaultOf(facts.name));
    }
    return ad;
  }();
  return defaults;
}

bool isJobDefault(const classad::Attribute& attribute) {
  const classad::Expr* byDefault = jobDefaults()->find(attribute.name);
  return byDefault != nullptr && &byDefault->node() == &attribute.expr.node();
}

}  // namespace gangway::attr
