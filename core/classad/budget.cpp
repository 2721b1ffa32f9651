#include "core/classad/budget.hpp"

namespace gangway::classad {
namespace {

thread_local Budget* innermostBudget = nullptr;
thread_local std::size_t workOfThread = 0;

}  // namespace

Budget::Budget(std::size_t limit) : outer_(innermostBudget), limit_(limit) {
  innermostBudget = this;
}

Budget::~Budget() {
  innermostBudget = outer_;
}

Budget* Budget::current() {
  return innermostBudget;
}

std::size_t Budget::stepsLeft() {
  const Budget* budget = innermostBudget;
  if (budget == nullptr) return SIZE_MAX;
  return budget->exceeded_ ? 0 : budget->limit_ - budget->steps_;
}

void Budget::spend(std::size_t steps) {
  workOfThread += steps;
  Budget* budget = innermostBudget;
  if (budget == nullptr) return;
  const bool affordable = steps <= budget->limit_ - budget->steps_;
  budget->steps_ = affordable ? budget->steps_ + steps : budget->limit_;
  budget->exceeded_ = budget->exceeded_ || !affordable;
}

void Budget::exceed() {
  if (innermostBudget != nullptr) innermostBudget->exceeded_ = true;
}

void Budget::blame(std::string_view attribute) {
  if (isExceeded() && innermostBudget->culprit_.empty()) innermostBudget->culprit_ = attribute;
}

WorkMeter::WorkMeter() : start_(workOfThread) {}

std::size_t WorkMeter::work() const {
  return workOfThread - start_;
}

void WorkMeter::add(std::size_t work) {
  workOfThread += work;
}

}  // namespace gangway::classad
