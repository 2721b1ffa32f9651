// Counts what expressions cost, in steps and never in time, so that every run comes to the same decisions.
// The counts belong to the calling thread: whatever it evaluates is counted, however deep the call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gangway::classad {

// A limit on the steps of all evaluations and analyses of expressions while it lives. It is exceeded when
// they take more, or when one evaluation reaches a limit of evaluator.hpp. From then on each of them returns
// at once with a result that means nothing, so the owner must ask exceeded() before it uses any. Literals
// can still be read.
//
// Only the innermost Budget is drawn from.
class Budget {
 public:
  explicit Budget(std::size_t limit = SIZE_MAX);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  std::size_t steps() const { return steps_; }
  bool exceeded() const { return exceeded_; }
  // The attribute that was being evaluated when it was exceeded; empty if that is not known.
  const std::string& culprit() const { return culprit_; }

  // Null if the thread has none.
  static Budget* current();
  static bool isExceeded() { return current() != nullptr && current()->exceeded_; }

  // The rest is for the code that does the work, and acts on the current Budget if there is one.
  static std::size_t stepsLeft();
  static void spend(std::size_t steps);
  static void exceed();
  // Names the culprit, if the Budget is exceeded and has none yet.
  static void blame(std::string_view attribute);

 private:
  Budget* outer_;
  std::size_t limit_;
  std::size_t steps_ = 0;
  bool exceeded_ = false;
  std::string culprit_;
};

// Measures the thread's work since it was made, so that a long task can stop and let others have a turn.
// Work is the steps of every Budget, and also the parsing, printing and copying of ads, which no Budget
// limits. A million is some tens of milliseconds.
class WorkMeter {
 public:
  WorkMeter();
  std::size_t work() const;

  static void add(std::size_t work);

 private:
  std::size_t start_;
};

}  // namespace gangway::classad
