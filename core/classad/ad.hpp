// A ClassAd: expressions by name, in any letter case. An ad may lie over a shared parent, whose attributes
// show through; that is how a job's few values lie over its cluster's many.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/expr.hpp"
#include "core/text/quantities.hpp"

namespace gangway::classad {

// The most attributes that an ad read from text or JSON may have.
inline constexpr std::size_t maxAttributes = 4096;

// The same for every letter case of a name.
std::uint32_t nameHash(std::string_view name);

struct Attribute {
  std::string name;
  Expr expr;
};

// What an evaluation sees besides its own ad.
struct Context {
  const Ad* target = nullptr;
  // What time() gives; the system clock if unset. Deterministic code sets it.
  std::optional<Time> now;
};

class Ad {
 public:
  Ad() = default;
  explicit Ad(std::shared_ptr<const Ad> parent) : parent_(std::move(parent)) {}

  void set(std::string_view name, Expr expr);
  void set(std::string_view name, Value value) { set(name, Expr(std::move(value))); }
  // Sets every attribute of `other`.
  void merge(const Ad& other);
  // Leaves the parent as it is.
  void erase(std::string_view name);

  const Expr* find(std::string_view name) const { return find(name, nameHash(name)); }
  const Expr* find(std::string_view name, std::uint32_t hash) const;
  // The parent's too, sorted by name.
  std::vector<Attribute> attributes() const;

  // Undefined if absent. Never throws: an evaluation that is circular, or passes the limits of evaluator.hpp,
  // is `error` or `undefined`.
  Value get(std::string_view name, const Context& context = {}) const;
  // With this ad as MY.
  Value evaluate(const Expr& expr, const Context& context = {}) const;

 private:
  struct Entry {
    std::uint32_t hash;
    Attribute attribute;
  };

  // Where `name` is in own_, or own_.size().
  std::size_t position(std::string_view name, std::uint32_t hash) const;

  std::shared_ptr<const Ad> parent_;
  // Sorted by hash.
  std::vector<Entry> own_;
};

// Whether `name` can be an attribute's name without quoting.
bool isAttributeName(std::string_view name);

}  // namespace gangway::classad
