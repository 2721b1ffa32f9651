#include "launcher/compat/slot_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "core/attributes/job_record.hpp"
#include "core/classad/lexer.hpp"
#include "core/text/strings.hpp"

namespace gangway::compat {
namespace {

constexpr std::string_view hostAttributes[] = {attr::remoteHost, attr::lastRemoteHost};

bool isHostAttribute(const classad::Token& token) {
  return token.kind == classad::Token::Kind::name &&
         std::ranges::any_of(hostAttributes, [&](auto name) { return equalIgnoringCase(token.text, name); });
}

}  // namespace

classad::Ad withSlotNames(classad::Ad job) {
  for (const std::string_view name : hostAttributes) {
    if (const auto node = job.get(name).string()) job.set(name, "slot1@" + *node);
  }
  return job;
}

std::string overSlotNames(const std::string& constraint) {
  using classad::Token;
  classad::Lexer lexer(constraint, classad::Syntax::current);
  std::string result;
  std::size_t copied = 0;
  Token scope;
  Token previous;
  for (Token token = lexer.next(); token.kind != Token::Kind::end; token = lexer.next()) {
    const bool scoped = previous.is(".");
    if (isHostAttribute(token) && (!scoped || equalIgnoringCase(scope.text, "MY"))) {
      result += constraint.substr(copied, (scoped ? scope : token).offset - copied);
      result += fmt::format(R"((isString({0}) ? strcat("slot1@", {0}) : {0}))", token.text);
      copied = token.offset + token.text.size();
    }
    scope = previous;
    previous = token;
  }
  return result + constraint.substr(copied);
}

}  // namespace gangway::compat
