// Any text is refused with a SyntaxError, or evaluates, and survives being printed and being sent as JSON.
#include <nlohmann/json.hpp>

#include "core/classad/ad.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/json.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace gangway::classad;

void check(const Expr& expr) {
  const std::string text = expr.text();
  require(isUtf8(text) && text.find('\n') == std::string::npos, "text() is one line of UTF-8");
  require(Expr::parse(text).text() == text, "text() parses back");
  require(exprFromJson(nlohmann::json::parse(toJson(expr).dump())).text() == text, "JSON loses nothing");

  Ad my;
  my.set("Cpus", 4);
  my.set("a", expr);
  Ad target;
  target.set("Name", "node01");
  target.set("b", expr);
  require(isUtf8(my.get("a", {.target = &target}).text()), "a value's text is UTF-8");
  require(!expr.clauses().empty(), "there is a clause");
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::optional<Expr> expr;
  try {
    expr = Expr::parse({reinterpret_cast<const char*>(data), size},
                       size % 4 == 0 ? Syntax::old : Syntax::current);
  } catch (const SyntaxError& error) {
    require(error.offset <= size, "an error's offset lies in the text");
    return 0;
  }
  check(*expr);
  return 0;
}
