#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <set>

#include "core/model/command.hpp"
#include "core/os/files.hpp"
#include "core/submit/expand.hpp"
#include "core/submit/vocabulary.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using Strings = std::vector<std::string>;
using Cases = std::initializer_list<std::pair<std::string, const char*>>;

class Submit : public testing::Test {
 protected:
  Submit() {
    std::string name = testing::TempDir() + "gangway-[submit]-XXXXXX";
    options.directory = mkdtemp(name.data());
    options.environment = {"HOME=/home/ana", "PATH=/bin", "SECRET=1"};
    write("program", "#!/bin/sh\n");
  }
  ~Submit() override { removeTree(options.directory); }

  void write(const std::string& name, std::string_view text, mode_t mode = 0755) const {
    replaceFile(options.directory + "/" + name, text, mode);
  }

  // The executable is on line 1.
  Expansion expanded(const std::string& text) const {
    return expand({"job.sub", "executable = program\n" + text}, options);
  }

  // The attribute's text in each row, between bars.
  std::string column(const std::string& text, std::string_view attribute = "Arguments") const {
    const Cluster cluster = expanded(text).cluster;
    Strings values;
    for (ProcId row = 0; row < cluster.rows; ++row) {
      const classad::Ad ad = cluster.ad(row);
      const classad::Expr* expr = ad.find(attribute);
      values.push_back(expr == nullptr              ? "-"
                       : expr->literal() != nullptr ? expr->literal()->string().value_or(expr->text())
                                                    : expr->text());
    }
    return join(values, "|");
  }

  std::string errorOf(const std::string& text) const {
    try {
      expanded(text);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  void expectErrors(Cases cases) const {
    for (const auto& [text, part] : cases)
      EXPECT_PRED_FORMAT2(testing::IsSubstring, part, errorOf(text + "\nqueue")) << text.substr(0, 80);
  }

  Options options;
};

TEST_F(Submit, OnlyWhatDiffersBecomesAColumn) {
  const Expansion result = expanded("arguments = $(Process)\nrequest_memory = 1G\noutput = out\nqueue 1000");
  ASSERT_EQ(result.cluster.columns.size(), 1U);
  EXPECT_EQ(result.cluster.columns[0].values.at(999), "\"999\"");
  EXPECT_EQ(result.cluster.common->get("RequestMemory").integer(), 1024);
  EXPECT_EQ(result.cluster.common->get("Cmd").string(), options.directory + "/program");
  EXPECT_EQ(result.warnings, Strings());
  EXPECT_FALSE(result.usesClusterId);
}

TEST_F(Submit, LaterStatementsChangeOnlyTheirOwnJobs) {
  EXPECT_EQ(column("queue 2\nbatch_name = b\nqueue 2\nbatch_name =\nqueue", "JobBatchName"), "-|-|b|b|-");
  EXPECT_EQ(column("x = outer\narguments = $(x)\nqueue x in a\nqueue"), "a|outer");
  EXPECT_EQ(column("hold = $(Item)\nqueue in no yes no", "JobStatus"), "-|5|-");
  EXPECT_EQ(column("queue batch_name, x from (\n,1\nb,2\n)", "JobBatchName"), "-|b");
  EXPECT_EQ(expanded("queue\nenvironment = A=$(Step)\nqueue 2").cluster.environments,
            (Strings{"", "A=0", "A=1"}));
}

TEST_F(Submit, QueueTakesEveryForm) {
  write("list",
        "\xEF\xBB\xBF"
        "1 a b\r\n\r\n2,c");
  write("a.dat", "");
  makeDirectories(options.directory + "/d.dat");
  const Cases cases{{"2 * 2", "-|-|-|-"},
                    {"2 x in (a, b)", "a-|a-|b-|b-"},
                    {"x in [-2:] a b c", "b-|c-"},
                    {"x,y from list", "1-a b|2-c"},
                    {"X Y FROM (\n1 2\n# no\n3\n)", "1-2|3-"},
                    {"x from seq 2 |", "1-|2-"},
                    {"x matching *.dat a*", "a.dat-|d.dat/-"},
                    {"x matching files [ad].dat", "a.dat-"},
                    {"x matching dirs *", "d.dat/-"},
                    {"from TABLE (\ny,x\n\"a,b\",c d\n)", "c d-a,b"}};
  for (const auto& [arguments, expected] : cases)
    EXPECT_EQ(column("arguments = $(x)-$(y)\nqueue " + arguments), expected) << arguments;
}

TEST_F(Submit, ExpandingAgainRunsNoCommandTwice) {
  const std::string text = "arguments = $(Cluster) $(Item)\nqueue from echo x >> runs; wc -l < runs |";
  EXPECT_TRUE(expanded(text).usesClusterId);
  options.clusterId = ClusterId{12};
  EXPECT_EQ(column(text), "12 1");
}

TEST_F(Submit, MacrosAndFunctionsExpand) {
  const Cases cases{{"$(later) $(no) $(no:$(later))", "x x"},
                    {"$(v$(n))", "nested"},
                    {"$(DOLLAR)(n) $$(n) $(date +%s)", "$(n) $$(n) $(date +%s)"},
                    {"$ENV(HOME) $ENV(NO:none)", "/home/ana none"},
                    {"$INT(n + 1, %03d) $REAL(n, %.1f)", "003 2.0"},
                    {"$CHOICE(n, a, b, c)", "c"},
                    {"$Fp(f) $Fn(f) $Fx(f) $Fdb(f) $BASENAME(f)", "/a/b/ c.tar .gz b c.tar.gz"},
                    {"$SUBSTR(f, -2)", "gz"},
                    {"$(grown)", "a b"}};
  for (const auto& [value, expected] : cases) {
    EXPECT_EQ(
        column("arguments = " + value +
               "\nlater = x\nn = 2\nv2 = nested\nf = /a/b/c.tar.gz\ngrown = a\ngrown = $(grown) b\nqueue"),
        expected);
  }
  const Strings picks = split(column("arguments = $RANDOM_INTEGER(0, 10, 10)\nqueue 200"), "|");
  EXPECT_EQ(std::set(picks.begin(), picks.end()), (std::set<std::string>{"0", "10"}));
}

TEST_F(Submit, TheCommandLineHoldsAgainstTheFile) {
  options.overrides = {"n=2", "more=a"};
  options.prelude = {"early = lost"};
  options.appended = {"late = won"};
  EXPECT_EQ(
      column(
          "n = 5\nmore = $(more) b\nearly = e\nlate = l\narguments = $(more) $(early) $(late)\nqueue $(n)"),
      "a b e won|a b e won");
}

TEST_F(Submit, ConditionsAndIncludesChooseLines) {
  write("part", "if $(n) > 1\n a = big\nelif defined n\n a = small\nelse\n a = none\nendif");
  EXPECT_EQ(column("arguments = $(a)\nn = 2\ninclude : part\nqueue\nn = 1\ninclude command : cat "
                   "part\ninclude ifexist : no\nqueue"),
            "big|small");
  EXPECT_EQ(column("if false\nif true\narguments = a\nelse\narguments = b\nendif\nelif version >= "
                   "9\narguments = c\nendif\nqueue"),
            "c");
}

TEST_F(Submit, SpellingAndLineEndsChangeNothing) {
  EXPECT_EQ(column("ARGS\t=\ta \\\r\n  # between\r\n  b\r\n\r\nQUEUE\t2"), "a b|a b");
  EXPECT_EQ(expand({"bom",
                    "\xEF\xBB\xBF"
                    "executable=program\rqueue"},
                   options)
                .cluster.rows,
            1U);
}

TEST_F(Submit, BothSyntaxesReachTheProcess) {
  const auto command = [&](const std::string& text) {
    const Cluster cluster = expanded(text + "\nqueue").cluster;
    classad::Ad node;
    node.set("Memory", 512);
    return commandOf(cluster.ad(0), cluster.environment(0), node, 3);
  };
  EXPECT_EQ(command(R"(arguments = a  'b c' \"d\")").arguments, (Strings{"a", "'b", "c'", "\"d\""}));
  EXPECT_EQ(command(R"(arguments = "a 'b c' ""d"" '' 'it''s'")").arguments,
            (Strings{"a", "b c", "\"d\"", "", "it's"}));
  EXPECT_EQ(command("environment = A=1; B=x y").environment, (Strings{"A=1", "B=x y"}));
  EXPECT_EQ(command("environment = \"A='x y' B=$$(Memory)\"").environment, (Strings{"A=x y", "B=512"}));
  EXPECT_EQ(command("arguments = $$([Memory / 2]) $$(No:d)").arguments, (Strings{"256", "d"}));
  EXPECT_EQ(command("universe = MPI\nmachine_count = 4\noutput = o.$(Node)").output,
            options.directory + "/o.3");
  EXPECT_THROW(command("arguments = $$(No)"), Error);
  EXPECT_EQ(command("arguments = " + join(Strings(1000, "$$(Memory)"), " ")).arguments.size(), 1000U);
  EXPECT_THROW(command("arguments = " + join(Strings(1001, "$$(Memory)"), " ")), Error);
  EXPECT_EQ(expanded("getenv = *, !SEC*\nqueue").cluster.inherited, (Strings{"HOME=/home/ana", "PATH=/bin"}));
}

TEST_F(Submit, CommandsBecomeAttributes) {
  const std::initializer_list<std::array<const char*, 3>> cases{
      {"request_memory = 1.5 GB", "RequestMemory", "1536"},
      {"request_memory = 10k", "RequestMemory", "1"},
      {"request_disk = 2MiB", "RequestDisk", "2048"},
      {"request_memory = MemoryUsage*2", "RequestMemory", "MemoryUsage * 2"},
      {"", "DefaultRequestMemory", "true"},
      {"+RequestMemory = 5\nrequest_memory = 7", "RequestMemory", "5"},
      {"MY.Note = \"a\\b\"", "Note", "a\\b"},
      {"request_Licence = 2", "RequestLicence", "2"},
      {"request_gpus = 1\nrequire_gpus = a || b\ngpus_minimum_memory = 4G", "RequireGPUs",
       "(a || b) && GlobalMemoryMb >= GPUsMinMemory"},
      {"requirements = Arch == \"x\" || a", "Requirements",
       "(Arch == \"x\" || a) && (TARGET.OpSys == \"LINUX\")"},
      {"universe = parallel\nmachine_count = all\nslots_per_node = 2", "AllNodes", "true"},
      {"+AccountingGroup = \"a.b.ana\"", "AcctGroup", "a.b"},
      {"retry_until = 5", "OnExitRemove",
       "NumJobCompletions > JobMaxRetries || ExitCode =?= 0 || ExitCode =?= 5"},
      {"request_memory = 1G\nretry_request_memory_increase = 1G\nretry_request_memory_max = 2500",
       "RetryRequestMemory", "{ 2048,2500 }"},
      {"RequestCpus = 3\n+Threads = $(request_cpus)", "Threads", "3"},
      {"nice_user = true", "NiceUser", "true"},
      {"kill_sig = 2", "KillSig", "SIGINT"},
      {"max_runtime = 1h30m", "MaxRuntime", "5400"},
      {"concurrency_limits = B:2, a", "ConcurrencyLimits", "a,b:2"},
      {"transfer_output_files = \"\"", "TransferOutput", ""},
      {"request_cpus = 4 # cores", "RequestCpus", "4"}};
  for (const auto& [text, attribute, expected] : cases)
    EXPECT_EQ(column(std::string(text) + "\nqueue", attribute), expected) << text;
  EXPECT_EQ(column("universe = parallel\nmachine_count = 1\nqueue\nmachine_count = 3\nqueue", "MaxHosts"),
            "1|3");
}

TEST_F(Submit, AnErrorPointsAtItsCause) {
  EXPECT_EQ(errorOf("universe = parallel\nmachine_cont = 8\nqueue"),
            "job.sub:3: unknown command \"machine_cont\"; did you mean \"machine_count\"?\n    machine_cont "
            "= 8\n    ^~~~~~~~~~~~");
  EXPECT_EQ(errorOf("\nrequirements = (Arch = 1)\nqueue"),
            "job.sub:3: requirements is not a valid expression: = does not compare; write ==\n    "
            "requirements = (Arch = 1)\n                         ^");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "no queue statement", errorOf(""));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "queues no job", errorOf("queue matching *.none"));
}

TEST_F(Submit, WrongFilesAreRefused) {
  write("dos", "#!/bin/sh\r\necho\r\n");
  expectErrors({{"executable = missing", "job.sub:2: cannot find the executable"},
                {"executable = sh", "write executable = /bin/sh"},
                {"executable = dos", "(CRLF)"},
                {"executable = .", "not a file"},
                {"input = missing", "cannot use the input"},
                {"output = logs/out", "create it first"},
                {"output = $(Item)/out\nqueue in . missing", "create it first"},
                {"initialdir = missing", "cannot use the directory"},
                {"transfer_input_files = program, missing", "cannot use the input"},
                {"arguments = “a b”", "typographic quote"},
                {"arguments = a \"b\"", "double quotes do not group"},
                {"arguments = \"'a\"", "single quote is not closed"},
                {"environment = A", "is not NAME=value"},
                {"universe = paralel", "did you mean \"parallel\""},
                {"universe = java", "does not support the java"},
                {"container_image = s3://a.sif", "nodes fetch images only from"},
                {"universe = parallel\nmachine_count = <n>", "must be a number of slots"},
                {"universe = parallel\nmachine_count = 0", "from 1 to 65536"},
                {"request_memory = lots", "must be a size"},
                {"request_memory = 4 Gigs", "must be a size"},
                {"+Project = my project", "put text in double quotes"},
                {"request_cpus =\u00A02", "no-break space"},
                {"request_cpus = -1", "must be a number"},
                {"request_mem = 4G", "did you mean \"request_memory\""},
                {"hold = perhaps", "true or false"},
                {"+JobStatus = 2", "sets JobStatus itself"},
                {"request_cpus 4", "put = between"},
                {"if true", "job.sub:2: this if is not closed"},
                {"endif", "no if"},
                {"error : stop $(no:now)", "stop now"},
                {"queue x from (\na", "list is not closed"},
                {"queue from false |", "ended with status 1"},
                {"queue many", "not a number of jobs"},
                {"queue\nuniverse = parallel", "share one universe"},
                {"arguments = $CHOICE(2, a)", "none at 2"},
                {std::string("a\0", 2), "zero byte"}});
}

TEST_F(Submit, EveryLimitRefuses) {
  write("self", "include : self");
  std::string doubled = "m0 = x\n";
  std::string empty = "m0 =\n";
  std::string chain = "m0 = x\n";
  std::string nested;
  for (int i = 1; i <= 100; ++i) {
    const std::string name = "m" + std::to_string(i);
    const std::string before = "$(m" + std::to_string(i - 1) + ")";
    doubled += "m0 = $(m0)$(m0)\n";
    empty.append(name).append(" = ").append(before).append(before).append("\n");
    chain.append(name).append(" = ").append(before).append("\n");
    nested += "if true\n";
  }
  expectErrors({{"a = $(b)\nb = $(a)\narguments = $(a)", "in terms of itself"},
                {doubled, "past 1 MiB"},
                {empty + "arguments = $(m50)", "macro expansions"},
                {chain + "arguments = $(m100)", "more than 64 deep"},
                {nested, "more than 64 deep"},
                {"include : self", "includes itself"},
                {"a = " + std::string(2 << 20, 'x'), "longer than 1 MiB"},
                {"queue 1000001", "at most 1000000"},
                {"queue 600000 in a b", "at most 1000000"},
                {"universe = parallel\nmachine_count = 40000\nqueue", "at most 65536 slots"},
                {"arguments = x\nqueue\narguments = " + std::string(10'000, 'x') + "\nqueue 100000",
                 "more than 100 MiB"}});
}

TEST_F(Submit, NothingIsDroppedInSilence) {
  write("openmpiscript", "#!/bin/sh\n");
  write("plain", "#!/bin/sh\n", 0644);
  const Cases cases{
      {"ouput = x\nqueue", "job.sub:2: unknown command \"ouput\"; did you mean \"output\"?"},
      {"colour = red\nqueue", "no job uses it"},
      {"arguments = a # b\nqueue", "becomes part of the value"},
      {"queue\nhold = true", "job.sub:3: this comes after the last queue"},
      {"log_xml = true\nqueue", "accepted but not honoured"},
      {"machine_count = 2\nqueue", "add universe = parallel"},
      {"request_cpu = 2\nqueue", "did you mean \"request_cpus\""},
      {"rank = sizeof(a)\nqueue", "there is no function"},
      {"executable = plain\nqueue", "chmod +x"},
      {"queue $(count)", "expands to nothing"},
      {"queue a, b from (\n1;2\n3;4\n)", "item 1, \"1;2\", has fewer fields"},
      {"queue a, b from (x y,z)", "write from TABLE"},
      {"universe = parallel\nmachine_count = 2\nexecutable = openmpiscript\nqueue", "does not need one"}};
  for (const auto& [text, part] : cases) {
    const Strings warnings = expanded(text).warnings;
    ASSERT_EQ(warnings.size(), 1U) << text;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, warnings[0]);
  }
}

TEST(Vocabulary, EveryCommandIsDocumented) {
  const std::string page = readFile("docs/submit.md") + readFile("docs/htcondor.md");
  for (const Term& term : vocabulary()) {
    for (const std::string& name :
         term.isHonoured() ? Strings{std::string(term.name())} : split(term.names, " ")) {
      EXPECT_NE(page.find("`" + name + "`"), std::string::npos) << name;
    }
  }
}

}  // namespace
}  // namespace gangway::submit
