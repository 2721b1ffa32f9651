#include "launcher/sbatch/directives.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/translation.hpp"

namespace gangway::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string optionsIn(const std::string& script) {
  std::string text;
  const Directives directives = readDirectives(script, "job.sh");
  for (const Option& option : directives.options.all()) text += option.name + "=" + option.value + ";";
  return text;
}

submit::JobSpec jobWith(const std::string& directive, submit::JobSpec job = {}) {
  job.command = {"job.sh"};
  job.batch.emplace().script = "#!/bin/sh\n#SBATCH " + directive + "\n";
  translateDirectives(Site(), job);
  return job;
}

TEST(Directives, AreReadAsSlurmReadsThem) {
  EXPECT_EQ(
      optionsIn(
          "#!/bin/sh\n\n# a comment\n##SBATCH -N 9\n# #SBATCH -N 8\n#SBATCH -n4 --tasks-per-node 2 # two\n"
          "#SBATCH -A old --job-name=\"a # b\" --account=\n#SBATCH --exclus\n"),
      "ntasks=4;ntasks-per-node=2;job-name=a # b;exclusive=;");
}

TEST(Directives, MeanTheSameHoweverTheFileWasSaved) {
  const std::string clean = "#!/bin/sh\n#SBATCH -N 2 --time 10\n#SBATCH --mem=1G\ntrue\n";
  for (const std::string& saved :
       {replaceAll(clean, "\n", "\r\n"), "\xEF\xBB\xBF" + clean, replaceAll(clean, " ", "\t"),
        replaceAll(clean, " ", "\xc2\xa0"), replaceAll(clean, "\n", " \n\n")}) {
    EXPECT_EQ(optionsIn(saved), "nodes=2;time=10;mem=1G;") << saved;
  }
}

TEST(Directives, ThatSlurmWouldIgnoreAreNamed) {
  const Directives directives =
      readDirectives("#!/bin/sh\n #SBATCH -N 2\n#sbatch -N 3\nset -e\n#SBATCH -N 4\n", "job.sh");
  EXPECT_TRUE(directives.options.all().empty());
  EXPECT_THAT(directives.warnings,
              ElementsAre(HasSubstr("job.sh:2: this is a comment"), HasSubstr("job.sh:3: this is a comment"),
                          testing::AllOf(HasSubstr("job.sh:5: "), HasSubstr("a command is on line 4"))));
}

TEST(Directives, ThatAreWrongAreRefusedByTheirLine) {
  for (const auto& [directive, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--ntask-per-node=2", "did you mean --ntasks-per-node?"},
           {"--ntasks-per=2", "is ambiguous"},
           {"–N 2", "typographic"},
           {"--nodes = 2", "no space around"},
           {"-J \"open", "is not closed"},
           {"--time", "requires a value"},
           {"--time=1:2:3:4", "this is no time"},
           {"--time=1h", "this is no time"},
           {"--mem=lots", "this is no size"},
           {"-N 0", "no count of nodes"},
           {"-N 2 -n 9 --ntasks-per-node=4", "9 tasks do not fit on 2 nodes"},
           {"--array=5-1", "holds no index"},
           {"--signal=B:FOO@3", "this is no signal"},
           {"--dependency=afterok:", "a job id is missing"},
           {"--dependency=afterok:1?afterok:2", "never for one of several"},
           {"--output=%S.out", "has no %S"},
           {"--bb=capacity=1T", "no burst buffers"},
           {"hetjob", "no heterogeneous jobs"}}) {
    const std::string text = directive;
    EXPECT_THAT([&] { jobWith(text); },
                ThrowsMessage<UsageError>(testing::AllOf(HasSubstr("job.sh:2: "), HasSubstr(cause))));
  }
}

TEST(Translation, ReadsTimesAsSlurmDoes) {
  using namespace std::chrono_literals;
  for (const auto& [text, limit] :
       std::initializer_list<std::pair<const char*, Duration>>{{"10", 10min},
                                                               {"5:01", 6min},
                                                               {"1:02:00", 62min},
                                                               {"2-3", 51h},
                                                               {"1-0:30", 1470min},
                                                               {"1-0:0:1", 1441min}}) {
    EXPECT_EQ(jobWith(std::string("-t ") + text).timeLimit, limit) << text;
  }
  EXPECT_FALSE(jobWith("-t 0").timeLimit);
  EXPECT_EQ(jobWith("-t 1").longRun.onTimeLimit, "end");
}

TEST(Translation, AsksForMemoryAndGpusByTheNode) {
  const submit::JobSpec even = jobWith("-N 2 --ntasks-per-node=4 --mem=8G --gres=gpu:4");
  EXPECT_EQ(even.slots, 8);
  EXPECT_EQ(even.memory, MiB{2048});
  EXPECT_EQ(even.gpus, 1);

  const submit::JobSpec open = jobWith("-n 36 --mem=14000 --gres=gpu");
  EXPECT_FALSE(open.nodes);
  EXPECT_EQ(open.memory, MiB{0});
  EXPECT_EQ(attr::memoryPerNode.of(open.attributes), 14'000);
  EXPECT_EQ(attr::gpusPerNode.of(open.attributes), 1);

  EXPECT_EQ(jobWith("-n 3 -c 2 --mem-per-cpu=1G").memory, MiB{2048});
  EXPECT_TRUE(jobWith("--mem=0").exclusive);
  EXPECT_EQ(jobWith("-N 2 --gpus-per-node=4 --ntasks-per-gpu=1").slots, 8);
}

TEST(Translation, LetsGangwaysOwnFlagsHold) {
  const submit::JobSpec job =
      jobWith("-N 2 --ntasks-per-node=4 --mem=8G -t 10 -J theirs",
              {.nodes = 3, .memory = MiB{100}, .timeLimit = std::chrono::seconds(5), .name = "ours"});
  EXPECT_EQ(job.slots, 12);
  EXPECT_EQ(job.memory, MiB{100});
  EXPECT_EQ(job.timeLimit, std::chrono::seconds(5));
  EXPECT_EQ(job.name, "ours");
}

TEST(Translation, RefusesAWrongGpuBindingOrLimitAtTheSubmit) {
  for (const char* directive :
       {"--gpu-bind=nearest", "--gpu-bind=map_gpu:", "--gpu-bind=map_gpu:64", "--gpu-bind=map_gpu:0*0",
        "--gpu-bind=map_gpu:0*999999999999", "--gpu-bind=mask_gpu:0", "--gpu-bind=mask_gpu:0xfg",
        "--gpu-bind=single", "--gpu-bind=per_task:0", "--propagate=STAKC"}) {
    EXPECT_THAT([directive] { jobWith(directive); }, ThrowsMessage<UsageError>(HasSubstr("job.sh:2: ")))
        << directive;
  }
}

TEST(Translation, NotesTheNamesOfAnotherSite) {
  submit::JobSpec job{.command = {"job.sh"}};
  job.batch.emplace().script =
      "#!/bin/sh\n#SBATCH -p gpu -A proj -q long -C icelake --gres=gpu:v100:1,lscratch:5\n";
  EXPECT_THAT(translateDirectives(Site(), job),
              testing::UnorderedElementsAre(HasSubstr("no queues"), HasSubstr("no groups"),
                                            HasSubstr("--qos=long"), HasSubstr("no features"),
                                            HasSubstr("called v100"), HasSubstr("lscratch is passed over")));
  EXPECT_FALSE(job.queue || job.group || job.constraint);
}

}  // namespace
}  // namespace gangway::slurm
