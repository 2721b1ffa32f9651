#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/classad/ad.hpp"
#include "core/classad/ad_file.hpp"
#include "core/classad/format.hpp"
#include "core/classad/json.hpp"
#include "core/classad/words.hpp"
#include "core/classad/wrong_calls.hpp"

namespace gangway::classad {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

Ad adOf(std::string_view text) {
  return readAds("test", text).at(0);
}

std::string valueOf(std::string_view text, const Ad& my = {}, const Ad* target = nullptr) {
  return my.evaluate(Expr::parse(text), {target, Time(std::chrono::seconds(1000))}).text();
}

void expectValues(Cases cases) {
  for (const auto& [text, expected] : cases) EXPECT_EQ(valueOf(text), expected) << text;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

std::string syntaxErrorOf(std::string_view text) {
  try {
    Expr::parse(text);
  } catch (const SyntaxError& error) {
    return std::to_string(error.offset) + ": " + error.what();
  }
  return "no error";
}

TEST(ClassAd, LogicHasThreeValuesAndAnError) {
  expectValues({{"undefined && false", "false"},
                {"undefined && true", "undefined"},
                {"undefined || true", "true"},
                {"false && error", "false"},
                {"error || true", "error"},
                {"\"a\" && true", "error"},
                {"1 && 0.5", "true"},
                {"!undefined", "undefined"},
                {"undefined == undefined", "undefined"},
                {"undefined =?= undefined", "true"},
                {"\"a\" == \"A\"", "true"},
                {"\"a\" is \"A\"", "false"},
                {"1 =?= 1.0", "false"},
                {"undefined ? 1 : 2", "undefined"},
                {"missing ?: 5", "5"},
                {"1 ?: 2 + 3", "4"},
                {"false ? 1 : true ? 2 : 3", "2"}});
}

TEST(ClassAd, ArithmeticNeverTraps) {
  expectValues({{"1 + 2 * 3 - 7 / 2", "4"},
                {"7 / 2.0", "3.5"},
                {"-7 % 3", "-1"},
                {"1 / 0", "error"},
                {"1 % 0", "error"},
                {"9223372036854775807 + 1", "-9223372036854775808"},
                {"-9223372036854775808 / -1", "-9223372036854775808"},
                {"-9223372036854775808 % -1", "0"},
                {"1 << 65", "2"},
                {"-1 >>> 63", "1"},
                {"int(1e300)", "9223372036854775807"},
                {"pow(2, 62)", "4611686018427387904"},
                {"\"a\" + 1", "error"},
                {"true + true", "2"}});
}

TEST(ClassAd, NamesAreSoughtInMyThenTarget) {
  const Ad job = adOf("[Want = 4; Shared = 1; Fits = TARGET.Free >= want]");
  const Ad node = adOf("[Cpus = 8; Shared = 2; Free = MY.Cpus - Shared; Asked = TARGET.Want]");
  EXPECT_EQ(valueOf("{Shared, TARGET.Shared, cpus, MY.Cpus, Fits, Free, Asked}", job, &node),
            "{ 1,2,8,undefined,true,6,4 }");
  EXPECT_EQ(valueOf("TARGET[\"Cp\" \"us\"]", job, &node), "8");
  EXPECT_EQ(valueOf("Fits", job), "undefined");
}

TEST(ClassAd, NestedAdsSeeTheAdsAroundThem) {
  expectValues({{"[a = 1; b = [c = a + 1]].b.c", "2"},
                {"[a = 1; b = [a = 2; c = parent.a]].b.c", "1"},
                {"{[a = 1], [a = 2]}.a", "{ 1,2 }"},
                {"{1, 2}[2]", "error"},
                {"['odd name' = 3]['odd name' ?: \"ODD NAME\"]", "3"}});
  const Ad job = adOf("[Least = 7.5; RequireGPUs = Capability >= Least]");
  const Ad node = adOf("[GPUs = {[Capability = 7.0], [Capability = 8.0], [Capability = 9.0]}]");
  EXPECT_EQ(valueOf("countMatches(MY.RequireGPUs, TARGET.GPUs)", job, &node), "2");
}

TEST(ClassAd, FunctionsFollowTheManual) {
  expectValues({{"strcat(\"a\", 1, true)", "\"a1true\""},
                {"substr(\"abcdef\", -4, -1)", "\"cde\""},
                {"join(\"-\", {1, \"b\"})", "\"1-b\""},
                {"split(\"a b,c\")", "{ \"a\",\"b\",\"c\" }"},
                {"splitSlotName(\"slot1@n\")[1]", "\"n\""},
                {"quantize(3000, 1024)", "3072"},
                {"quantize(2.7, {1, 2, 0.5})", "3.0"},
                {"round(2.5)", "2"},
                {"max({1, 2.0, undefined})", "2.0"},
                {"avg({1, 2})", "1.5"},
                {"member(\"A\", {1, \"a\"})", "true"},
                {"allCompare(\"<\", {1, 2}, 3)", "true"},
                {"stringListIMember(\"B\", \"a, b\")", "true"},
                {"stringListSum(\"1,2.5\")", "3.5"},
                {"versionGT(\"1.10\", \"1.9\")", "true"},
                {"regexp(\"^n\\\\d+$\", \"N01\", \"i\")", "true"},
                {"regexps(\"(b+)\", \"abbc\", \"<\\\\1>\")", "\"<bb>\""},
                {"replaceAll(\"b*\", \"abc\", \"-\")", "\"-a--c-\""},
                {"eval(\"1 + 1\")", "2"},
                {"[a = b + c; c = 1; u = unresolved(a)].u", "\"b\""},
                {"[a = b+1; u = unparse(a)].u", "\"b + 1\""},
                {"mergeEnvironment(\"A=1 B=2\", \"A='x y'\")", "\"'A=x y' B=2\""},
                {"userHome(\"ana\", \"/tmp\")", "\"/tmp\""},
                {"split(\";a; ;b\", \"; \")", "{ \"a\",\"\",\"b\" }"},
                {"random(1)", "0"},
                {"size(1, 2)", "error"},
                {"nothing(1)", "error"}});
}

TEST(ClassAd, TimeComesFromTheContext) {
  expectValues({{"time()", "1000"},
                {"CurrentTime - 1", "999"},
                {"interval(90061)", "\"1+01:01:01\""},
                {"interval(67)", "\"1:07\""},
                {"absTime(\"2003-01-25T09:00:00-06:00\") + relTime(\"1d 2h\")",
                 "absTime(\"2003-01-26T11:00:00-06:00\")"},
                {"int(absTime(\"1970-01-02T00:00:00Z\"))", "86400"},
                {"relTime(65.5) * 2", "relTime(\"02:11\")"}});
  EXPECT_TRUE(Expr::parse("a && [b = time() > 5].b").isVolatile());
  EXPECT_FALSE(Expr::parse("a && size(b) > 5").isVolatile());
}

TEST(ClassAd, TextParsesBackToItself) {
  for (const char* text :
       {"(a + 1) * -2.5 >= MY.b || !TARGET.c", "a ? { 1,\"x\" }[0] : [ k = f(1,2) ].k", "'two words'.'true'",
        "0.1", "1e+100", "\"tab\\t quote\\\" \\377 \\000 é\"", "a =?= undefined ?: error", "1 .a"}) {
    EXPECT_EQ(Expr::parse(text).text(), text);
  }
  EXPECT_EQ(*Expr::parse(R"("C:\new\"x\")", Syntax::old).literal()->string(), R"(C:\new"x\)");
  EXPECT_EQ(Expr(Value("a\\b\"")).oldText(), R"("a\b\"")");
}

TEST(ClassAd, SyntaxErrorsNameTheSpotAndTheCause) {
  EXPECT_EQ(syntaxErrorOf("Arch = \"x\""), "5: = does not compare; write ==");
  EXPECT_EQ(syntaxErrorOf("(a && b"), "7: expected ), but the expression ends here");
  EXPECT_EQ(syntaxErrorOf("a b"), "2: expected an operator before b");
  EXPECT_TRUE(syntaxErrorOf("a == “x”").starts_with("5: this is a typographic quote"));
  EXPECT_TRUE(syntaxErrorOf("Memory > 4GB").starts_with("9: a number cannot have a unit"));
  EXPECT_TRUE(syntaxErrorOf("9223372036854775808").starts_with("0: this integer does not fit"));
  EXPECT_EQ(wrongCalls(Expr::parse("regxp(a, b) && size()")),
            (std::vector<std::string>{"there is no function \"regxp\"; did you mean \"regexp\"?",
                                      "size() cannot take 0 arguments"}));
}

TEST(ClassAd, TheParserRefusesWhatIsTooDeepOrTooLarge) {
  for (const char* opening : {"(", "{", "-", "[a=", "f(", "1+", "a?:", "a?b:", "a."}) {
    EXPECT_NE(syntaxErrorOf(repeated(opening, 50'000) + "a").find("nested more than"), std::string::npos)
        << opening;
  }
  EXPECT_NE(syntaxErrorOf(repeated("a||", maxExpressionTerms) + "a").find("terms"), std::string::npos);
  EXPECT_NE(syntaxErrorOf(repeated(" ", maxExpressionBytes) + "a").find("longer than"), std::string::npos);
  EXPECT_EQ(valueOf(repeated("1 == 2 || ", 5000) + "true"), "true");
}

TEST(ClassAd, AnEvaluationThatWouldNotEndIsAnError) {
  for (const char* doubling :
       {"@ + @", "strcat(@, @)", "{@, @}", "replaceAll(\".\", string(@), string(@))"}) {
    Ad ad;
    ad.set("a0", 11);
    for (int i = 1; i <= 64; ++i) {
      std::string text = doubling;
      while (text.find('@') != std::string::npos)
        text.replace(text.find('@'), 1, "a" + std::to_string(i - 1));
      ad.set("a" + std::to_string(i), Expr::parse(text));
    }
    EXPECT_FALSE(ad.get("a2").isError()) << doubling;
    EXPECT_TRUE(ad.get("a64").isError()) << doubling;
  }
  expectValues({{"[a = b; b = a].a", "error"},
                {"[s = \"eval(s)\"; a = eval(s)].a", "error"},
                {"[a = [b = a.b]].a.b", "error"}});
  EXPECT_EQ(valueOf("regexp(\"^(a+)+$\", \"" + repeated("a", 60) + "!\")"), "error");
  EXPECT_EQ(valueOf("regexp(\"a*[bc]\", \"" + repeated("a", 100'000) + "\")"), "error");
}

TEST(Patterns, PayForWhatAFailedItemHasRead) {
  const std::string runs = repeated(repeated("a", 9'999) + "b", 4);
  EXPECT_EQ(valueOf("regexp(\"a{10000}\", \"" + runs + "\")"), "error");
  EXPECT_EQ(valueOf("regexp(\"^(a+b).*?\\\\1\", \"a" + runs + "\")"), "error");
  EXPECT_EQ(valueOf("regexp(\"a{9999}b\", \"" + runs + "\")"), "true");
  EXPECT_EQ(valueOf("regexp(\"^(a+b)\\\\1\", \"" + runs + "\")"), "true");
}

TEST(OldSyntax, ReadsManyEscapedQuotesBeforeManyBlanksInOnePass) {
  const std::string text = '"' + repeated("\\\"", 500'000) + '"' + std::string(1'000'000, ' ');
  EXPECT_EQ(Expr::parse(text, Syntax::old).literal()->string()->size(), 500'000U);
}

TEST(Ad, LiesOverItsParentInAnyLetterCase) {
  Ad child(std::make_shared<const Ad>(adOf("[Cpus = 1; Twice = cpus * 2; b = 0]")));
  child.set("CPUS", 4);
  EXPECT_EQ(child.get("twice").integer(), 8);
  EXPECT_EQ(toJson(child).dump(), R"j({"CPUS":4,"Twice":"/Expr(cpus * 2)/","b":0})j");
  child.erase("cpus");
  child.erase("b");
  EXPECT_EQ(valueOf("{Twice, b}", child), "{ 2,0 }");
}

TEST(Expr, ListsItsClausesAndReferences) {
  const Expr expr = Expr::parse("((a > 1) && (TARGET.b || A)) && MY.c");
  ASSERT_EQ(expr.clauses().size(), 3U);
  EXPECT_EQ(expr.clauses()[1].text(), "TARGET.b || A");
  ASSERT_EQ(expr.references().size(), 3U);
  EXPECT_EQ(expr.references()[1].scope, Scope::target);
}

TEST(Json, LosesNothing) {
  for (const char* text : {"\"/Expr(1)/\"", "\"\\377\"", "undefined", "error", "1.0", "-5",
                           "{ 1,a,[ b = c ] }", "real(\"INF\")"}) {
    EXPECT_EQ(exprFromJson(nlohmann::json::parse(toJson(Expr::parse(text)).dump())).text(), text);
  }
  EXPECT_THROW(exprFromJson(nlohmann::json::parse(repeated("[", 1000) + repeated("]", 1000))), Error);
  EXPECT_THROW(adFromJson(nlohmann::json{{"a", "/Expr(1 +)/"}}), Error);
}

TEST(AdFile, ReadsEachForm) {
  for (const char* text : {"\xEF\xBB\xBF"
                           "A = 1\r\nB = A + 1\r\n\r\nA = 5",
                           "[A = 1; B = A + 1]", R"j([{"A": 1, "B": "/Expr(A + 1)/"}])j"}) {
    EXPECT_EQ(adOf(text).get("b").integer(), 2) << text;
  }
  EXPECT_THROW(adOf("A = 1\nnonsense"), Error);
}

TEST(Format, TakesAnyFormatSafely) {
  EXPECT_EQ(formatted("%03ld%%", 7.9), "007%");
  EXPECT_EQ(formatted("<%-4s>", 12), "<12  >");
  EXPECT_EQ(formatted("%V", "a"), "\"a\"");
  for (const char* format : {"%n", "%d %d", "%", "%99999d", "%*d"})
    EXPECT_THROW(formatted(format, 1), Error) << format;
}

TEST(Words, SurviveJoiningAndSplitting) {
  const std::vector<std::string> words{"", "a b", "it's", "'", "\"", "\n", "plain"};
  EXPECT_EQ(splitWords(joinWords(words)), words);
  EXPECT_EQ(splitWords(" a' 'b  ''''"), (std::vector<std::string>{"a b", "'"}));
  EXPECT_THROW(splitWords("'open"), Error);
}

TEST(Unparse, ASelectionFromAnInfinityReadsBackTheSame) {
  const std::string text = Expr::parse("1e999 .w").text();
  EXPECT_EQ(Expr::parse(text).text(), text);
}

}  // namespace
}  // namespace gangway::classad
