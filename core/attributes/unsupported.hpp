// The attributes of HTCondor's manual that Gangway cannot give. An expression that read one would be
// undefined for ever, so a policy would never fire and a requirement never hold.
//
// Those that HTCondor also leaves undefined unless a feature is used, such as GridJobId, are not among them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/classad/expr.hpp"

namespace gangway::attr {

struct Unsupported {
  bool ofNode = false;
  // Separated by blanks. One that ends in * stands for all that begin so.
  std::string_view names;
  // Why, and what to use instead.
  std::string_view advice;
};

std::span<const Unsupported> unsupportedAttributes();

struct UnsupportedRead {
  classad::Reference reference;
  const Unsupported* kind = nullptr;
};

// The references of `expr`, which is a job's, that mean one of them unless the job or a node defines it.
std::vector<UnsupportedRead> unsupportedReadsOf(const classad::Expr& expr);

// The words of an expression's text that are such names. It is much cheaper than parsing the text.
std::vector<std::string_view> unsupportedWordsIn(std::string_view text);

}  // namespace gangway::attr
