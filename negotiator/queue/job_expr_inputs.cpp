#include "negotiator/queue/job_expr_inputs.hpp"

#include <algorithm>
#include <set>

#include "core/attributes/job_record.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/inputs.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// The attributes that an expression can read, directly or through others, in the ad of one job.
class AttributesRead {
 public:
  // Walks with a list instead of recursion, since a chain of references is as long as the user likes.
  AttributesRead(const classad::Expr& expr, const classad::Ad& ad) : pending_{&expr} { follow(ad); }
  AttributesRead(std::string_view attribute, const classad::Ad& ad) {
    add(attribute, ad);
    follow(ad);
  }

  // In lower case.
  const std::set<std::string>& names() const { return names_; }
  bool isUnbounded() const { return unbounded_; }
  bool isVolatile() const { return volatile_; }

  JobExprInputs exprInputs(const Span& jobs) const {
    const auto differs = [&](const std::string& name) {
      return attr::procId.is(name) || attr::globalJobId.is(name) || jobs.cluster->varies(name);
    };
    const auto moves = [&](const std::string& name) {
      return name == "currenttime" || (jobs.state->placed && attr::hasTrait(name, attr::Facts::measured));
    };
    return {.onRow = jobs.range.count > 1 && (unbounded_ || std::ranges::any_of(names_, differs)),
            .onTime = volatile_ || unbounded_ || std::ranges::any_of(names_, moves)};
  }

 private:
  void add(std::string_view name, const classad::Ad& ad) {
    if (!names_.insert(lowerCase(name)).second) return;
    if (const classad::Expr* expr = ad.find(name)) pending_.push_back(expr);
  }

  void follow(const classad::Ad& ad) {
    while (!pending_.empty()) {
      const classad::Expr& expr = *pending_.back();
      pending_.pop_back();
      const classad::ExprInputs inputs = classad::inputsOf(expr, ad);
      volatile_ = volatile_ || expr.isVolatile();
      unbounded_ = unbounded_ || inputs.unbounded;
      for (const auto& reference : inputs.references) add(reference.name, ad);
    }
  }

  std::vector<const classad::Expr*> pending_;
  std::set<std::string> names_;
  bool volatile_ = false;
  bool unbounded_ = false;
};

// Tells the usual literals of a column without parsing them.
bool isPlainLiteral(const std::string& text) {
  if (text.starts_with('"')) return text.find('"', 1) == text.size() - 1;
  return text.find_first_not_of("0123456789.-") == std::string::npos || text == "true" || text == "false";
}

}  // namespace

JobExprInputs jobInputsOf(const classad::Expr& expr, const Span& jobs, const classad::Ad& ad) {
  return AttributesRead(expr, ad).exprInputs(jobs);
}

JobExprInputs jobInputsOf(std::string_view attribute, const Span& jobs, const classad::Ad& ad) {
  return AttributesRead(attribute, ad).exprInputs(jobs);
}

bool readsExpressionsByRow(std::string_view attribute, const Span& jobs, const classad::Ad& ad) {
  const AttributesRead read(attribute, ad);
  return std::ranges::any_of(jobs.cluster->columns, [&](const Column& column) {
    const auto first = column.values.begin() + jobs.range.first;
    return read.names().contains(lowerCase(column.name)) &&
           !std::all_of(first, first + jobs.range.count, isPlainLiteral);
  });
}

RowAds::RowAds(const classad::Expr& expr, const Span& jobs) : jobs_(jobs), ad_(jobs.ad()) {
  const AttributesRead read(expr, ad_);
  const auto reads = [&read](std::string_view name) { return read.names().contains(lowerCase(name)); };
  readsProcId_ = reads(attr::procId);
  const auto& changes = jobs.state->changes;
  for (const Column& column : jobs.cluster->columns) {
    if (reads(column.name) && !(changes && changes->find(column.name) != nullptr))
      columns_.push_back(&column);
  }
  // eval() counts as volatile, and may read other attributes of each job.
  whole_ = read.isUnbounded() || reads(attr::globalJobId) || (differ() && read.isVolatile()) ||
           classad::Budget::isExceeded();
}

const classad::Ad& RowAds::of(ProcId row) {
  constexpr std::size_t workOfWholeAd = 50;
  constexpr std::size_t workOfCell = 8;
  const auto isPlain = [row](const Column* column) {
    return !column->values[row].empty() && isPlainLiteral(column->values[row]);
  };
  if (whole_ || !std::ranges::all_of(columns_, isPlain)) {
    classad::WorkMeter::add(workOfWholeAd);
    return wholeAd_ = jobs_.ad(row);
  }
  classad::WorkMeter::add(workOfCell * (1 + columns_.size()));
  if (readsProcId_) ad_.set(attr::procId, row);
  for (const Column* column : columns_) ad_.set(column->name, classad::Expr::parse(column->values[row]));
  return ad_;
}

bool mayHave(const Span& jobs, std::string_view attribute) {
  return jobs.cluster->common->find(attribute) != nullptr || jobs.cluster->varies(attribute) ||
         (jobs.state->changes && jobs.state->changes->find(attribute) != nullptr);
}

}  // namespace gangway
