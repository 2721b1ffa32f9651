// One evaluation of one expression. It always ends soon: past either limit below, the whole result is
// `error`, and the thread's Budget is exceeded. The limits count steps, never time, so every host gets the
// same result.
#pragma once

#include <cstddef>
#include <map>
#include <string_view>

#include "core/classad/ad.hpp"
#include "core/classad/node.hpp"

namespace gangway::classad {

// A step is one operator, reference or list item, or bytesPerStep bytes of a string.
inline constexpr std::size_t maxEvaluationSteps = 500'000;
// Operators and references within each other.
inline constexpr std::size_t maxEvaluationDepth = 600;

// Where names are looked up: an ad, then the ads that it is nested in, then the other side of the match.
struct Frame {
  const Ad* ad = nullptr;
  const Frame* outer = nullptr;
  const Frame* target = nullptr;
};

class Evaluator {
 public:
  static Value run(const Expr& expr, const Ad& ad, const Context& context);

  // The rest is for the built-in functions. Each may end the evaluation, by an exception that run() catches.
  Value evaluate(const Expr& expr, const Frame& frame);
  void spend(std::size_t steps);
  void spendOnBytes(std::size_t bytes) { spend(bytes / bytesPerStep + 1); }
  std::size_t stepsLeft() const { return stepsLeft_; }

  // The frame inside `ad`. One that this evaluation did not make is taken to lie in `outer`.
  const Frame& frameOf(const NestedAd& ad, const Frame& outer);
  // The expression that `name` stands for, and the frame that holds it; both null if there is none.
  static std::pair<const Expr*, const Frame*> resolve(const Name& name, const Frame& frame);
  // Unix seconds.
  std::int64_t now() const;

 private:
  // An attribute whose evaluation is under way.
  struct Active {
    const Node* node;
    const Ad* ad;
    const Active* caller;
  };
  struct Nested {
    NestedAd keptAlive;
    Frame frame;
  };

  Evaluator(std::optional<Time> now, std::size_t steps) : now_(now), stepsLeft_(steps) {}

  // The result is `scratch`, or a literal of the tree: comparing attributes copies nothing.
  const Value& view(const Expr& expr, const Frame& frame, Value& scratch);
  const Value& viewAttribute(const Expr& expr, const Frame& frame, Value& scratch);
  Value specialName(const Name& name, const Frame& frame);
  Value operate(const Operation& operation, const Frame& frame);
  Value logical(const Operation& operation, const Frame& frame);
  Value subscript(const Value& base, const Value& index, const Frame& frame);
  Value select(const Value& base, std::string_view name, const Frame& frame);
  Value call(const Call& call, const Frame& frame);

  std::optional<Time> now_;
  std::size_t stepsLeft_;
  std::size_t depth_ = 0;
  const Active* active_ = nullptr;
  std::map<const Ad*, Nested> nested_;
};

}  // namespace gangway::classad
