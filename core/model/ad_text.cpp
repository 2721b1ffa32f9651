#include "core/model/ad_text.hpp"

#include "core/attributes/table.hpp"

namespace gangway {
namespace {

classad::Ad withAttributes(classad::Ad ad, const AdText& text) {
  for (const auto& [name, source] : text) {
    try {
      ad.set(name, classad::Expr::parse(source));
    } catch (const classad::SyntaxError& failure) {
      throw Error("attribute " + name + " is not a ClassAd expression: " + failure.what());
    }
  }
  return ad;
}

}  // namespace

AdText toText(const classad::Ad& ad) {
  AdText text;
  for (const auto& [name, expr] : ad.attributes()) text.emplace(name, expr.text());
  return text;
}

classad::Ad adFromText(const AdText& text) {
  return withAttributes({}, text);
}

AdText jobToText(const classad::Ad& job) {
  AdText text;
  for (const classad::Attribute& attribute : job.attributes()) {
    if (!attr::isJobDefault(attribute)) text.emplace(attribute.name, attribute.expr.text());
  }
  return text;
}

classad::Ad jobFromText(const AdText& text) {
  return withAttributes(classad::Ad(attr::jobDefaults()), text);
}

}  // namespace gangway
