// The amounts of custom resources, by the pool's number for each. It is a vector in the room of one pointer:
// few pools have any, and a pass copies and compares amounts for each node of a reservation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace gangway::policy {

class NamedAmounts {
 public:
  NamedAmounts() = default;
  NamedAmounts(const NamedAmounts& other) : values_(other.empty() ? nullptr : other.copy()) {}
  NamedAmounts(NamedAmounts&&) noexcept = default;
  NamedAmounts& operator=(const NamedAmounts& other) { return *this = NamedAmounts(other); }
  NamedAmounts& operator=(NamedAmounts&&) noexcept = default;
  ~NamedAmounts() = default;

  bool empty() const { return !values_; }
  std::size_t size() const { return empty() ? 0 : values_->size(); }
  const std::int64_t* begin() const { return empty() ? nullptr : values_->data(); }
  const std::int64_t* end() const { return begin() + size(); }
  std::int64_t operator[](std::size_t index) const { return (*values_)[index]; }
  std::int64_t& operator[](std::size_t index) { return (*values_)[index]; }

  // Adds zeros, if it has fewer.
  void growTo(std::size_t count) {
    if (count <= size()) return;
    if (empty()) values_ = std::make_unique<Values>();
    values_->resize(count);
  }

 private:
  using Values = std::vector<std::int64_t>;

  [[gnu::noinline]] std::unique_ptr<Values> copy() const { return std::make_unique<Values>(*values_); }

  // Null instead of empty.
  std::unique_ptr<Values> values_;
};

}  // namespace gangway::policy
