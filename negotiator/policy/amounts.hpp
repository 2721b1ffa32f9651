// How much of each resource a node has, or a slot takes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "negotiator/policy/named_amounts.hpp"

namespace gangway::policy {

struct Amounts {
  std::int64_t cpus = 0;
  // In MiB.
  std::int64_t memory = 0;
  std::int64_t disk = 0;
  std::int64_t gpus = 0;
  // Those past the end are 0.
  NamedAmounts named;

  std::int64_t namedAt(std::size_t index) const { return index < named.size() ? named[index] : 0; }

  void setNamed(std::size_t index, std::int64_t count) {
    named.growTo(index + 1);
    named[index] = count;
  }

  // Replaces each amount by `operation` of it and the other's.
  template <class Operation>
  [[gnu::always_inline]] Amounts& combine(const Amounts& other, Operation operation) {
    cpus = operation(cpus, other.cpus);
    memory = operation(memory, other.memory);
    disk = operation(disk, other.disk);
    gpus = operation(gpus, other.gpus);
    if (!named.empty() || !other.named.empty()) combineNamed(other, operation);
    return *this;
  }

  [[gnu::always_inline]] Amounts& add(const Amounts& other, std::int64_t times) {
    return combine(other, [times](std::int64_t a, std::int64_t b) { return a + b * times; });
  }
  Amounts& operator+=(const Amounts& other) { return add(other, 1); }
  Amounts& operator-=(const Amounts& other) { return add(other, -1); }
  Amounts& lowerTo(const Amounts& other) {
    return combine(other, [](std::int64_t a, std::int64_t b) { return std::min(a, b); });
  }
  Amounts& raiseTo(const Amounts& other) {
    return combine(other, [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
  }

  [[gnu::always_inline]] bool covers(const Amounts& demand) const {
    return cpus >= demand.cpus && memory >= demand.memory && disk >= demand.disk && gpus >= demand.gpus &&
           (demand.named.empty() || coversNamed(demand));
  }

  // How many times `demand`, which has a CPU at least, fits.
  [[gnu::always_inline]] std::int64_t slotsOf(const Amounts& demand) const {
    if (!covers(demand)) return 0;
    std::int64_t slots = cpus;
    // Dividing is slow, and seldom needed.
    const auto bound = [&slots](std::int64_t have, std::int64_t each) {
      if (each * slots > have) slots = have / each;
    };
    bound(cpus, demand.cpus);
    bound(memory, demand.memory);
    bound(disk, demand.disk);
    bound(gpus, demand.gpus);
    for (std::size_t i = 0; i < demand.named.size(); ++i) bound(namedAt(i), demand.named[i]);
    return slots;
  }

 private:
  // Few pools have custom resources. Keeping these apart lets the rest be inlined.
  template <class Operation>
  [[gnu::noinline]] void combineNamed(const Amounts& other, Operation operation) {
    named.growTo(other.named.size());
    for (std::size_t i = 0; i < named.size(); ++i) named[i] = operation(named[i], other.namedAt(i));
  }

  [[gnu::noinline]] bool coversNamed(const Amounts& demand) const {
    for (std::size_t i = 0; i < demand.named.size(); ++i) {
      if (namedAt(i) < demand.named[i]) return false;
    }
    return true;
  }
};

}  // namespace gangway::policy
