#include "core/model/ad_text.hpp"

namespace gangway {

AdText toText(const classad::Ad& ad) {
  AdText text;
  for (const auto& [name, expr] : ad.attributes()) text.emplace(name, expr.text());
  return text;
}

classad::Ad adFromText(const AdText& text) {
  classad::Ad ad;
  for (const auto& [name, source] : text) {
    try {
      ad.set(name, classad::Expr::parse(source));
    } catch (const classad::SyntaxError& failure) {
      throw Error("attribute " + name + " is not a ClassAd expression: " + failure.what());
    }
  }
  return ad;
}

}  // namespace gangway
