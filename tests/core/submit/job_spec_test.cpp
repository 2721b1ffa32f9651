#include "core/submit/job_spec.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "core/model/command.hpp"
#include "core/submit/expand.hpp"
#include "core/submit/job_spec_json.hpp"
#include "core/text/error.hpp"

namespace gangway::submit {
namespace {

JobSpec specWith(const std::string& fields) {
  nlohmann::json spec{{"command", {"./solver", "in"}}, {"directory", "/work"}};
  spec.update(nlohmann::json::parse(fields));
  return jobSpecFromJson(spec);
}

TEST(JobSpec, MakesTheSameAdsAsTheSubmitFileThatSaysTheSame) {
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "queue"},
      {R"({"cpus": 2, "memory": 512, "gpus": 1, "time_limit": 90, "exclusive": true, "name": "n"})",
       "request_cpus = 2\nrequest_memory = 512\nrequest_gpus = 1\nmax_runtime = 90\nexclusive = true\n"
       "batch_name = n\nqueue"},
      {R"({"nodes": 2, "slots": 6, "transfer": false, "constraint": "Arch == \"aarch64\""})",
       "universe = parallel\nmachine_count = 6\nslots_per_node = 3\nshould_transfer_files = NO\n"
       "+ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\nrequirements = Arch == \"aarch64\"\nqueue"},
      {R"-({"copies": 3, "output": "o.$(Cluster).$(Process)", "log": "log"})-",
       "output = o.$(Cluster).$(Process)\nlog = log\nenvironment = GANGWAY_COPY=$(Process)\nqueue 3"}};
  for (const auto& [fields, commands] : cases) {
    JobSpec spec = specWith(fields);
    spec.sameArchitecture = true;
    const Cluster built = buildCluster(spec, ClusterId{7});
    const Cluster read =
        expand({"job.sub", std::string("executable = ./solver\narguments = in\n") + commands},
               {.directory = "/work", .clusterId = ClusterId{7}, .checkFiles = false})
            .cluster;
    ASSERT_EQ(built.rows, read.rows) << fields;
    for (ProcId row = 0; row < built.rows; ++row) {
      EXPECT_EQ(classad::toJson(built.ad(row)), classad::toJson(read.ad(row))) << fields;
      EXPECT_EQ(built.environment(row), read.environment(row)) << fields;
    }
  }
}

TEST(JobSpec, TextStaysText) {
  const std::string text = "$(Step) $ENV(HOME) $$(Cpus) 'a' \"b\" \\\n#";
  JobSpec spec = specWith("{}");
  spec.command = {"/work/" + text, text};
  spec.output = text;
  spec.name = text;
  const classad::Ad ad = buildCluster(spec).ad(0);
  const auto onNode = [&](const char* name) { return fillIn(*ad.get(name).string(), ad, {}, 0); };
  EXPECT_EQ(onNode("Cmd"), "/work/" + text);
  EXPECT_EQ(onNode("Out"), text);
  EXPECT_THAT(splitWords(onNode("Arguments")), testing::ElementsAre(text));
  EXPECT_EQ(ad.get("JobBatchName").string(), text);
}

TEST(JobSpec, AMistakeNamesItsField) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"cpu": 2})", R"(no field "cpu"; did you mean "cpus"?)"},
      {R"({"memory": "4G"})", R"("memory" must be a whole number)"},
      {R"({"copies": 100001})", "from 1 to 100000"},
      {R"({"command": "ls -l"})", R"("command" must be an array of strings)"},
      {R"({"command": []})", "no command"},
      {R"({"name": "a\u0000b"})", R"("name" must be a string)"},
      {R"({"directory": "work"})", "absolute path"},
      {R"({"environment": ["PATH"]})", "NAME=value"},
      {R"({"copies": 2, "slots": 2})", "a gang is queued once"},
      {R"({"nodes": 3, "slots": 2})", "too few for 3 nodes"},
      {R"({"send": ["a,b"]})", "cannot be listed"},
      {R"({"constraint": "Cpus >"})", "the constraint is not"}};
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { buildCluster(specWith(mistake.first)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace gangway::submit
