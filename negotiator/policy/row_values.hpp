// One attribute over the rows of a cluster, without making each row's ad. A million rows of plain numbers or
// names take milliseconds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/cluster.hpp"
#include "core/text/quantities.hpp"

namespace gangway::policy {

class RowValues {
 public:
  // `changes` lies over each row, and may be null. Both must outlive this, and stay as they are.
  RowValues(const Cluster& cluster, const classad::Ad* changes, std::string_view name);

  // Whether two rows may have different texts.
  bool varies() const { return column_ != nullptr; }
  // Undefined where the row lacks the attribute. Nothing where it has to be evaluated.
  std::optional<classad::Value> literal(ProcId row) const;
  // Evaluates it if need be, which is charged to the thread's Budget.
  classad::Value value(ProcId row, Time now) const;

 private:
  const Cluster* cluster_;
  const classad::Ad* changes_;
  std::string_view name_;
  const Column* column_ = nullptr;
  const classad::Expr* shared_ = nullptr;
};

// Gives one row a value of its own, or with an empty `text` none. `common` is the cluster's.
void setForRow(Cluster& cluster, classad::Ad& common, ProcId row, const std::string& name, std::string text);

}  // namespace gangway::policy
