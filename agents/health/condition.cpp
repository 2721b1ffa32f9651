#include "agents/health/condition.hpp"

#include <fmt/core.h>

#include "core/text/strings.hpp"

namespace gangway::agent {

void Condition::startFailed(Stage stage, const std::string& reason) {
  const std::int64_t count = ++inARow_.at(static_cast<std::size_t>(stage));
  if (count >= failedStarts_) takeOut(fmt::format("{} in a row failed: {}", counted(count, "start"), reason));
}

void Condition::startWorked(Stage stage) {
  inARow_.at(static_cast<std::size_t>(stage)) = 0;
}

void Condition::epilogFailed(const std::string& reason) {
  takeOut(reason);
}

void Condition::takeOut(std::string reason) {
  worseSinceCheck_ = true;
  inARow_ = {};
  if (lasting_.empty()) lasting_ = std::move(reason);
}

void Condition::checkEnds(std::string failure) {
  failedCheck_ = std::move(failure);
  if (failedCheck_.empty() && !worseSinceCheck_) lasting_.clear();
}

void Condition::resume() {
  inARow_ = {};
  lasting_.clear();
  unkillable_.clear();
  diskFull_.clear();
  failedCheck_.clear();
}

const std::string& Condition::unhealthyReason() const {
  if (!unkillable_.empty()) return unkillable_;
  if (!diskFull_.empty()) return diskFull_;
  return lasting_.empty() ? failedCheck_ : lasting_;
}

}  // namespace gangway::agent
