// gangway eval: prints the value of a ClassAd expression, alone or against a job and a node.
#include <nlohmann/json.hpp>

#include "core/attributes/node.hpp"
#include "core/classad/ad_file.hpp"
#include "core/classad/json.hpp"
#include "core/classad/wrong_calls.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

// `given` is an ad in square brackets, or a file that holds one.
classad::Ad adFrom(const std::string& option, const std::string& given) {
  const bool inPlace = trim(given).starts_with('[');
  const std::vector<classad::Ad> ads =
      classad::readAds(inPlace ? option : given, inPlace ? given : readFile(given));
  if (ads.size() != 1)
    throw Error(given + " holds " + counted(std::ssize(ads), "ad") + "; " + option + " takes one");
  return ads.front();
}

classad::Ad jobAd(const std::string& id) {
  const JobName name = JobName::parse(id);
  return describeJob(Client(), {name.cluster, name.proc.value_or(0)}).ad;
}

classad::Ad nodeAd(const std::string& name) {
  for (const classad::Ad& node : listNodes(Client())) {
    if (equalIgnoringCase(textOf(node, node_attr::machine), name)) return node;
  }
  throw Error("the pool has no node \"" + name + "\"; gangway status lists them");
}

std::vector<std::string> inputLines() {
  std::vector<std::string> lines = split(replaceAll(readFile("/dev/stdin"), "\xEF\xBB\xBF", ""), "\r\n");
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  return lines;
}

}  // namespace

int eval(CommandLine& line) {
  std::vector<std::string> words;
  std::optional<std::string> my;
  std::optional<std::string> target;
  std::optional<std::string> job;
  std::optional<std::string> node;
  bool json = false;
  line.argument("EXPR", words,
                "the expression, after -- if it starts with a minus; or - for one on each input line");
  line.option("--my", "AD", my, "MY: an ad such as '[Cpus = 4]', or a file that holds one");
  line.option("--target", "AD", target, "TARGET, in the same forms");
  line.option("--job", "ID", job, "MY is this job of the pool");
  line.option("--node", "NAME", node, "TARGET is this node of the pool");
  line.json(json);
  line.example("gangway eval 'quantize(3000, 1024)'", "try a function");
  line.example("gangway eval --my '[Memory = 2048]' 'Memory >= 1024'", "try a condition on an ad");
  line.example("gangway eval --job 12.0 --node node01 Requirements", "see whether a node suits a job");
  line.parse();
  if (words.empty()) throw UsageError("no expression is given; try gangway eval '1 + 1'");
  if ((my && job) || (target && node))
    throw UsageError("--my and --job both set MY, and --target and --node TARGET; give one of each");
  const bool batch = words.size() == 1 && words.front() == "-";
  const std::vector<std::string> texts = batch ? inputLines() : std::vector{join(words, " ")};
  for (std::size_t i = 0; i < texts.size(); ++i)
    checkExpression(batch ? "expression " + std::to_string(i + 1) : "EXPR", texts[i]);

  classad::Ad own;
  std::optional<classad::Ad> other;
  if (my || job) own = my ? adFrom("--my", *my) : jobAd(*job);
  if (target || node) other = target ? adFrom("--target", *target) : nodeAd(*node);
  nlohmann::json values = nlohmann::json::array();
  for (const std::string& text : texts) {
    const auto expr = classad::Expr::parse(text);
    for (const std::string& problem : classad::wrongCalls(expr)) printWarning(problem);
    const classad::Value value = own.evaluate(expr, {.target = other ? &*other : nullptr});
    if (json) {
      values.push_back(classad::toJson(classad::Expr(value)));
    } else {
      printLine(printable(value.text()));
    }
  }
  if (json) printJson(batch ? values : values.front());
  return 0;
}

}  // namespace gangway::verbs
